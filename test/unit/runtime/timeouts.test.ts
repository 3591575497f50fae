import { expect, test, vi } from 'vitest';
import { TimeLimiter } from '../../../src/runtime/timeouts.js';
import { FakeClock } from '../../support/fake-clock.js';

function setUp() {
  const [clock, parent, signals] = [new FakeClock(), new AbortController(), []];
  const limiter = new TimeLimiter(clock, parent.signal);
  const run = (result) => limiter.run(5000, (signal) => (signals.push(signal), result));
  return { clock, parent, signals, limiter, run };
}

const ENDLESS = new Promise(() => undefined);

test('each piece of work has its whole limit, whatever became of the one before', async () => {
  const { clock, signals, run } = setUp();
  expect(await run(Promise.resolve('first'))).toBe('first');
  clock.advance(4000);
  const hung = run(ENDLESS);
  clock.advance(4999);
  expect(signals[1].aborted).toBe(false);
  clock.advance(1);
  await expect(hung).rejects.toThrow('no answer within 5 seconds');

  expect(await run(Promise.resolve('third'))).toBe('third');
  expect(signals.slice(1).map(({ aborted }) => aborted)).toEqual([true, false]);
  expect(clock.pending).toEqual([]);
});

test('the parent ends the work under way, even after a limit was reached, and lets none begin', async () => {
  const { clock, parent, limiter, run } = setUp();
  const late = run(ENDLESS);
  clock.advance(5000);
  await expect(late).rejects.toThrow('no answer');
  const hung = run(ENDLESS);
  parent.abort(new Error('stopped'));
  await expect(hung).rejects.toThrow('stopped');

  const work = vi.fn();
  await expect(limiter.run(5000, work)).rejects.toThrow('stopped');
  expect(work).not.toHaveBeenCalled();
  expect(clock.pending).toEqual([]);
});
