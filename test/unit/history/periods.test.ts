import { expect, test, vi } from 'vitest';
import { decidePeriods } from '../../../src/history/periods/decide.js';
import { subjectOf } from '../../../src/history/periods/facts.js';
import { RecordingMarks } from '../../../src/history/periods/recording-marks.js';
import { startsWithWords } from '../../../src/history/report/classification.js';
import { durationText, percentOf } from '../../../src/history/report/wording.js';
import { Emitter } from '../../../src/runtime/emitter.js';
import { createLogger } from '../../../src/runtime/logger.js';
import { Metrics } from '../../../src/runtime/metrics/metrics.js';

const subject = subjectOf('Override', { namespace: 'n', name: 'p' }, 'o');
const why = { reason: 'why' };
const stored = { id: '1', subject, cluster: 'a', details: why, startedAt: 100 };
const seen = (at: number, details?: object, ...clusters: string[]) => ({
  subject,
  at,
  fact: details && { details, clusters },
});

test('a fact that is stored already changes nothing', () => {
  expect(decidePeriods([stored], [seen(200, why, 'a')])).toEqual({ ended: [], opened: [] });
});

test('a period that begins and ends within one batch is kept', () => {
  expect(decidePeriods([], [seen(1, why, 'a', 'b'), seen(2, why, 'b')])).toMatchObject({
    ended: [{ cluster: 'a', startedAt: 1, endedAt: 2, endedAs: 'Removed' }],
    opened: [{ cluster: 'b', startedAt: 1 }],
  });
});

test('an expiry that passed unseen is the end', () => {
  const expiring = { ...stored, details: { expiresAt: new Date(5000).toISOString() } };
  expect(decidePeriods([expiring], [seen(9000)]).ended).toMatchObject([
    { endedAt: 5000, endedAs: 'Expired' },
  ]);
});

test('periods do not overlap when the clock has gone back', () => {
  expect(decidePeriods([stored], [seen(50, { reason: 'other' }, 'a')])).toMatchObject({
    ended: [{ id: '1', endedAt: 100, endedAs: 'Changed' }],
    opened: [{ startedAt: 100 }],
  });
});

test('a recording goes on through an outage, and begins anew after a restore or a freeze', async () => {
  const runs = new Map<string, number[]>();
  const query = (_: string, [, name, ...times]: string[]) =>
    runs.set(
      name!,
      times.map((time) => Date.parse(time) / 60_000),
    );
  const database = Object.assign(new Emitter(), {
    configured: true,
    writable: true,
    epoch: 1,
    write: (_purpose, _epoch, work) => work({ query }),
  });
  let [minute, reads] = [0, 0];
  const clock = {
    now: () => (reads++, minute * 60_000),
    monotonic: () => 0,
    after: () => ({ cancel: () => undefined }),
  };
  const log = createLogger({ level: 'error', encoder: 'json' });
  const marks = new RecordingMarks({ clock, log, metrics: new Metrics() }, database);
  const at = async (next: number, change = {}) => {
    [minute, reads] = [next, 0];
    Object.assign(database, change).emit();
    await vi.waitFor(() => expect(reads).toBeGreaterThan(0), { interval: 1 });
  };
  await at(0);
  await at(4, { writable: false });
  await at(8);
  await at(9, { writable: true });
  await at(10, { epoch: 2 });
  await at(11);
  await at(17);
  await marks.stop();
  expect([...runs.values()]).toEqual([
    [0, 9],
    [10, 11],
    [17, 17],
  ]);
});

test.each([
  ['AC-6 Least Privilege', 'AC-6', true],
  ['AC-6(1)', 'ac-6', true],
  ['AC-6', 'AC', true],
  ['AC-6', 'AC-', true],
  ['AC-60', 'AC-6', false],
  ['1.10 Audit', '1.1', false],
  ['MAC-6', 'AC-6', false],
  ['', 'AC', false],
])('whether %j is found by %j', (name, words, expected) => {
  expect(startsWithWords(name, words)).toBe(expected);
});

test('a share is never rounded to all or none of the time', () => {
  const seconds = { compliant: 1e7, violating: 1, pending: 0, exempt: 0, unknown: 0 };
  expect(['compliant', 'violating', 'unknown'].map((state) => percentOf(seconds, state))).toEqual([
    '99.99%',
    '<0.01%',
    '0%',
  ]);
});

test('a duration has its two largest units', () => {
  expect([0.5, 59, 3600, 3725, 90_061].map(durationText)).toEqual(['<1s', '59s', '1h', '1h 2m', '1d 1h']);
});
