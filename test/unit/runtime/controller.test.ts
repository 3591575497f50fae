import { expect, onTestFinished, test } from 'vitest';
import { Store } from '../../../src/runtime/cache/store.js';
import { Controller, DONE, requeueAfter, type Reconcile } from '../../../src/runtime/controller.js';
import { deferred } from '../../../src/runtime/deferred.js';
import { whenAborted } from '../../../src/runtime/signals.js';
import { fakeRuntime, until } from '../kube/mock-server.js';

function setUp(reconcile: Reconcile) {
  const runtime = fakeRuntime();
  const controller = new Controller(runtime, { name: 'test', concurrency: 2, reconcile });
  onTestFinished(() => controller.stop());
  return { ...runtime, controller, queue: controller.queue };
}

test.each<[string, Reconcile, string, number[], number]>([
  ['done', () => DONE, 'success', [], 0],
  ['requeue', () => requeueAfter(70), 'requeue_after', [70], 1],
  ['stalled', () => ({ kind: 'stalled', reason: 'bad' }), 'error', [], 0],
  ['a throw', () => Promise.reject(new Error('again')), 'error', [10], 2],
])('after a failure, %s decides the next wake-up', async (_, second, result, timers, footprint) => {
  const priorities: number[] = [];
  const { clock, metrics, queue } = setUp((key, context) => {
    if (priorities.push(context.priority) === 1) throw new Error('first');
    return second(key, context);
  });
  queue.add('a', -100);
  await until(() => expect(clock.pending).toEqual([5]));
  clock.advance(5);
  await until(() => expect(priorities).toEqual([-100, -100]));
  expect([clock.pending, queue.footprint]).toEqual([timers, footprint]);
  expect(await metrics.text()).toContain(`reconcile_total{controller="test",result="${result}"}`);
});

test('stop signals the running passes, waits for them, and starts no other', async () => {
  const steps: string[] = [];
  const release = deferred();
  const { clock, controller, queue } = setUp(async (key, { signal }) => {
    steps.push(key);
    await whenAborted(signal);
    await release.promise;
    steps.push(`${key} ended`);
    throw new Error('aborted');
  });
  for (const key of ['a', 'b', 'c']) queue.add(key);
  await until(() => expect(steps).toEqual(['a', 'b']));
  const stopped = controller.stop().then(() => steps.push('stopped'));
  setImmediate(release.resolve);
  await stopped;
  expect([steps, clock.pending]).toEqual([['a', 'b', 'a ended', 'b ended', 'stopped'], []]);
});

test('a tenant whose passes hold every worker leaves a spare one each to four others', async () => {
  const running = new Map<string, () => void>();
  const controller = new Controller(fakeRuntime(), {
    name: 'test',
    concurrency: 2,
    tenantOf: (key) => key.charAt(0),
    reconcile: async (key, { signal }) => {
      await Promise.race([whenAborted(signal), new Promise<void>((end) => running.set(key, end))]);
      running.delete(key);
      return DONE;
    },
  });
  onTestFinished(() => controller.stop());
  for (const key of ['a1', 'a2', 'a3']) controller.queue.add(key);
  await until(() => expect([...running.keys()]).toEqual(['a1', 'a2']));
  for (const key of ['b1', 'b2', 'c1', 'd1', 'e1', 'f1']) controller.queue.add(key);
  await until(() => expect([...running.keys()]).toEqual(['a1', 'a2', 'b1', 'c1', 'd1', 'e1']));
  running.get('c1')!();
  await until(() => expect([...running.keys()]).toEqual(['a1', 'a2', 'b1', 'd1', 'e1', 'f1']));
});

test("a watch queues keys with its event's priority, and ends with the controller", async () => {
  const passes: [string, number][] = [];
  const { controller } = setUp((key, { priority }) => (passes.push([key, priority]), DONE));
  const store = new Store();
  const put = (name: string) => store.set({ namespace: '', name, uid: name, resourceVersion: '1' });
  const mapped: string[] = [];
  put('old');
  controller.watch(store, ({ key }) => (mapped.push(key), [`${key}-owner`]), { replay: true });
  put('new');
  await until(() =>
    expect(passes).toEqual([
      ['new-owner', 0],
      ['old-owner', -100],
    ]),
  );
  await controller.stop();
  put('late');
  expect([mapped, controller.footprint]).toEqual([['old', 'new'], 0]);
});

test('a key that requeues itself without end lets the event loop turn', async () => {
  let passes = 0;
  setUp(() => requeueAfter(0 * passes++)).queue.add('a');
  await until(() => expect(passes).toBeGreaterThan(100));
});
