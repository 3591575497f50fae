import { expect, test } from 'vitest';
import { BuildPostponed, RenderThrottle } from '../../../src/replicated-policy/render/render-throttle.js';
import { TimeSlicer } from '../../../src/runtime/time-slicer.js';
import { FakeClock } from '../../support/fake-clock.js';

function setUp(contended = true) {
  const clock = new FakeClock();
  const requeued: string[] = [];
  const throttle = new RenderThrottle({
    clock,
    requeue: (key) => requeued.push(key),
    isContended: () => contended,
  });
  const root = {};
  const [first, ...others] = ['a', 'b', 'c'].map((key) => throttle.admit(root, key, 0));
  return { clock, requeued, throttle, root, first: first!, others };
}

test('a root builds one replica, and all the others once that has proved cheap', () => {
  const { requeued, throttle, root, first, others } = setUp();
  expect(others).toEqual([undefined, undefined]);
  first.charge(0.2);
  first.end(true);
  expect(requeued).toEqual(['b', 'c']);
  expect([throttle.admit(root, 'b', 0), throttle.admit(root, 'c', 0)]).not.toContain(undefined);
  expect(throttle.footprint).toBe(0);
});

test('a first build that only waits does not hold up the other clusters', async () => {
  const { clock, requeued } = setUp();
  clock.advance(100);
  expect(requeued).toEqual(['b', 'c']);
});

test.each([
  { contended: true, restMs: 900 },
  { contended: false, restMs: 20 },
])('a costly root goes on one at a time, after a rest of $restMs ms', async ({ contended, restMs }) => {
  const { clock, requeued, throttle, root, first } = setUp(contended);
  first.charge(100);
  clock.advance(5000);
  first.end(true);
  clock.advance(restMs - 5);
  expect(requeued).toEqual([]);
  clock.advance(10);
  expect(requeued).toEqual(['b']);
  expect(throttle.admit(root, 'd', 0)).toBeUndefined();
  expect(throttle.admit({}, 'another root', 0)).toBeDefined();
});

test('a turn that is not used goes to the next key, and the lane goes with the last', () => {
  const { requeued, throttle, root, first } = setUp();
  first.end(false);
  throttle.pass(root, 'b');
  throttle.pass(root, 'c');
  expect(requeued).toEqual(['b', 'c']);
  expect(throttle.footprint).toBe(0);
});

test('a third build that proves costly gives up its worker, and gets its turn once another ends', () => {
  const { clock, requeued, throttle } = setUp(false);
  const root = {};
  const turns = [throttle.admit({}, 'x', 0)!, throttle.admit({}, 'y', 0)!];
  const third = throttle.admit(root, 'z', 0)!;
  for (const turn of [...turns, third]) turn.charge(20);
  for (const turn of turns) turn.proceed();
  expect(third.proceed).toThrow(BuildPostponed);
  expect(throttle.admit({}, 'cheap', 0)!.proceed).not.toThrow();
  clock.advance(1000);
  expect(requeued).not.toContain('z');
  turns[0]!.end(true);
  clock.advance(1000);
  expect(requeued).toContain('z');
  expect(throttle.admit(root, 'z', 0)!.proceed).not.toThrow();
});

test('a third build that proves costly only as it ends is postponed before its write', () => {
  const { throttle } = setUp(false);
  const turns = ['x', 'y', 'z'].map((key) => throttle.admit({}, key, 0)!);
  for (const turn of turns) {
    turn.charge(20);
    turn.finishBuild();
  }
  for (const turn of turns.slice(0, 2)) turn.proceed();
  expect(turns[2]!.proceed).toThrow(BuildPostponed);
});

test('a costly build keeps its turn until its write is over', () => {
  const { clock, requeued, first } = setUp();
  first.charge(20);
  first.finishBuild();
  clock.advance(5000);
  expect(requeued).toEqual([]);
  first.end(false);
  expect(requeued).toEqual([]);
  clock.advance(1000);
  expect(requeued).toEqual(['b']);
});

test('the event loop turns between long pieces of work', async () => {
  const slicer = new TimeSlicer();
  const order: string[] = [];
  const busy = (name: string) => () => {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 15);
    order.push(name);
  };
  setImmediate(() => order.push('turn'));
  await Promise.all([slicer.run(busy('first')), slicer.run(busy('second'))]);
  expect(order).toEqual(['first', 'turn', 'second']);
});
