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
  { work: 'hangs', stepMs: Infinity, passesAt: 100 },
  { work: 'is slow', stepMs: 60, passesAt: 500 },
])('the turn of a member that $work passes on after $passesAt ms', async ({ stepMs, passesAt }) => {
  const clock = new FakeClock();
  const take = startTurns(clock, { atOnce: 1, idleMs: 100, limitMs: 500 });
  const [{ signal }, start] = [new AbortController(), clock.monotonic()];
  const first = await take(signal);
  const second = take(signal).then(() => clock.monotonic() - start);
  for (let elapsed = 10; elapsed <= 600; elapsed += 10) {
    await clock.advanceAsync(10);
    if (elapsed % stepMs === 0) first.noteProgress();
  }
  expect(await second).toBe(passesAt);
});
