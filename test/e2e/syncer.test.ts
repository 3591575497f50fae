import { readFileSync, writeFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { projectPath } from '../../src/api/project-path.js';
import { clusterScoped, CONFIG_MAPS, POLICIES, SECRETS } from '../../src/api/resources.js';
import { ANNOTATIONS, KEY_SECRET_NAME, LABELS, MEMBER_NAMESPACE } from '../../src/api/well-known.js';
import { unlessAborted } from '../../src/runtime/signals.js';
import type { Hub } from '../../src/sandbox/hub.js';
import { markSilent } from '../../src/standalone/syncer/unavailable-cluster.js';
import {
  CERTIFICATE_POLICIES,
  certificatePolicy,
  serveCertificatePolicies,
} from '../support/certificate-policy.js';
import { eventually } from '../support/eventually.js';
import { definition, manifest, templates } from '../support/objects.js';
import { isWrite } from '../support/proxy.js';
import { borrowHub } from '../support/shared-servers.js';
import { startSyncer } from '../support/syncer.js';

let server: Hub;
beforeAll(async () => void (server = await borrowHub()));
afterAll(() => server.stop());

const setUp = (providers = []) => startSyncer(server, { providers });

test('it repairs drift, reports once for each edit, and lets go of everything with the replica', async () => {
  const { scene, deliver, keeping, says, history, member, lacks, syncer, restart } = await setUp();
  await deliver('ns.p', templates(keeping('kept')));
  await says('ns.p', /^Compliant; notification - configmaps \[kept\] found as specified/);
  expect(syncer().apis).toEqual([{ apiVersion: 'v1', kind: 'ConfigMap', state: 'Accepted' }]);
  await scene.patch(CONFIG_MAPS, 'kept', { data: { a: 'drifted' } });
  await eventually(async () => expect(await history('ns.p')).toHaveLength(6));
  expect((await scene.get(CONFIG_MAPS, 'kept'))?.data).toEqual({ a: 'b' });

  await restart();
  await eventually(() => expect(member.openWatches()).toHaveLength(1));
  await scene.patch(POLICIES, 'ns.p', { spec: templates(keeping('kept', { severity: 'high' })) });
  await eventually(async () => expect(await history('ns.p')).toHaveLength(7));

  await scene.delete(POLICIES, 'ns.p');
  await lacks('kept');
  await eventually(() => expect([syncer().footprint, member.openWatches()]).toEqual([0, []]));
});

test('it knows no APIs before its first pass, and watches no key that no template uses', async () => {
  const { deliver, keeping, says, hub, syncer, restart } = await setUp();
  await deliver('ns.p', templates(keeping('kept')));
  await says('ns.p', /^Compliant/);
  await restart();
  expect(syncer().apis).toBeUndefined();
  await eventually(() => expect(syncer().apis).toHaveLength(1));
  await eventually(() => expect(hub.openWatches()).toHaveLength(1));
});

test('a Compliant stands for five minutes while the syncer waits for its turn to start', async () => {
  const turns = [Promise.resolve({ end() {} }), new Promise(() => {})];
  const signals = [];
  const takeTurn = (signal) => unlessAborted(turns[signals.push(signal) - 1], signal);
  const { deliver, keeping, says, history, clock, restart } = await startSyncer(server, { takeTurn });
  await deliver('ns.p', templates(keeping('kept')));
  await says('ns.p', /^Compliant/);
  await restart();
  const restartedAt = clock.now();
  await eventually(async () => {
    clock.skip(10_000);
    expect((await history('ns.p'))[0].message).toMatch(/^Pending.*no current verdict/);
  });
  const lapsedAt = Date.parse((await history('ns.p'))[0].lastTimestamp);
  expect(lapsedAt - restartedAt).toBeGreaterThan(300_000);
});

test('it counts evaluations, errors and real writes, and not dry runs or its own records', async () => {
  const failing = {
    handles: (_, kind) => kind === 'FailingPolicy',
    evaluate: () => Promise.reject(new Error('staged failure')),
  };
  const { scene, cluster, deliver, keeping, says, member, metrics } = await setUp([failing]);
  const counts = (name: string, labels: string, value: string) =>
    eventually(async () =>
      expect(await metrics()).toMatch(
        new RegExp(`^policy_propagator_${name}_total{cluster="${cluster}",${labels}} ${value}$`, 'm'),
      ),
    );
  const SOME = '[1-9]\\d*';
  const lift = member.fail({ verb: 'create', name: 'counted' }, 403);
  await deliver('ns.p', templates(keeping('counted')));
  await counts('enforcement_writes', 'result="error",verb="create"', SOME);
  lift();
  await says('ns.p', /found as specified/);
  await scene.patch(CONFIG_MAPS, 'counted', { data: { a: 'drifted' } });
  await counts('enforcement_writes', 'result="success",verb="update"', '1');
  await counts('evaluations', 'kind="ConfigurationPolicy",result="compliant"', SOME);
  await scene.delete(POLICIES, 'ns.p');
  for (const verb of ['delete', 'create', 'update'])
    await counts('enforcement_writes', `result="success",verb="${verb}"`, '1');

  await deliver('ns.failing', templates({ ...definition(), kind: 'FailingPolicy' }));
  await counts('evaluations', 'kind="FailingPolicy",result="error"', SOME);
});

test("a namespace whose writes hang on the member does not hold up another's policy", async () => {
  const { deliver, keeping, says, member, cluster } = await setUp();
  const isStuck = ({ verb, name, namespace }) =>
    verb === 'create' && namespace === cluster && name?.startsWith('stuck');
  const lift = member.holdRequests(isStuck);
  for (let index = 0; index < 6; index++)
    await deliver(`slow.p${index}`, templates(keeping(`stuck-${index}`)));
  await eventually(() => expect(member.count(isStuck)).toBe(4));
  await deliver('other.p', templates(keeping('free')));
  await says('other.p', /^Compliant/).finally(lift);
  await says('slow.p5', /^Compliant/);
});

test('pruning survives a restart, waits for the hub, and spares an object with another uid', async () => {
  const { scene, deliver, keeping, says, hub, lacks, restart } = await setUp();
  await deliver('ns.p', templates(keeping('ours'), keeping('replaced')));
  await eventually(async () => expect((await scene.statusOf(POLICIES, 'ns.p'))?.compliant).toBe('Compliant'));
  await says('ns.p', /found as specified/);
  const isCheck = ({ verb, plural }) => verb === 'get' && plural === 'leases';
  const asked = hub.count(isCheck);
  const lift = hub.fail(isCheck);
  await restart(async () => {
    await scene.delete(POLICIES, 'ns.p');
    await scene.delete(CONFIG_MAPS, 'replaced');
    await scene.create(manifest(CONFIG_MAPS, 'replaced'));
  });
  await eventually(() => expect(hub.count(isCheck)).toBeGreaterThan(asked + 2));
  expect(await scene.get(CONFIG_MAPS, 'ours')).toBeDefined();
  lift();
  await lacks('ours');
  const inventory = { labelSelector: `${LABELS.inventory}=${scene.namespace}` };
  await eventually(async () => expect(await server.client.list(CONFIG_MAPS, inventory)).toEqual([]));
  expect(await scene.get(CONFIG_MAPS, 'replaced')).toBeDefined();
});

test('DeleteAll takes what was there before, and a finalizer holds the record until the object has gone', async () => {
  const { scene, deliver, keeping, lacks, restart, syncer } = await setUp();
  const names = ['dropped', 'plain', 'held'];
  await scene.create(names.map((name) => manifest(CONFIG_MAPS, name)));
  await scene.patch(CONFIG_MAPS, 'held', { metadata: { finalizers: ['example.com/hold'] } });
  const keepingAll = (kept) => {
    const entries = kept.flatMap((name) => keeping(name).spec['object-templates']);
    return templates(keeping('all', { pruneObjectBehavior: 'DeleteAll', 'object-templates': entries }));
  };
  await deliver('ns.p', keepingAll(names));
  await eventually(async () => expect((await scene.statusOf(POLICIES, 'ns.p'))?.compliant).toBe('Compliant'));
  await scene.patch(POLICIES, 'ns.p', { spec: keepingAll(names.slice(1)) });
  await lacks('dropped');

  await scene.delete(POLICIES, 'ns.p');
  await lacks('plain');
  const records = () =>
    server.client.list(CONFIG_MAPS, { labelSelector: `${LABELS.inventory}=${scene.namespace}` });
  await restart(async () => {
    expect(await scene.get(CONFIG_MAPS, 'held')).toHaveProperty('metadata.deletionTimestamp');
    expect(await records()).toHaveLength(1);
    await scene.patch(CONFIG_MAPS, 'held', { metadata: { finalizers: null } });
  });
  await eventually(async () => expect([await records(), syncer().footprint]).toEqual([[], 0]));
});

test('a dependency holds a template back and withdraws it, but a restart or an error does not', async () => {
  const { scene, deliver, keeping, says, lacks, restart, member } = await setUp();
  const dependencies = [
    { apiVersion: POLICIES.apiVersion, kind: 'Policy', name: 'ns.base', compliance: 'Compliant' },
  ];
  await deliver('ns.app', { dependencies, ...templates(keeping('app')) });
  await says('ns.app', 'Pending; Dependencies were not satisfied: 1 is still pending (Policy ns.base)');
  await deliver('ns.base', templates(keeping('base')));
  await says('ns.app', /found as specified/);

  await restart();
  const broken = {
    ...keeping('base'),
    metadata: { name: 'base', annotations: { [ANNOTATIONS.templateError]: 'no such key' } },
  };
  await scene.patch(POLICIES, 'ns.base', { spec: templates(broken) });
  await says('ns.base', 'NonCompliant; template-error; no such key');
  await says('ns.app', /^Pending/);
  await scene.patch(POLICIES, 'ns.base', { spec: templates(keeping('base')) });
  await says('ns.app', /found as specified/);
  expect(member.count({ verb: 'delete' })).toBe(0);

  await scene.delete(POLICIES, 'ns.base');
  await lacks('app');
});

test('pruning that was switched off a moment before the delete stays off', async () => {
  const { scene, deliver, keeping, says, member, syncer } = await setUp();
  await deliver('ns.p', templates(keeping('kept')));
  await says('ns.p', /found as specified/);
  const writes = member.count(isWrite);
  const lift = member.fail({}, 503);
  await scene.patch(POLICIES, 'ns.p', { spec: templates(keeping('kept', { pruneObjectBehavior: 'None' })) });
  await scene.delete(POLICIES, 'ns.p');
  await eventually(() => expect(member.count(isWrite)).toBeGreaterThan(writes + 2));
  lift();
  await eventually(() => expect(syncer().footprint).toBe(0));
  expect(await scene.get(CONFIG_MAPS, 'kept')).toBeDefined();
});

test('a dependency whose own template fails holds a template back, and does not prune it', async () => {
  const { scene, deliver, keeping, says, member } = await setUp();
  const dependencies = [
    { apiVersion: POLICIES.apiVersion, kind: 'Policy', name: 'ns.base', compliance: 'Compliant' },
  ];
  await deliver('ns.base', templates(keeping('base')));
  await deliver('ns.app', { dependencies, ...templates(keeping('app')) });
  await says('ns.app', /found as specified/);
  await scene.patch(POLICIES, 'ns.base', {
    spec: templates(definition({ 'object-templates-raw': '{{ fail "no" }}' }, 'base')),
  });
  await says('ns.app', /^Pending/);
  await scene.patch(POLICIES, 'ns.base', { spec: templates(keeping('base')) });
  await says('ns.app', /found as specified/);
  expect(member.count({ verb: 'delete' })).toBe(0);
});

test('the first policy keeps a template name, and the second gets it afterwards', async () => {
  const { scene, deliver, keeping, says } = await setUp();
  await deliver('ns.first', templates(keeping('shared')));
  await says('ns.first', /found as specified/);
  await deliver('ns.second', templates(keeping('shared')));
  await says('ns.second', /name: shared already exists in policy ns.first$/);
  await scene.delete(POLICIES, 'ns.first');
  await says('ns.second', /found as specified/);
});

test('a member that does not answer gives no verdict on an edit, and silence withdraws the old one', async () => {
  const { scene, cluster, deliver, keeping, says, history, member } = await setUp();
  await deliver('ns.p', templates(keeping('kept')));
  await says('ns.p', /found as specified/);
  const before = await history('ns.p');
  const lift = member.fail({}, 503);
  const asked = member.requests.length;
  await scene.patch(POLICIES, 'ns.p', { spec: templates(keeping('kept', { severity: 'high' })) });
  await eventually(() => expect(member.requests.length).toBeGreaterThan(asked + 4));
  expect(await history('ns.p')).toEqual(before);
  await markSilent(server.client, cluster, Date.now(), new AbortController().signal);
  expect(await scene.statusOf(POLICIES, 'ns.p')).toMatchObject({ compliant: 'Pending' });
  lift();
  await says('ns.p', /found as specified/);
});

test('another policy kind is applied, relayed and pruned, and any other kind is refused', async () => {
  const { scene, deliver, says, lacks, member, syncer } = await setUp();
  const resource = CERTIFICATE_POLICIES;
  await serveCertificatePolicies(server.client);
  // This member is its own hub, so the key that it finds is the original.
  await scene.create(
    manifest(SECRETS, KEY_SECRET_NAME, { data: { key: btoa('k'.repeat(32)), previousKey: '' } }),
  );
  const metadata = { name: 'certs', annotations: { [ANNOTATIONS.encryptionIv]: btoa('i'.repeat(16)) } };
  await deliver('ns.plain', templates({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'plain' } }));
  await deliver('ns.p', templates({ ...certificatePolicy({ minimumDuration: '1h' }, 'certs'), metadata }));
  await eventually(async () =>
    expect((await scene.get(resource, 'certs'))?.spec).toEqual({
      minimumDuration: '1h',
      remediationAction: 'enforce',
    }),
  );
  await scene.patchStatus(resource, 'certs', { compliant: 'NonCompliant' });
  await says('ns.p', 'NonCompliant; CertificatePolicy certs is NonCompliant');
  await says('ns.plain', 'template-error; policy-template kind is not supported: /v1, Kind=ConfigMap');
  await scene.delete(POLICIES, 'ns.p');
  await lacks('certs', resource);
  await scene.delete(POLICIES, 'ns.plain');
  await eventually(() => expect(syncer().footprint).toBe(0));
  expect(member.seen({ plural: 'secrets' }).filter(isWrite)).toEqual([]);
});

test("the manual's provider follows what it reads", async () => {
  const manual = readFileSync(projectPath('docs/library.md'), 'utf8');
  const example = /## Providers[^]*?```js\n([^]*?)```/.exec(manual)![1]!;
  const file = `${server.folder.path}/provider.mjs`;
  writeFileSync(file, example.replace("'policy-propagator'", JSON.stringify(projectPath('src/index.ts'))));
  const { scene, deliver, says } = await setUp([(await import(file)).nodeCount]);
  await deliver(
    'ns.p',
    templates({ ...definition({ atLeast: 1 }), apiVersion: 'example.com/v1', kind: 'NodeCountPolicy' }),
  );
  await says('ns.p', 'NonCompliant; the cluster has 0 nodes');
  await scene.create(manifest(clusterScoped('v1', 'Node', 'nodes'), 'node'));
  await says('ns.p', 'Compliant; the cluster has 1 nodes');
});

const LAPSED = /^Pending; The template has no current verdict/;

/** Moves the clock on, a look at a time, until the newest report matches. */
const laterSays = ({ clock, history }, name, message) =>
  eventually(async () => {
    clock.skip(3000);
    expect((await history(name))[0]?.message).toMatch(message);
  });

test.each([
  ['is told to come back later', (member) => member.fail({ name: 'kept' }, 429), /unknown: staged failure$/],
  ['hangs', (member) => member.holdRequests({ name: 'kept' }), /unknown$/],
])('Compliant lapses when the repair of a drift %s', async (_, stage, cause) => {
  const world = await setUp();
  const { scene, deliver, keeping, says, history, member } = world;
  await deliver('ns.p', templates(keeping('kept')));
  await deliver('ns.other', templates(keeping('other')));
  for (const name of ['ns.p', 'ns.other']) await says(name, /found as specified/);
  const lift = stage(member);
  await scene.patch(CONFIG_MAPS, 'kept', { data: { a: 'drifted' } });
  await laterSays(world, 'ns.p', LAPSED);
  expect((await history('ns.p'))[0].message).toMatch(cause);
  expect((await history('ns.other'))[0].message).toMatch(/^Compliant/);
  lift();
  await laterSays(world, 'ns.p', /found as specified/);
});

test('Compliant lapses when the inventory cannot be read', async () => {
  const world = await setUp();
  await world.deliver('ns.p', templates(world.keeping('kept')));
  await world.says('ns.p', /found as specified/);
  await world.restart(async () => void world.member.fail({ verb: 'list', namespace: MEMBER_NAMESPACE }, 500));
  await laterSays(world, 'ns.p', LAPSED);
});

test("a 5xx for one object is that entry's violation, also while the inventory cannot be written", async () => {
  const { scene, deliver, keeping, says, member, lacks, records } = await setUp();
  const entries = ['refused', 'later'].flatMap((name) => keeping(name).spec['object-templates']);
  member.fail({ name: 'refused' }, 503);
  const lift = member.fail((request) => isWrite(request) && request.namespace === MEMBER_NAMESPACE, 500);
  await deliver('ns.p', templates(keeping('both', { 'object-templates': entries })));
  await says(
    'ns.p',
    /^NonCompliant; violation - .*staged failure.*; notification - configmaps \[later\] found/,
  );
  lift();
  await eventually(async () => expect(await records()).toMatchObject([{ owned: [{ name: 'later' }] }]));
  await scene.delete(POLICIES, 'ns.p');
  await lacks('later');
});

const LOOP = 'needs repair again and again, so repairs are backed off';
const updatesOf = (member, name) =>
  member.count((request) => request.name === name && isWrite(request) && !request.url.includes('dryRun'));

test('an object that another manager keeps changing is backed off, and repaired once that stops', async () => {
  const world = await setUp();
  const { scene, cluster, deliver, keeping, says, member } = world;
  await deliver('ns.p', templates(keeping('kept')));
  const value = async () => (await scene.get(CONFIG_MAPS, 'kept'))?.data.a;
  for (let round = 0; round < 5; round++) {
    await eventually(async () => expect(await value()).toBe('b'));
    await server.kubectl([
      'patch',
      '-n',
      cluster,
      'configmap/kept',
      '--field-manager=rival',
      '-p',
      '{"data":{"a":"c"}}',
    ]);
  }
  await says(
    'ns.p',
    `NonCompliant; violation - configmaps [kept] in namespace ${cluster} ${LOOP}: data.a keeps being changed by the field manager rival`,
  );
  expect(updatesOf(member, 'kept')).toBe(5);
  await laterSays(world, 'ns.p', /^Compliant/);
  expect([await value(), updatesOf(member, 'kept')]).toEqual(['b', 6]);
});

test.each([
  [
    'update',
    'musthave',
    {},
    /data.a keeps being changed by the field manager policy-propagator \(another policy/,
  ],
  ['recreate', 'musthave', { recreateOption: 'Always' }, /data.a keeps being changed/],
  ['delete', 'mustnothave', {}, /it keeps being (deleted|created by)/],
])('two policies that undo each other, one by %s, come to rest', async (_, complianceType, more, cause) => {
  const { deliver, keeping, history, member } = await setUp();
  const [entry] = keeping('kept').spec['object-templates'];
  const rival = {
    ...more,
    complianceType,
    objectDefinition: { ...entry.objectDefinition, data: { a: 'c' } },
  };
  await deliver('ns.a', templates(keeping('kept')));
  await deliver('ns.b', templates(keeping('rival', { 'object-templates': [rival] })));
  await eventually(async () => {
    const newest = [(await history('ns.a'))[0]?.message, (await history('ns.b'))[0]?.message];
    expect(newest.find((message) => message?.includes(LOOP))).toMatch(cause);
  });
  // Each of them gets five repairs, and a recreation is two writes. A write that loses a race is no repair.
  expect(updatesOf(member, 'kept')).toBeLessThan(30);
});

test('a value that is new at each evaluation is backed off, and one that follows its input is not', async () => {
  const { scene, cluster, deliver, keeping, says, history } = await setUp();
  const setting = (name, a) => {
    const [entry] = keeping(name).spec['object-templates'];
    const objectDefinition = { ...entry.objectDefinition, data: { a } };
    return templates(keeping(name, { 'object-templates': [{ ...entry, objectDefinition }] }));
  };
  await scene.create(manifest(CONFIG_MAPS, 'source'));
  await deliver('ns.random', setting('random', '{{ randAlpha 12 }}'));
  await deliver('ns.copy', setting('copy', `v{{ fromConfigMap "${cluster}" "source" "a" }}`));
  for (let round = 0; round < 7; round++) {
    await scene.patch(CONFIG_MAPS, 'source', { data: { a: String(round) } });
    await eventually(async () => expect((await scene.get(CONFIG_MAPS, 'copy'))?.data.a).toBe(`v${round}`));
    await says('ns.copy', /found as specified/);
    expect(JSON.stringify(await history('ns.copy'))).not.toContain(LOOP);
  }
  await says('ns.random', LOOP);
});
