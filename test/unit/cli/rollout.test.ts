import { expect, test } from 'vitest';
import type { JsonObject } from '../../../src/api/json.js';
import { parseRollout } from '../../../src/api/rollout.js';
import { approval, pausing, retrying } from '../../../src/cli/rollout/actions.js';
import { listText, progressText, rolloutText } from '../../../src/cli/rollout/text.js';
import { hasEnded } from '../../../src/cli/rollout/watch.js';
import { lagsBehind } from '../../../src/inspect/rollout/observed-rollout.js';
import { reportOf } from '../../../src/inspect/rollout/report.js';
import { command } from '../inspect/preview/command.js';

const rollout = (status: JsonObject, annotations: JsonObject = {}) =>
  parseRollout({
    metadata: { namespace: 'policies', name: 'app', generation: 2, annotations },
    spec: {
      targetRef: { kind: 'Policy', name: 'app' },
      waves: [
        { name: 'canary', minSuccessTime: '1h30m' },
        { name: 'prod', approval: 'Manual' },
      ],
    },
    status: { observedGeneration: 2, revision: 4, ...status },
  });
const withProd = (phase: string) =>
  rollout({
    waves: [
      { name: 'canary', phase: 'Succeeded' },
      { name: 'prod', phase },
    ],
  });
const failure = (cluster: string, reason: string, message = '') => ({
  cluster,
  policy: 'app',
  reason,
  message,
});
const removals = { id: 7, held: true, clusters: 25, sample: ['a', 'b'] };

test('a named wave can be approved before its turn', () => {
  expect(approval(withProd('Pending'), { wave: 'prod' }).patch).toEqual({
    metadata: { annotations: { 'approve.policy-propagator.io/prod': '4' } },
  });
});

test.each([
  [withProd('Pending'), {}, 'No wave of app awaits approval.'],
  [rollout({ removals }), {}, 'add --removals'],
  [withProd('AwaitingApproval'), { revision: 3 }, 'at revision 4, not 3'],
  [withProd('AwaitingApproval'), { wave: 'qa' }, 'Its waves: canary, prod.'],
  [withProd('AwaitingApproval'), { wave: 'canary' }, 'needs no approval'],
  [withProd('Soaking'), { wave: 'prod' }, 'it is Soaking'],
  [rollout({ removals: { ...removals, held: false } }), { removals: true }, 'holds no removals'],
])('approval %# is refused', (view, flags, message) => {
  expect(() => approval(view, flags)).toThrow(message);
});

test('resuming a running rollout changes nothing', () => {
  expect(pausing(rollout({}), false)).toEqual({ lines: ['app is not paused.'] });
});

test('a retry names only the failures that it cannot clear', () => {
  const lines = (...failures: JsonObject[]) => retrying(rollout({ phase: 'Halted', failures }), 't').lines;
  expect(lines(failure('a', 'DeadlineExceeded'))).toHaveLength(1);
  expect(lines(failure('a', 'DeadlineExceeded'), failure('b', 'NonCompliant'))[1]).toBe(
    'Still NonCompliant: b.',
  );
  expect(() => retrying(rollout({ phase: 'Complete' }), 't')).toThrow('nothing to retry');
});

test('a watch does not end on a stale outcome', () => {
  const retry = { 'policy-propagator.io/retry': 'new' };
  expect(hasEnded(rollout({ phase: 'Complete' }), 4)).toBe(true);
  expect(hasEnded(rollout({ phase: 'Complete' }), 5)).toBe(false);
  expect(hasEnded(rollout({ phase: 'Invalid' }), 5)).toBe(true);
  expect(hasEnded(rollout({ phase: 'Paused' }))).toBe(false);
  expect(hasEnded(rollout({ phase: 'Complete', observedGeneration: 1 }))).toBe(false);
  expect(hasEnded(rollout({ phase: 'Halted', retry: 'old' }, retry))).toBe(false);
  expect(hasEnded(rollout({ phase: 'Halted', retry: 'new' }, retry))).toBe(true);
});

test('a status lags until it describes the edits of its own policies', () => {
  const status = { phase: 'Complete', policies: ['app'], observedPolicies: [{ name: 'app', generation: 2 }] };
  const lags = (generations: Record<string, number>, more = {}) =>
    lagsBehind(rollout({ ...status, ...more }), new Map(Object.entries(generations)));
  expect([lags({ app: 3 }), lags({ app: 1 }, { observedPolicies: [] })]).toEqual([true, true]);
  expect([lags({ app: 2, other: 9 }), lags({}), lags({ app: 3 }, { phase: 'Invalid' })]).toEqual([
    false,
    false,
    false,
  ]);
  expect(hasEnded({ ...rollout(status), lags: true })).toBe(false);
});

test('a soak says when it ends', () => {
  const waves = [{ name: 'canary', phase: 'Soaking', soakingSince: '2025-01-01T00:00:00.000000Z' }];
  const report = reportOf(rollout({ phase: 'Progressing', currentWave: 'canary', waves }));
  expect(rolloutText(report)).toContain('The soak ends at 2025-01-01T01:30:00Z');
  expect(progressText(report)).toContain('Soaking until 2025-01-01T01:30:00Z');
});

test("text counts what is not listed, and escapes a cluster's words", () => {
  const message = 'bad\u001b[31m\nline';
  const failures = [failure('a', 'NonCompliant', message)];
  const report = reportOf(rollout({ phase: 'Halted', message, failed: 3, failures, removals }));
  const text = rolloutText(report);
  expect(text).toContain('\nand 2 more');
  expect(text).toContain('Removals are held for 25 clusters: a, b and 23 more.');
  for (const shown of [text, progressText({ ...report, phase: 'Invalid' })]) {
    expect(shown).not.toContain('\u001b');
    expect(shown).not.toContain('\nline');
  }
  expect(listText([], 'empty')).toContain('has no rollouts');
});

test.each([
  ['status --watch', 'needs the name'],
  ['status app --timeout 1s', 'need --watch'],
  ['status a/b', 'lower-case letters'],
  ['approve app --wave prod --removals', 'cannot be used with'],
])('rollout %s is refused', async (args, message) => {
  expect(await command('rollout', ...args.split(' '))).toEqual({
    status: 1,
    out: '',
    err: expect.stringContaining(message),
  });
});
