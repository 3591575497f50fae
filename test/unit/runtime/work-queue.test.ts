import fc from 'fast-check';
import { expect, test } from 'vitest';
import { WorkQueue, type WorkItem, type WorkQueueOptions } from '../../../src/runtime/work-queue.js';
import { FakeClock } from '../../support/fake-clock.js';

function setUp(options: Partial<WorkQueueOptions> = {}) {
  const clock = new FakeClock();
  const queue = new WorkQueue({ clock, onReady: () => undefined, ...options });
  const drain = (): string => {
    const keys: string[] = [];
    for (let item = queue.take(); item; item = queue.take()) {
      keys.push(item.key);
      queue.done(item.key);
    }
    return keys.join(' ');
  };
  return { clock, queue, drain };
}

test.each<[string, [string, number, number?][], string, number[]]>([
  [
    'a key stands once',
    [
      ['a', 0],
      ['b', 0],
      ['a', 0],
    ],
    'a b',
    [],
  ],
  [
    'the highest priority wins',
    [
      ['a', -100],
      ['b', -100],
      ['b', 0],
      ['b', -100],
    ],
    'b a',
    [],
  ],
  [
    'the earliest time wins',
    [
      ['a', 0, 9],
      ['a', 0, 5],
      ['a', 0, 7],
    ],
    '',
    [5],
  ],
  [
    'an immediate add cancels a delay',
    [
      ['b', -100],
      ['a', 0, 9],
      ['a', -100],
    ],
    'a b',
    [],
  ],
  [
    'a delay does not hold back a ready key',
    [
      ['a', 0],
      ['a', 0, 9],
    ],
    'a',
    [],
  ],
])('%s', (_, adds, order, timers) => {
  const { clock, queue, drain } = setUp();
  for (const add of adds) queue.add(...add);
  expect([drain(), clock.pending]).toEqual([order, timers]);
});

test('back-off doubles from 5 ms to 1,000 s, outlasts a new event, and ends with forget', () => {
  const { clock, queue, drain } = setUp();
  const failOnce = () => {
    queue.retry({ key: 'a', priority: 0 });
    const [delay] = clock.pending;
    queue.add('a');
    drain();
    return delay;
  };
  const delays = Array.from({ length: 1100 }, failOnce);
  expect([...delays.slice(0, 3), delays[17], delays[18], delays[1099]]).toEqual([
    5, 10, 20, 655_360, 1e6, 1e6,
  ]);
  queue.forget('a');
  expect(failOnce()).toBe(5);
});

test('groups take turns, and a raised key costs its group no turn', () => {
  const { queue, drain } = setUp({ groupOf: (key) => key.charAt(0) });
  for (const key of ['a1', 'a2', 'a3', 'a4', 'b1', 'b2', 'c1']) queue.add(key, -100);
  queue.raise('a1', 0);
  queue.raise('absent', 0);
  expect(drain()).toBe('a1 a2 b1 c1 a3 b2 a4');
});

test('tenants take turns, however many groups each has', () => {
  const { queue, drain } = setUp({ tenantOf: (key) => key.charAt(0), groupOf: (key) => key.charAt(1) });
  for (const key of ['ax1', 'ax2', 'ay1', 'az1', 'bx1', 'bx2']) queue.add(key);
  expect(drain()).toBe('ax1 bx1 ay1 bx2 az1 ax2');
});

test('a key that was raised and has run does not get its old place back', () => {
  const { queue, drain } = setUp();
  for (const key of ['a', 'b']) queue.add(key, -100);
  queue.add('a', 0);
  queue.done(queue.take()!.key);
  queue.add('a', -100);
  expect(drain()).toBe('b a');
});

test('a closed queue holds no timer and hands out nothing', () => {
  const { clock, queue, drain } = setUp();
  queue.add('a');
  queue.add('b', 0, 5);
  queue.close();
  queue.add('c', 0, 5);
  expect([drain(), clock.pending]).toEqual(['', []]);
});

/** One list, in order of arrival, searched in full at each step. */
class Model {
  entries: (WorkItem & { delayMs: number })[] = [];
  readonly running = new Set<string>();

  add(key: string, priority: number, delayMs: number): void {
    const old = this.entries.find((entry) => entry.key === key);
    const merged = {
      key,
      priority: Math.max(priority, old?.priority ?? priority),
      delayMs: Math.min(delayMs, old?.delayMs ?? delayMs),
    };
    const keepsPlace =
      old?.delayMs === merged.delayMs && (old.delayMs > 0 || old.priority === merged.priority);
    if (keepsPlace) Object.assign(old, merged);
    else this.entries = [...this.entries.filter((entry) => entry !== old), merged];
  }

  take(): WorkItem | undefined {
    const ready = this.entries.filter(({ key, delayMs }) => delayMs === 0 && !this.running.has(key));
    const [first] = ready.sort((left, right) => right.priority - left.priority);
    if (!first) return undefined;
    this.entries = this.entries.filter((entry) => entry !== first);
    this.running.add(first.key);
    return { key: first.key, priority: first.priority };
  }

  done(key: string): void {
    this.running.delete(key);
    this.#toBack((entry) => entry.key === key && entry.delayMs === 0);
  }

  tick(): void {
    this.#toBack(({ delayMs }) => delayMs === 1);
    for (const entry of this.entries) entry.delayMs = Math.max(entry.delayMs - 1, 0);
  }

  #toBack(moves: (entry: Model['entries'][number]) => boolean): void {
    this.entries = [...this.entries.filter((entry) => !moves(entry)), ...this.entries.filter(moves)];
  }
}

test('any sequence of operations agrees with a naive model, and leaves nothing behind', () => {
  const step = fc.record({
    action: fc.constantFrom('add', 'add', 'add', 'take', 'done', 'done', 'tick'),
    key: fc.constantFrom('a', 'b', 'c', 'd'),
    priority: fc.constantFrom(-100, 0, 1),
    delayMs: fc.constantFrom(0, 0, 0, 1, 3),
  });
  fc.assert(
    fc.property(fc.array(step, { maxLength: 150, size: 'max' }), (steps) => {
      const [{ clock, queue, drain }, model] = [setUp(), new Model()];
      for (const { action, key, priority, delayMs } of steps) {
        if (action === 'add') for (const each of [queue, model]) each.add(key, priority, delayMs);
        if (action === 'take') expect(queue.take()).toEqual(model.take());
        if (action === 'done' && model.running.has(key)) for (const each of [queue, model]) each.done(key);
        if (action === 'tick') {
          clock.advance(1);
          model.tick();
        }
      }
      for (const key of model.running) queue.done(key);
      clock.advance(3);
      drain();
      expect([queue.footprint, clock.pending]).toEqual([0, []]);
    }),
    { seed: 4, numRuns: 400 },
  );
});
