import { getEventListeners } from 'node:events';
import { describe, expect, onTestFinished, test } from 'vitest';
import { versionOf } from '../../../src/api/object.js';
import { CONFIG_MAPS } from '../../../src/api/resources.js';
import { Informer } from '../../../src/runtime/cache/informer.js';
import { fakeRuntime, mockServer, until, type Call } from '../kube/mock-server.js';

const item = (name: string, version: number | bigint, uid = name) => ({
  metadata: { name, uid, resourceVersion: `${version}` },
});
const page = (version: number, items: object[], next?: string) => ({
  metadata: { resourceVersion: `${version}`, continue: next },
  items,
});
const send = (watch: Call, type: string, object: object) =>
  watch.response.write(`${JSON.stringify({ type, object })}\n`);

async function setUp(options: { optional?: boolean; maxNamespaceBytes?: number } = {}) {
  const [runtime, server, abort] = [fakeRuntime(), await mockServer(), new AbortController()];
  const health: (string | undefined)[] = [];
  const informer = new Informer(runtime, {
    ...options,
    client: server.client,
    resource: CONFIG_MAPS,
    onHealth: (failure) => health.push(failure?.message),
    indexes: { uid: ({ uid }) => [uid] },
    transform: (object) => {
      if (object.bad) throw new Error('bad');
      return { ...versionOf(object), data: object.data };
    },
  });
  const changes: string[] = [];
  informer.store.subscribe(({ before, after, latest, priority }) =>
    changes.push(
      `${after ? (before ? '~' : '+') : '-'}${latest.uid}@${latest.resourceVersion}${priority ? ' low' : ''}`,
    ),
  );
  const running = informer.run(abort.signal);
  onTestFinished(async () => {
    abort.abort();
    await running;
    expect([runtime.clock.pending, getEventListeners(abort.signal, 'abort')]).toEqual([[], []]);
  });
  const list = async (answer: object) => {
    const call = await server.next();
    expect(call.query.watch).toBeUndefined();
    call.reply(answer);
    return call;
  };
  const watch = async (from: number) => {
    const call = await server.next();
    expect(call.query).toMatchObject({
      watch: 'true',
      resourceVersion: `${from}`,
      allowWatchBookmarks: 'true',
    });
    const reports = health.length;
    call.response.flushHeaders();
    await until(() => expect(health.length).toBeGreaterThan(reports));
    return call;
  };
  const revision = async (version: number) =>
    expect((await list(page(version, []))).query).toEqual({ limit: '1' });
  const backOff = async () => {
    await until(() => expect(runtime.clock.pending[0]).toBeLessThan(1600));
    runtime.clock.advance(1600);
  };
  const saw = async (...expected: string[]) => {
    await until(() => expect(changes).toEqual(expected));
    changes.length = 0;
  };
  return { ...runtime, ...server, informer, health, list, watch, revision, backOff, saw };
}

async function watching(items = [item('a', 1)]) {
  const world = await setUp();
  await world.list(page(10, items));
  const stream = await world.watch(10);
  await world.saw(...items.map(({ metadata }) => `+${metadata.uid}@${metadata.resourceVersion} low`));
  return { ...world, stream };
}

describe('listing', () => {
  test('follows short pages, fills the store at the end, and watches from the version of the list', async () => {
    const { list, watch, saw, informer } = await setUp();
    expect((await list(page(10, [item('a', 1)], 'x'))).query).toEqual({ limit: '500' });
    expect((await list(page(10, [], 'y'))).query).toEqual({ limit: '500', continue: 'x' });
    expect([informer.synced, informer.store.size]).toEqual([false, 0]);
    await list(page(10, [item('b', 2)]));
    expect((await watch(10)).query.timeoutSeconds).toMatch(/^[345]\d\d$/);
    await saw('+a@1 low', '+b@2 low');
  });

  test('a 410 midway discards every page', async () => {
    const { list, next, backOff, saw } = await setUp();
    await list(page(10, [item('a', 1)], 'x'));
    (await next()).fail(410);
    await backOff();
    expect((await list(page(20, [item('b', 2)]))).query).toEqual({ limit: '500' });
    await saw('+b@2 low');
  });

  test('an optional resource is empty until it is served', async () => {
    const { next, list, informer, saw } = await setUp({ optional: true });
    (await next()).fail(404);
    await until(() => expect(informer.synced).toBe(true));
    informer.wake();
    await list(page(10, [item('a', 1)]));
    await saw('+a@1');
  });

  test('a relist breaks off the watch, or a list that began before it, and is no failure', async () => {
    const { informer, list, next, watch, saw, health, metrics } = await watching();
    const listed: string[] = [];
    informer.relist(() => listed.push('first'));
    await list(page(20, [item('b', 2)], 'x'));
    expect((await next()).query.continue).toBe('x');
    informer.relist(() => listed.push('second'));
    expect(listed).toEqual([]);
    expect((await list(page(30, [item('a', 1), item('c', 3)]))).query).toEqual({ limit: '500' });
    await watch(30);
    await saw('+c@3');
    expect([listed, health.filter(Boolean)]).toEqual([['first', 'second'], []]);
    expect(await metrics.text()).not.toContain('cache_misses_total{');
  });

  test('a 410 in the stream leads to a list that is diffed against the store', async () => {
    const { stream, clock, list, saw, informer, metrics } = await watching(
      ['a', 'b', 'c', 'd'].map((name) => item(name, 1)),
    );
    clock.advance(1000);
    send(stream, 'ERROR', { code: 410 });
    await list(page(20, [item('a', 1), item('b', 12), item('c', 13, 'c2'), item('e', 14)]));
    await saw('~b@12', '-c@1', '+c2@13', '+e@14', '-d@1');
    expect(['c', 'c2'].map((uid) => [...informer.store.keysBy('uid', uid)])).toEqual([[], ['c']]);
    expect(await metrics.text()).toContain('cache_misses_total{resource="configmaps"} 4');
  });
});

describe('watching', () => {
  test('a bookmark moves the version and tells nobody; HTTP 410 leads to a list', async () => {
    const { stream, next, list, watch, revision, saw } = await watching();
    send(stream, 'BOOKMARK', { metadata: { resourceVersion: '15' } });
    stream.response.end();
    await revision(15);
    const resumed = await next();
    expect(resumed.query.resourceVersion).toBe('15');
    resumed.fail(410);
    await list(page(20, [item('a', 1)]));
    await watch(20);
    await saw();
  });

  test('a watch that closes empty at once is a failure', async () => {
    const { stream, backOff, watch, revision, health } = await watching();
    stream.response.end();
    await backOff();
    await revision(10);
    await watch(10);
    expect(health).toEqual([undefined, 'the watch closed at once', undefined]);
  });

  test.each(['silent', 'broken'])('a %s watch resumes from its last event', async (fate) => {
    const { stream, clock, watch, revision, saw } = await watching();
    clock.advance(60_000);
    send(stream, 'MODIFIED', item('a', 11));
    await saw('~a@11');
    clock.advance(89_999);
    expect(clock.pending).toEqual([1]);
    if (fate === 'silent') clock.advance(1);
    else stream.response.destroy();
    await revision(11);
    await watch(11);
  });

  test('after a silence, the server is asked to end watches before the next, until it sends a bookmark', async () => {
    const { clock, watch, revision, saw } = await watching();
    clock.advance(90_000);
    await revision(10);
    const endOnTime = (stream: Call) => {
      const seconds = Number(stream.query.timeoutSeconds);
      expect(seconds).toBeLessThan(90);
      clock.advance(1000 * seconds);
      stream.response.end();
    };
    endOnTime(await watch(10));
    const second = await watch(10);
    send(second, 'BOOKMARK', { metadata: { resourceVersion: '11' } });
    send(second, 'MODIFIED', item('a', 12));
    await saw('~a@12');
    endOnTime(second);
    expect((await watch(12)).query.timeoutSeconds).toMatch(/^[345]\d\d$/);
  });

  test('a watch that ends on time resumes with no other request', async () => {
    const { stream, clock, watch, saw } = await watching();
    const seconds = Number(stream.query.timeoutSeconds);
    for (let passed = 0, version = 11; passed < seconds; passed += 60, version++) {
      send(stream, 'MODIFIED', item('a', version));
      await saw(`~a@${version}`);
      clock.advance(1000 * Math.min(60, seconds - passed));
    }
    stream.response.end();
    await watch(10 + Math.ceil(seconds / 60));
  });

  test('a revision that went back leads to a list, which also ends the lead of our own writes', async () => {
    const { stream, clock, informer, list, watch, revision, saw, logs } = await watching([item('a', 9)]);
    informer.record(item('b', 12));
    clock.advance(1000);
    stream.response.destroy();
    await revision(5);
    await list(page(5, [item('a', 3)]));
    send(await watch(5), 'ADDED', item('b', 6, 'b2'));
    await saw('+b@12', '~a@3', '-b@12', '+b2@6');
    expect(logs).toMatchObject([{ resourceVersion: '10', revision: '5' }]);
  });

  test('a server that was away for long enough to be restored is listed again', async () => {
    const { stream, clock, next, list, watch, revision, backOff, saw } = await watching();
    clock.advance(1000);
    stream.response.destroy();
    await revision(10);
    const opening = await next();
    clock.advance(2000);
    // The transport repeats a read whose connection was reset, but not a watch.
    opening.response.destroy();
    await backOff();
    expect((await list(page(30, [item('a', 8)]))).query).toEqual({ limit: '500' });
    await watch(30);
    await saw('~a@8');
  });

  test('a line that is no event is reported, and a list gets past it', async () => {
    const { stream, backOff, list, saw, health } = await watching();
    send(stream, 'MODIFIED', item('a', 11));
    stream.response.write('garbage\n');
    await backOff();
    await list(page(20, [item('a', 12)]));
    await saw('~a@11', '~a@12');
    expect(health).toContain('the text is not valid JSON');
  });

  test('a malformed object keeps its last good state and holds up no other', async () => {
    const { stream, saw, informer, logs } = await watching();
    send(stream, 'MODIFIED', { ...item('a', 11), bad: true, data: 'new' });
    send(stream, 'ADDED', { ...item('b', 12), bad: true });
    send(stream, 'ADDED', item('c', 13));
    await saw('~a@11', '+c@13');
    expect(informer.store.get('a')?.data).toBeUndefined();
    expect(logs.map(({ key }) => key)).toEqual(['a', 'b']);
    send(stream, 'DELETED', item('b', 14));
    send(stream, 'MODIFIED', item('a', 15));
    await saw('~a@15');
    expect(informer.footprint).toBe(2);
  });

  test('a fresh read of a malformed object confirms nothing', async () => {
    const { informer, next } = await watching();
    const refresh = informer.refresh({ namespace: '', name: 'a' }, new AbortController().signal);
    (await next()).reply({ ...item('a', 11), bad: true });
    await expect(refresh).rejects.toThrow('ConfigMap a cannot be read: bad');
  });

  test('a listener that fails on one object stops neither the watch nor another listener', async () => {
    const { stream, saw, informer, health, logs } = await watching();
    const fail = () => JSON.parse('');
    const heard: string[] = [];
    informer.addRawEventHandler({ onEvent: fail, onList: () => undefined });
    informer.store.subscribe(fail);
    informer.store.subscribe(({ key }) => heard.push(key));
    send(stream, 'ADDED', item('b', 11));
    send(stream, 'ADDED', item('c', 12));
    await saw('+b@11', '+c@12');
    expect([heard, health.filter(Boolean), logs.length]).toEqual([['b', 'c'], [], 4]);
  });

  test("an object that overfills its namespace is set aside, and takes nothing from another's share", async () => {
    const { list, watch, saw, logs } = await setUp({ maxNamespaceBytes: 2 ** 20 });
    const large = (namespace: string, name: string, version: number) => ({
      metadata: { ...item(name, version).metadata, namespace },
      data: 'x'.repeat(600_000),
    });
    await list(page(10, [large('one', 'a', 1), large('one', 'b', 2), large('two', 'c', 3)]));
    const stream = await watch(10);
    await saw('+a@1 low', '+c@3 low');
    expect(logs).toMatchObject([{ key: 'one/b', error: expect.stringContaining('more than 1 MiB') }]);
    send(stream, 'MODIFIED', large('one', 'a', 11));
    send(stream, 'DELETED', large('one', 'a', 12));
    send(stream, 'MODIFIED', large('one', 'b', 13));
    await saw('~a@11', '-a@11', '+b@13');
  });
});

describe('own writes', () => {
  test.each([20n, 2n ** 53n + 1n])('the watch does not undo version %s', async (version) => {
    const { stream, saw, informer } = await watching();
    expect(informer.record(item('a', version))).toBeDefined();
    expect(informer.record(item('a', version - 1n))).toBeUndefined();
    for (const step of [-1n, 0n, 1n]) send(stream, 'MODIFIED', item('a', version + step));
    await saw(`~a@${version}`, `~a@${version + 1n}`);
    expect(informer.footprint).toBe(1);
  });

  test('neither the watch nor a late answer brings a deleted object back', async () => {
    const { stream, saw, informer } = await watching();
    informer.recordDeletion(versionOf(item('a', 1)));
    informer.record(item('a', 11));
    send(stream, 'MODIFIED', item('a', 11));
    send(stream, 'DELETED', item('a', 12));
    send(stream, 'ADDED', item('a', 13, 'a2'));
    await saw('-a@1', '+a2@13');
    expect(informer.footprint).toBe(1);
  });

  test('a list that began before a write does not undo it', async () => {
    const { stream, clock, next, watch, saw, informer } = await watching();
    clock.advance(1000);
    send(stream, 'ERROR', { code: 410 });
    const listing = await next();
    informer.record(item('b', 21));
    informer.recordDeletion(versionOf(item('a', 1)));
    listing.reply(page(20, [item('a', 1)]));
    await watch(20);
    await saw('+b@21', '-a@1');
  });
});
