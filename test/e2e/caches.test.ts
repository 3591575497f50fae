import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { stringAt } from '../../src/api/json.js';
import { CONFIG_MAPS, NAMESPACES, SECRETS, SERVICE_ACCOUNTS } from '../../src/api/resources.js';
import { KubeClient } from '../../src/kube/client.js';
import { connectionFromToken } from '../../src/kube/connection.js';
import { systemClock } from '../../src/runtime/clock.js';
import { createLogger } from '../../src/runtime/logger.js';
import { Metrics } from '../../src/runtime/metrics/metrics.js';
import { Teardown } from '../../src/runtime/teardown.js';
import type { Hub } from '../../src/sandbox/hub.js';
import { MEMBER_LIMITS, type MemberLimits } from '../../src/standalone/member-cache/limits.js';
import { MemberCache } from '../../src/standalone/member-cache/member-cache.js';
import type { Member } from '../../src/standalone/providers/provider.js';
import { RenderSuspended, type LookupQuery } from '../../src/templates/environment.js';
import type { LookupLimits } from '../../src/templates/resolvers/limits.js';
import { TemplateResolvers } from '../../src/templates/resolvers/template-resolvers.js';
import { eventually } from '../support/eventually.js';
import { FakeClock } from '../support/fake-clock.js';
import { ROLE_BINDINGS, ROLES } from '../support/objects.js';
import { HubProxy } from '../support/proxy.js';
import { borrowMember } from '../support/shared-servers.js';

const teardown = new Teardown();
let server: Hub;
beforeAll(async () => {
  server = teardown.own(await borrowMember());
});
afterAll(() => teardown.run());

const log = createLogger({ level: 'silent', encoder: 'json' });
const range = (length: number) => Array.from({ length }, (_, index) => index);
const BULK = 'x'.repeat(40_000);
let namespaces = 0;

async function newNamespace(): Promise<string> {
  const name = `space-${namespaces++}`;
  await server.client.create(NAMESPACES, { metadata: { name } });
  return name;
}
const put = (namespace: string, name: string, value = '', labels = {}) =>
  server.client.create(CONFIG_MAPS, { metadata: { namespace, name, labels }, data: { value } });
const edit = (namespace: string, name: string, value: string) =>
  server.client.patch(CONFIG_MAPS, { namespace, name }, { data: { value } });

async function throughProxy() {
  const proxy = await HubProxy.start(server);
  const client = new KubeClient(connectionFromToken({ server: proxy.url, token: server.token }));
  onTestFinished(async () => {
    await client.close();
    await proxy.stop();
  });
  return { proxy, client };
}

describe('on a member', () => {
  async function setUp(limits: Partial<MemberLimits>) {
    const { proxy, client } = await throughProxy();
    const [told, clock] = [new Set<string>(), new FakeClock()];
    const cache = new MemberCache({
      runtime: { clock, log, metrics: new Metrics() },
      client,
      limits: { ...MEMBER_LIMITS, ...limits },
      onChange: (reader) => told.add(reader),
    });
    onTestFinished(() => cache.stop());
    /** Resolves to what the reader found, and to how many requests other than watches were made meanwhile. */
    const read = async <T>(reader: string, use: (member: Member) => Promise<T>): Promise<[T, number]> => {
      const member = cache.track(reader, new AbortController().signal);
      const requests = () => proxy.count(({ verb }) => verb !== 'watch');
      const before = requests();
      told.delete(reader);
      return [await use(member).finally(() => member.commit()), requests() - before];
    };
    return { proxy, told, clock, read };
  }
  const valuesIn = (spaces: string[], name: string) => async (member: Member) => {
    const values = [];
    for (const namespace of spaces)
      values.push(stringAt(await member.watched.get(CONFIG_MAPS, { namespace, name }), 'data', 'value'));
    return values;
  };
  const countIn = (namespace: string) => async (member: Member) =>
    (await member.watched.list(CONFIG_MAPS, namespace)).length;

  test('a wide watch keeps only what is read, and what is read later is never taken for absent', async () => {
    const spaces = await Promise.all(range(20).map(newNamespace));
    for (const space of spaces) await Promise.all([put(space, 'wanted', 'old'), put(space, 'other', BULK)]);
    await put(spaces[19]!, 'late', 'there');
    const { proxy, told, read } = await setUp({ cachedBytes: 100_000 });
    const all = valuesIn(spaces, 'wanted');
    await eventually(async () => expect(await read('p', all)).toEqual([spaces.map(() => 'old'), 0]));
    await eventually(() => expect(proxy.openWatches()).toHaveLength(17));
    expect(proxy.openWatches({ namespace: '' })[0]?.url).toContain('wanted');

    await eventually(async () => expect((await read('q', valuesIn([spaces[19]!], 'none')))[1]).toBe(0));
    const late = valuesIn([spaces[19]!], 'late');
    expect([await read('r', late), await read('r', late)]).toEqual([
      [['there'], 1],
      [['there'], 0],
    ]);
    await edit(spaces[19]!, 'late', 'changed');
    await eventually(() => expect(told).toContain('r'));
    expect(await read('r', late)).toEqual([['changed'], 0]);
  });

  test('one watch takes over from those of several objects in a namespace, and misses no change', async () => {
    const [space, names] = [await newNamespace(), ['a', 'b', 'c', 'd']];
    for (const name of names) await put(space, name, 'old');
    const { proxy, told, read } = await setUp({});
    for (const name of ['a', 'b'])
      await eventually(async () => expect(await read(name, valuesIn([space], name))).toEqual([['old'], 0]));
    await eventually(() => expect(proxy.openWatches()).toHaveLength(2));

    for (const name of ['c', 'd']) await read(name, valuesIn([space], name));
    await eventually(async () => {
      for (const name of [...told]) await read(name, valuesIn([space], name));
      expect(proxy.openWatches().map(({ url }) => url.includes('fieldSelector'))).toEqual([false]);
    });
    await edit(space, 'a', 'new');
    await eventually(() => expect(told).toContain('a'));
    expect(await read('a', valuesIn([space], 'a'))).toEqual([['new'], 0]);
  });

  test('objects keep watches of their own where their namespace may not be watched', async () => {
    const [space, names] = [await newNamespace(), ['a', 'b', 'c', 'd']];
    for (const name of names) await put(space, name, 'old');
    const { proxy, read } = await setUp({});
    proxy.fail(({ verb, url }) => ['list', 'watch'].includes(verb) && !url.includes('fieldSelector'), 403);
    await eventually(async () => {
      for (const name of names) await read(name, valuesIn([space], name));
      expect(proxy.openWatches()).toHaveLength(4);
    });
  });

  test('what does not fit is read from the server and followed, and a list past its limit is refused', async () => {
    const [small, large] = [await newNamespace(), await newNamespace()];
    await put(small, 'a');
    for (const index of range(3)) await put(large, `m${index}`, BULK);
    const { told, read } = await setUp({ cachedBytes: 100_000, listBytes: 180_000 });
    await eventually(async () => expect(await read('small', countIn(small))).toEqual([1, 0]));
    await read('large', countIn(large));
    await eventually(() => expect(told).toContain('large'));
    expect(await read('large', countIn(large))).toEqual([3, 1]);

    for (const index of [3, 4]) await put(large, `m${index}`, BULK);
    await eventually(() => expect(told).toContain('large'));
    await expect(read('large', countIn(large))).rejects.toThrow('the list of configmaps is larger than');
    expect(await read('small', countIn(small))).toEqual([1, 0]);

    for (const index of range(4))
      await server.client.delete(CONFIG_MAPS, { namespace: large, name: `m${index}` });
    await eventually(async () => expect(await read('large', countIn(large))).toEqual([1, 0]));
  });

  test('past the limit on watches, a reader is polled', async () => {
    const space = await newNamespace();
    const { proxy, told, clock, read } = await setUp({ watches: 2 });
    for (const resource of [CONFIG_MAPS, SECRETS, SERVICE_ACCOUNTS])
      await read(resource.kind, (member) => member.watched.list(resource, space));
    await eventually(() => expect(proxy.openWatches()).toHaveLength(2));
    expect(told).not.toContain('ServiceAccount');
    clock.advance(10_000);
    expect([told.has('ServiceAccount'), proxy.count({ verb: 'watch' })]).toEqual([true, 2]);
  });
});

describe('for lookups', () => {
  async function setUp(limits: Partial<LookupLimits>) {
    const { proxy, client } = await throughProxy();
    const told = new Set<string>();
    const resolvers = new TemplateResolvers({
      runtime: { clock: systemClock, log, metrics: new Metrics() },
      client,
      limits,
      onChange: (reader) => told.add(reader),
    });
    onTestFinished(() => resolvers.waitForShutdown());
    const read = async (
      reader: string,
      given: Partial<LookupQuery>,
      account?: { namespace: string; name: string },
    ) => {
      const query = { apiVersion: 'v1', kind: 'ConfigMap', namespace: '', name: '', selector: '', ...given };
      const resolver = await resolvers.getResolver(reader, account);
      if (resolver.kind !== 'ready') throw new Error(resolver.message);
      for (;;) {
        try {
          told.delete(reader);
          return resolver.lookups.read(query, { kind: 'whole' }).map((map) => stringAt(map, 'data', 'value'));
        } catch (error) {
          if (!(error instanceof RenderSuspended)) throw error;
          await error.ready;
        } finally {
          resolver.lookups.commit();
        }
      }
    };
    return { proxy, told, resolvers, read };
  }

  test("a list past the limit is its readers' error until it shrinks", async () => {
    const [namespace, other] = [await newNamespace(), await newNamespace()];
    for (const space of [namespace, other]) for (const name of ['a', 'b']) await put(space, name, BULK);
    await put(namespace, 'small', 'fits');
    const { told, resolvers, read } = await setUp({ identityBytes: 100_000 });
    expect(await read('named', { namespace, name: 'small' })).toEqual(['fits']);
    expect(await read('list', { namespace })).toHaveLength(3);

    await put(namespace, 'c', BULK);
    await eventually(() => expect(told).toContain('list'));
    await expect(read('list', { namespace })).rejects.toMatchObject({
      code: 'unsupported',
      message: expect.stringContaining('lookups would hold more than the limit'),
    });
    expect(await read('named', { namespace, name: 'small' })).toEqual(['fits']);
    expect(await read('other', { namespace: other })).toHaveLength(2);

    await server.client.delete(CONFIG_MAPS, { namespace, name: 'a' });
    await eventually(() => expect(told).toContain('list'));
    await read('list', { namespace }).catch(() => eventually(() => expect(told).toContain('list')));
    expect(await read('list', { namespace })).toHaveLength(3);
    for (const reader of ['named', 'list', 'other']) resolvers.removeReplicatedPolicy(reader);
    await eventually(() => expect(resolvers.footprint).toBe(0));
  });

  test.each([
    ['cost no request each while the rest of their collection is small', 1e6, 33],
    ['are listed one by one beside a rest that is large', 100_000, 41],
  ])('many named objects %s', async (_, spareBytes, lists) => {
    const namespace = await newNamespace();
    await Promise.all(range(40).map((index) => put(namespace, `m${index}`, `${index}`)));
    await Promise.all(range(4).map((index) => put(namespace, `bulk${index}`, BULK)));
    const { proxy, told, read } = await setUp({ identityBytes: 100_000, spareBytes });
    for (const index of range(40))
      expect(await read(`r${index}`, { namespace, name: `m${index}` })).toEqual([`${index}`]);
    expect(proxy.count({ plural: 'configmaps', verb: 'list' })).toBe(lists);
    await edit(namespace, 'm39', 'new');
    await eventually(() => expect([...told]).toEqual(['r39']));
    expect(await read('r39', { namespace, name: 'm39' })).toEqual(['new']);
  });

  test('many selectors share a watch, and only the readers of a changed object are told', async () => {
    const namespace = await newNamespace();
    await Promise.all(range(50).map((index) => put(namespace, `m${index}`, `${index}`, { at: `${index}` })));
    const { proxy, told, read } = await setUp({ watches: 40 });
    for (const index of range(50))
      expect(await read(`r${index}`, { namespace, selector: `at=${index}` })).toEqual([`${index}`]);
    expect(proxy.openWatches()).toHaveLength(33);
    await server.client.patch(
      CONFIG_MAPS,
      { namespace, name: 'm49' },
      { metadata: { labels: { at: '48' } } },
    );
    await eventually(() => expect([...told].sort()).toEqual(['r48', 'r49']));
    expect(await read('r48', { namespace, selector: 'at=48' })).toEqual(['48', '49']);
  });

  test('an account that may watch no wider has a limit on watches, and a namespace one on accounts', async () => {
    const namespace = await newNamespace();
    const account = { namespace, name: 'reader' };
    const resourceNames = ['a', 'b', 'c'];
    await server.client.create(SERVICE_ACCOUNTS, { metadata: account });
    await server.client.create(ROLES, {
      metadata: account,
      rules: [{ apiGroups: [''], resources: ['configmaps'], verbs: ['list', 'watch'], resourceNames }],
    });
    await server.client.create(ROLE_BINDINGS, {
      metadata: account,
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'reader' },
      subjects: [{ kind: 'ServiceAccount', ...account }],
    });
    const { told, resolvers, read } = await setUp({ watches: 2, accounts: 1 });
    for (const name of ['a', 'b']) await eventually(() => read(name, { namespace, name }, account));
    await expect(read('c', { namespace, name: 'c' }, account)).rejects.toThrow('limit of 2 watches');
    await expect(read('second', {}, { namespace, name: 'second' })).rejects.toThrow(
      'limit of 1 service accounts',
    );
    expect(await read('other', { namespace: await newNamespace() })).toEqual([]);

    resolvers.removeReplicatedPolicy('a');
    await eventually(() => expect(told).toContain('c'));
    expect(await read('c', { namespace, name: 'c' }, account)).toEqual([]);
    for (const reader of ['b', 'c']) resolvers.removeReplicatedPolicy(reader);
    expect(told).toContain('second');
  });
});
