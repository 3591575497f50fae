import { randomUUID } from 'node:crypto';
import { beforeAll, expect, test } from 'vitest';
import { CONFIG_MAPS, NAMESPACES, POLICIES } from '../../src/api/resources.js';
import { systemClock } from '../../src/runtime/clock.js';
import { deferred } from '../../src/runtime/deferred.js';
import { Teardown } from '../../src/runtime/teardown.js';
import { EVALUATION_LIMITS } from '../../src/standalone/providers/configuration-policy/budget.js';
import { configurationPolicyProvider } from '../../src/standalone/providers/configuration-policy/provider.js';
import { Inventory, newRecord } from '../../src/standalone/syncer/inventory.js';
import { bad, ENFORCE, entry, listing, server, Subject, useMember } from '../support/configuration-policy.js';
import { eventually } from '../support/eventually.js';
import { definition } from '../support/objects.js';
import { borrowHub } from '../support/shared-servers.js';
import { startSyncer } from '../support/syncer.js';

useMember();
const teardown = new Teardown();
const { signal } = new AbortController();
const range = <T>(length: number, make: (index: number) => T) =>
  Array.from({ length }, (_, index) => make(index));
const limitedTo = (limits) =>
  configurationPolicyProvider({ denylist: [] }, { ...EVALUATION_LIMITS, ...limits });
const map = (name: string, data = {}, namespace?: string) =>
  entry('musthave', { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace }, data });
const templates = (...definitions) => ({
  'policy-templates': definitions.map((objectDefinition) => ({ objectDefinition })),
});
let hub;

beforeAll(async () => {
  hub = teardown.own(await borrowHub());
  for (const name of range(3, (index) => `team-${index}`))
    await server.client.create(NAMESPACES, { metadata: { name } });
  return () => teardown.run();
});

test.each([
  [{ targets: 2 }, '2 objects or namespaces to check'],
  [{ templateSteps: 100 }, '100 template steps'],
  [{ comparisonSteps: 2000 }, '2000 comparison steps'],
  [{ dryRuns: 2 }, '2 dry runs'],
  [{ bytes: 2 ** 17 }, '0.125 MiB of rendered definitions, objects and findings'],
])('past %j a policy names the limit, and gives up nothing', async (limits, limit) => {
  const [kept, dropped] = [randomUUID(), randomUUID()];
  const subject = new Subject({
    ...ENFORCE,
    ...listing(map(kept), map(dropped)),
    namespaceSelector: { include: ['team-*'] },
    pruneObjectBehavior: 'DeleteAll',
    customMessage: { noncompliant: 'something else' },
  });
  await subject.run();
  subject.edit(listing(map(kept, { text: '{{ repeat 50000 "x" }}' })));
  expect(await subject.run({ by: limitedTo(limits) })).toEqual([
    bad(`evaluation limit exceeded: more than ${limit}`),
  ]);
  expect(subject.verdict).toMatchObject({
    partial: true,
    inconclusive: true,
    released: [],
    againAfterMs: 300_000,
    restMs: 60_000,
  });
  expect(subject.owned).toHaveLength(6);
  await subject.run();
  expect(subject.released).toHaveLength(3);
});

test('an object or a definition that is too deep is a violation that says so', async () => {
  const deep = range(5000, () => 0).reduce((inner) => [inner], []);
  const object = { metadata: { name: 'deep', namespace: 'default', uid: 'u' }, deep };
  const through = ({ watched }) => ({ watched: { ...watched, get: async () => object } });
  expect(await new Subject(listing(map('deep', { a: 'b' }, 'default'))).run({ through })).toEqual([
    bad('configmaps [deep] in namespace default is nested more than 500 levels deep'),
  ]);
  expect((await new Subject(listing(map('deep', { deep }))).run())[0]).toMatch(
    /is invalid: it is nested more than 500/,
  );
});

test('a template past its budget holds what it may name, and other objects are pruned', async () => {
  const { deliver, keeping, says, lacks, scene, cluster } = await startSyncer(hub, {
    providers: [limitedTo({ templateSteps: 100 })],
  });
  await deliver('a.old', templates(keeping('named'), keeping('other')));
  await eventually(async () =>
    expect((await scene.statusOf(POLICIES, 'a.old'))?.compliant).toBe('Compliant'),
  );
  await deliver(
    'b.large',
    templates(definition(listing(map('named', { a: '{{ repeat 50000 "x" }}' }, cluster)), 'large')),
  );
  await says('b.large', /evaluation limit exceeded/);
  await hub.client.delete(POLICIES, { namespace: cluster, name: 'a.old' });
  await lacks('other');
  expect(await scene.get(CONFIG_MAPS, 'named')).toBeDefined();
});

test('costly evaluations run four at a time, and another policy does not wait for them', async () => {
  const [end, started] = [deferred(), new Set()];
  let running = 0;
  const costly = {
    handles: (_apiVersion, kind) => kind === 'Costly',
    evaluate: async ({ replica, onCostly }) => {
      started.add(replica);
      await onCostly();
      running++;
      await end.promise;
      return { reports: [{ compliance: 'Compliant', message: 'done' }] };
    },
  };
  const { deliver, keeping, says } = await startSyncer(hub, { providers: [costly] });
  const names = range(6, (index) => `a.costly-${index}`);
  try {
    for (const name of names)
      await deliver(name, templates({ apiVersion: 'a/v1', kind: 'Costly', metadata: { name } }));
    await eventually(async () => expect(started.size).toBe(6));
    await deliver('b.small', templates(keeping('small')));
    await says('b.small', /^Compliant/);
    expect(running).toBe(4);
  } finally {
    end.resolve();
  }
  for (const name of names) await says(name, /done/);
});

test('a template rests after a costly evaluation, though it is due', async () => {
  let count = 0;
  const resting = {
    handles: (_apiVersion, kind) => kind === 'Costly',
    evaluate: async () => ({
      reports: [{ compliance: 'NonCompliant', message: `run ${++count}` }],
      againAfterMs: 0,
      restMs: 120_000,
    }),
  };
  const { deliver, keeping, says, clock } = await startSyncer(hub, { providers: [resting] });
  await deliver('a.costly', templates({ apiVersion: 'a/v1', kind: 'Costly', metadata: { name: 'costly' } }));
  await says('a.costly', /run/);
  await deliver('b.small', templates(keeping('small')));
  await says('b.small', /^Compliant/);
  expect(count).toBe(1);
  clock.skip(120_000);
  await says('a.costly', /run 2/);
});

test('long messages of many templates fit in the status', async () => {
  const reports = range(6, (index) => ({ compliance: 'NonCompliant', message: `${index}`.repeat(5000) }));
  const wordy = { handles: (_apiVersion, kind) => kind === 'Wordy', evaluate: async () => ({ reports }) };
  const { deliver, says } = await startSyncer(hub, { providers: [wordy] });
  await deliver(
    'a.wordy',
    templates(
      ...range(100, (index) => ({ apiVersion: 'a/v1', kind: 'Wordy', metadata: { name: `t${index}` } })),
    ),
  );
  await says('a.wordy', /^NonCompliant; 5+\.{3}\[truncated\]$/);
});

test('more objects than one ConfigMap can list keep no record from being saved', async () => {
  const warnings = [];
  const options = {
    cluster: 'large',
    member: server.client,
    runtime: { clock: systemClock, log: { warn: (fields) => warnings.push(fields) } },
  };
  const owned = range(10_000, (index) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    namespace: `n${index}`,
    name: 'a',
    uid: randomUUID(),
  }));
  const [large, small] = ['a.large', 'b.small'].map((replica) =>
    newRecord({ membership: 'm' }, replica, replica, ''),
  );
  const inventory = new Inventory(options);
  inventory.set({ ...large, owned });
  inventory.set(small);
  inventory.released.add(large, owned);
  for (const { replica } of [small, large]) await inventory.save(replica, signal);
  expect(warnings).toEqual([{ policy: 'a.large', template: 'a.large' }]);

  const restarted = new Inventory(options);
  await restarted.load(signal);
  expect(restarted.all()).toEqual([large, small]);
  expect(restarted.released.releasedBy(large)).toHaveLength(owned.length);
  for (const released of restarted.released.all()) restarted.released.delete(released);
  await restarted.save('a.large', signal);
  expect(restarted.size).toBe(2);
});
