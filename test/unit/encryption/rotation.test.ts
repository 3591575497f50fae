import { describe, expect, it } from 'vitest';
import { ANNOTATIONS } from '../../../src/api/well-known.js';
import { parseKeySecret, withNewKey } from '../../../src/encryption/key-secret.js';
import {
  announcedClusters,
  announcementOf,
  decideRotation,
  type KeyState,
  type RotationDecision,
} from '../../../src/encryption/rotation.js';

const DAY_MS = 86_400_000;
const NOW = Date.parse('2030-01-31T00:00:00Z');
const sized = (length: number): string => Buffer.alloc(length, 7).toString('base64');
const KEY = sized(32);
const FRESH: KeyState = {
  key: KEY,
  previousKey: '',
  lastRotated: '2030-01-30T00:00:00Z',
  rotationDisabled: false,
};

describe('decideRotation', () => {
  const wait = (remainingMs: number): RotationDecision => ({ action: 'wait', remainingMs });
  const invalid: RotationDecision = { action: 'rotate', reason: 'InvalidKey', previousKey: '' };
  const never: RotationDecision = { action: 'rotate', reason: 'NeverRotated', previousKey: KEY };
  const due: RotationDecision = { action: 'rotate', reason: 'PeriodElapsed', previousKey: KEY };

  it.each<[string, Partial<KeyState>, RotationDecision]>([
    ['a fresh key', {}, wait(29 * DAY_MS)],
    [
      'a 16-byte key with a 24-byte predecessor',
      { key: sized(16), previousKey: sized(24) },
      wait(29 * DAY_MS),
    ],
    [
      'rotation disabled on a broken Secret',
      { rotationDisabled: true, key: '', previousKey: sized(3), lastRotated: undefined },
      { action: 'leave' },
    ],
    ['no key', { key: '', previousKey: KEY }, invalid],
    ['an invalid key that is also due', { key: sized(31), lastRotated: undefined }, invalid],
    ['no time', { lastRotated: undefined }, never],
    ['a date alone', { lastRotated: '2030-01-30' }, never],
    ['a time without an offset', { lastRotated: '2030-01-30T00:00:00' }, never],
    ['a day that does not exist', { lastRotated: '2030-02-30T00:00:00Z' }, never],
    ['exactly the period', { lastRotated: '2030-01-01T00:00:00Z' }, due],
    ['a second short of the period', { lastRotated: '2030-01-01T00:00:01Z' }, wait(1000)],
    ['an offset and a fraction', { lastRotated: '2030-01-01T00:00:00.5-01:00' }, wait(3_600_500)],
    ['a time in the future', { lastRotated: '2030-02-01T00:00:00Z' }, wait(31 * DAY_MS)],
    ['an invalid predecessor', { previousKey: sized(3) }, { action: 'clear-previous' }],
    [
      'an invalid predecessor of a due key',
      { previousKey: sized(3), lastRotated: '2020-01-01T00:00:00Z' },
      due,
    ],
  ])('%s', (_, state, decision) => {
    expect(decideRotation({ ...FRESH, ...state }, NOW, 30 * DAY_MS)).toEqual(decision);
  });
});

describe('the key Secret', () => {
  const identity = { namespace: 'east', name: 'policy-encryption-key', uid: 'u', resourceVersion: '1' };

  it.each([
    ['true', true],
    ['tRuE', true],
    ['1', false],
    ['false', false],
  ])('reads disable-rotation %s as %s', (value, disabled) => {
    const metadata = { ...identity, annotations: { [ANNOTATIONS.disableRotation]: value } };
    expect(parseKeySecret({ metadata }).rotationDisabled).toBe(disabled);
  });

  it('keeps all that a rotation does not concern', () => {
    const metadata = { ...identity, labels: { a: 'b' }, annotations: { c: 'd' } };
    const secret = parseKeySecret({ metadata, type: 'custom', data: { key: sized(16), extra: 'eA==' } });
    expect(withNewKey(secret, Buffer.from(KEY, 'base64'), secret.key, NOW)).toEqual({
      metadata: { ...metadata, annotations: { c: 'd', [ANNOTATIONS.lastRotated]: '2030-01-31T00:00:00Z' } },
      type: 'custom',
      data: { key: KEY, previousKey: sized(16), extra: 'eA==' },
    });
  });
});

describe('announcements', () => {
  it.each([undefined, '2030-01-30T00:00:00-05:00', 'last-tuesday'])(
    'name their cluster when the time is %s',
    (time) => {
      for (const cluster of ['east', 'eu-west-1', 'c'.repeat(63)]) {
        expect(announcementOf(cluster, time)).toBe(`rotate-key-${cluster}-${time ?? ''}`);
        expect(announcedClusters(announcementOf(cluster, time))).toContain(cluster);
      }
    },
  );

  it("are not mistaken for a user's value", () => {
    expect(announcedClusters('render-it-all-again-please')).toEqual([]);
  });
});
