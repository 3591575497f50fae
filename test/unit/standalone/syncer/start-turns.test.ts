import { expect, test } from 'vitest';
import { startTurns } from '../../../../src/standalone/syncer/start-turns.js';
import { FakeClock } from '../../../support/fake-clock.js';

test('a turn passes on when it is ended, runs out or is aborted, and only once', async () => {
  const clock = new FakeClock();
  const take = startTurns(clock, { atOnce: 1, limitMs: 100 });
  const aborts = Array.from({ length: 6 }, () => new AbortController());
  const ends = new Map<number, () => void>();
  const turns = aborts.map(async ({ signal }, index) => ends.set(index, (await take(signal)).end));
  const begunAfter = (ms: number) => clock.advanceAsync(ms).then(() => [...ends.keys()]);
  expect(await begunAfter(0)).toEqual([0]);

  aborts[1]!.abort(new Error('stopped'));
  await expect(turns[1]).rejects.toThrow('stopped');
  ends.get(0)!();
  ends.get(0)!();
  expect(await begunAfter(99)).toEqual([0, 2]);
  expect(await begunAfter(1)).toEqual([0, 2, 3]);
  aborts[3]!.abort();
  expect(await begunAfter(0)).toEqual([0, 2, 3, 4]);
});

test.each([
  { others: 'none have started', tookMs: [], passesAt: 100 },
  { others: 'the others are quick', tookMs: [10, 10, 10], passesAt: 100 },
  { others: 'one other was slow', tookMs: [10, 400, 10], passesAt: 100 },
  { others: 'all ran out of time', tookMs: [150, 150, 150], passesAt: 450 },
  { others: 'all are very slow', tookMs: [400, 400, 400], passesAt: 500 },
])('where $others, a hanging turn passes on after $passesAt ms', async ({ tookMs, passesAt }) => {
  const clock = new FakeClock();
  const take = startTurns(clock, { atOnce: 1, limitMs: 100, longestMs: 500 });
  const { signal } = new AbortController();
  for (const ms of tookMs) {
    const turn = await take(signal);
    await clock.advanceAsync(ms);
    turn.end();
  }
  const start = clock.monotonic();
  await take(signal);
  const next = take(signal).then(() => clock.monotonic() - start);
  for (let elapsed = 0; elapsed < 600; elapsed += 10) await clock.advanceAsync(10);
  expect(await next).toBe(passesAt);
});

test('starts that slow each other down do not pile up', async () => {
  const clock = new FakeClock();
  const take = startTurns(clock, { atOnce: 16, limitMs: 2000, longestMs: 20_000 });
  // They share one server, which does four starts a second.
  const workLeft = new Map<() => void, number>();
  let [done, most] = [0, 0];
  for (let count = 0; count < 400; count++)
    void take(new AbortController().signal).then(({ end }) => workLeft.set(end, 250));
  while (done < 400) {
    await clock.advanceAsync(50);
    most = Math.max(most, workLeft.size);
    const share = 50 / workLeft.size;
    for (const [end, left] of workLeft) {
      workLeft.set(end, left - share);
      if (left > share) continue;
      workLeft.delete(end);
      end();
      done++;
    }
  }
  expect(most).toBeLessThan(100);
});
