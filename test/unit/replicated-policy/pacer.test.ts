import { expect, test } from 'vitest';
import { BuildPostponed, Pacer } from '../../../src/replicated-policy/render/pacer.js';
import { TimeSlicer } from '../../../src/runtime/time-slicer.js';
import { FakeClock } from '../../support/fake-clock.js';

function setUp(contended = true) {
  const clock = new FakeClock();
  const requeued: string[] = [];
  const pacer = new Pacer({ clock, requeue: (key) => requeued.push(key), isContended: () => contended });
  const root = {};
  const [first, ...others] = ['a', 'b', 'c'].map((key) => pacer.admit(root, key, 0));
  return { clock, requeued, pacer, root, first: first!, others };
}

test('a root builds one replica, and all the others once that has proved cheap', () => {
  const { requeued, pacer, root, first, others } = setUp();
  expect(others).toEqual([undefined, undefined]);
  first.charge(0.2);
  first.end(true);
  expect(requeued).toEqual(['b', 'c']);
  expect([pacer.admit(root, 'b', 0), pacer.admit(root, 'c', 0)]).not.toContain(undefined);
  expect(pacer.footprint).toBe(0);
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
  const { clock, requeued, pacer, root, first } = setUp(contended);
  first.charge(100);
  clock.advance(5000);
  first.end(true);
  clock.advance(restMs - 5);
  expect(requeued).toEqual([]);
  clock.advance(10);
  expect(requeued).toEqual(['b']);
  expect(pacer.admit(root, 'd', 0)).toBeUndefined();
  expect(pacer.admit({}, 'another root', 0)).toBeDefined();
});

test('a turn that is not used goes to the next key, and the lane goes with the last', () => {
  const { requeued, pacer, root, first } = setUp();
  first.end(false);
  pacer.pass(root, 'b');
  pacer.pass(root, 'c');
  expect(requeued).toEqual(['b', 'c']);
  expect(pacer.footprint).toBe(0);
});

test('a third build that proves costly gives up its worker, and gets its turn once another ends', () => {
  const { clock, requeued, pacer } = setUp(false);
  const root = {};
  const turns = [pacer.admit({}, 'x', 0)!, pacer.admit({}, 'y', 0)!];
  const third = pacer.admit(root, 'z', 0)!;
  for (const turn of [...turns, third]) turn.charge(20);
  for (const turn of turns) turn.proceed();
  expect(third.proceed).toThrow(BuildPostponed);
  expect(pacer.admit({}, 'cheap', 0)!.proceed).not.toThrow();
  clock.advance(1000);
  expect(requeued).not.toContain('z');
  turns[0]!.end(true);
  clock.advance(1000);
  expect(requeued).toContain('z');
  expect(pacer.admit(root, 'z', 0)!.proceed).not.toThrow();
});

test('a third build that proves costly only as it ends is postponed before its write', () => {
  const { pacer } = setUp(false);
  const turns = ['x', 'y', 'z'].map((key) => pacer.admit({}, key, 0)!);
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
