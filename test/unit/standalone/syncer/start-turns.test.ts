import { expect, test } from 'vitest';
import { startTurns } from '../../../../src/standalone/syncer/start-turns.js';
import { FakeClock } from '../../../support/fake-clock.js';

test('a turn passes on when it is ended, runs out or is aborted, and only once', async () => {
  const clock = new FakeClock();
  const take = startTurns(clock, { atOnce: 1, limitMs: 100 });
  const aborts = Array.from({ length: 6 }, () => new AbortController());
  const ends = new Map<number, () => void>();
  const turns = aborts.map(async ({ signal }, index) => ends.set(index, await take(signal)));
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
