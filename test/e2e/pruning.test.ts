import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { CONFIG_MAPS, CRDS, LEASES, NAMESPACES, POLICIES } from '../../src/api/resources.js';
import { ANNOTATIONS, MEMBER_NAMESPACE } from '../../src/api/well-known.js';
import type { Hub } from '../../src/sandbox/hub.js';
import {
  CERTIFICATE_POLICIES,
  certificatePolicy,
  serveCertificatePolicies,
} from '../support/certificate-policy.js';
import { eventually } from '../support/eventually.js';
import { definition, manifest, templates } from '../support/objects.js';
import { borrowHub } from '../support/shared-servers.js';
import { startSyncer } from '../support/syncer.js';

/** No test lasts this long, so only the tests' own skips of the clock end a delay. */
const DELAY_MS = 3_600_000;
const LEASE = 'managed-cluster-lease';

let server: Hub;
beforeAll(async () => void (server = await borrowHub()));
afterAll(() => server.stop());

const wanting = (name, objects, spec = {}) =>
  definition(
    {
      pruneObjectBehavior: 'DeleteIfCreated',
      'object-templates': objects.map((objectDefinition) => ({
        complianceType: 'musthave',
        objectDefinition,
      })),
      ...spec,
    },
    name,
  );

async function setUp(options = {}) {
  const world = await startSyncer(server, { pruneDelayMs: DELAY_MS, ...options });
  const { scene, cluster, clock, deliver, says, records, member } = world;
  const map = (name, namespace = cluster) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { namespace, name },
  });
  const released = async () => (await records()).flatMap((record) => record.released ?? []);
  const isReleased = (name, fields = {}) =>
    eventually(async () =>
      expect(await released()).toContainEqual(
        expect.objectContaining({ object: expect.objectContaining({ name }), ...fields }),
      ),
    );
  const enforce = async (name, spec) => {
    await deliver(name, spec);
    await says(name, /found as specified/);
  };
  /** Lets delays pass until the object has gone. */
  const isPruned = (name, resource = CONFIG_MAPS) =>
    eventually(async () => {
      clock.skip(DELAY_MS);
      const live = await scene.get(resource, name);
      expect(live === undefined || live.metadata.deletionTimestamp !== undefined).toBe(true);
    });
  let markers = 0;
  return {
    ...{ ...world, map, released, isReleased, enforce, isPruned },
    uidOf: async (name, resource = CONFIG_MAPS) => {
      const { metadata } = (await scene.get(resource, name)) ?? {};
      return metadata?.deletionTimestamp ? undefined : metadata?.uid;
    },
    edit: (name, spec) => scene.patch(POLICIES, name, { spec }),
    /** Waits for the pruning of an object that is released after all the others. */
    outlastDelay: async () => {
      const marker = `marker-${++markers}`;
      await enforce(`other.${marker}`, templates(wanting(marker, [map(marker)])));
      await scene.delete(POLICIES, `other.${marker}`);
      await isPruned(marker);
    },
    writesTo: (name) =>
      member.count((request) => request.name === name && !['get', 'list', 'watch'].includes(request.verb)),
  };
}

test.each([
  ['keeps its template name', 'old first', 'settings'],
  ['keeps its template name', 'new first', 'settings'],
  ['renames its template too', 'old first', 'renamed'],
  ['renames its template too', 'new first', 'renamed'],
])('a renamed policy that %s, %s, keeps its object and then owns it', async (_, order, template) => {
  const { scene, map, enforce, deliver, says, isReleased, uidOf, outlastDelay, isPruned, writesTo } =
    await setUp();
  await enforce('ns.old', templates(wanting('settings', [map('data')])));
  const uid = await uidOf('data');
  if (order === 'old first') {
    await scene.delete(POLICIES, 'ns.old');
    await isReleased('data');
  }
  await deliver('ns.new', templates(wanting(template, [map('data')])));
  if (order === 'new first') {
    await says('ns.new', /found as specified|already exists in policy ns.old/);
    await scene.delete(POLICIES, 'ns.old');
  }
  await says('ns.new', /found as specified/);
  await outlastDelay();
  expect([await uidOf('data'), writesTo('data')]).toEqual([uid, 1]);
  await scene.delete(POLICIES, 'ns.new');
  await isPruned('data');
});

test('an object outlives the move to another template, and the first of two owners', async () => {
  const { scene, map, enforce, edit, isReleased, uidOf, outlastDelay, isPruned } = await setUp();
  await enforce('ns.a', templates(wanting('a', [map('moved'), map('shared')])));
  await enforce('ns.b', templates(wanting('b', [map('shared')])));
  const uids = [await uidOf('moved'), await uidOf('shared')];
  await edit('ns.a', templates(wanting('a', [map('shared')])));
  await isReleased('moved');
  await edit('ns.b', templates(wanting('b-renamed', [map('shared'), map('moved')])));
  await scene.delete(POLICIES, 'ns.a');
  await outlastDelay();
  expect([await uidOf('moved'), await uidOf('shared')]).toEqual(uids);
  await scene.delete(POLICIES, 'ns.b');
  await isPruned('moved');
  await isPruned('shared');
});

test.each([
  ['does not prune', { pruneObjectBehavior: 'None' }, 'enforce', true],
  ['only informs', {}, 'inform', true],
  ['prunes what was created, and the object was there before', {}, 'enforce', false],
])('an heir that %s leaves the object for good', async (_, terms, remediationAction, isCreated) => {
  const { scene, map, enforce, uidOf, outlastDelay, released, clock } = await setUp();
  if (!isCreated) await scene.create(manifest(CONFIG_MAPS, 'data'));
  await enforce('ns.a', templates(wanting('a', [map('data')], { pruneObjectBehavior: 'DeleteAll' })));
  await enforce('ns.b', { remediationAction, ...templates(wanting('b', [map('data')], terms)) });
  const uid = await uidOf('data');
  await scene.delete(POLICIES, 'ns.a');
  await outlastDelay();
  await eventually(async () => {
    clock.skip(DELAY_MS);
    expect(await released()).toEqual([]);
  });
  await scene.delete(POLICIES, 'ns.b');
  await outlastDelay();
  expect(await uidOf('data')).toBe(uid);
});

test('an heir that is never evaluated again still takes the object over', async () => {
  const { scene, map, enforce, uidOf, outlastDelay, isPruned, records } = await setUp();
  await enforce('ns.a', templates(wanting('a', [map('data')])));
  await enforce(
    'ns.b',
    templates(wanting('b', [map('data')], { evaluationInterval: { compliant: 'never' } })),
  );
  const uid = await uidOf('data');
  await scene.delete(POLICIES, 'ns.a');
  await outlastDelay();
  expect(await uidOf('data')).toBe(uid);
  expect((await records()).find(({ replica }) => replica === 'ns.b').owned).toMatchObject([
    { uid, created: true },
  ]);
  await scene.delete(POLICIES, 'ns.b');
  await isPruned('data');
});

const unmet = [
  { apiVersion: POLICIES.apiVersion, kind: 'Policy', name: 'ns.absent', compliance: 'Compliant' },
];
test.each([
  ['waits for a dependency', (good) => ({ dependencies: unmet, ...templates(good) })],
  ['has an unknown field', (good) => templates({ ...good, spec: { ...good.spec, severty: 'low' } })],
  ['has a mistyped kind', (good) => templates({ ...good, kind: 'ConfigurationPolicies' })],
  ['is given twice', (good) => templates(good, good)],
  [
    'has a hub template error',
    (good) =>
      templates({ ...good, metadata: { name: 'b', annotations: { [ANNOTATIONS.templateError]: 'no key' } } }),
  ],
  [
    'fails in its raw text',
    ({ spec }) =>
      templates(
        definition(
          { 'object-templates-raw': `{{ fail "no" }}${JSON.stringify(spec['object-templates'])}` },
          'b',
        ),
      ),
  ],
])('a template that %s holds what it names, and nothing else', async (_, broken) => {
  const { scene, map, enforce, deliver, says, uidOf, isPruned, outlastDelay } = await setUp();
  await enforce('ns.a', templates(wanting('a', [map('data'), map('dropped')])));
  const uid = await uidOf('data');
  await deliver('ns.b', broken(wanting('b', [map('data')])));
  await says('ns.b', /^(Pending|NonCompliant)/);
  await scene.delete(POLICIES, 'ns.a');
  await isPruned('dropped');
  await outlastDelay();
  expect(await uidOf('data')).toBe(uid);
  await scene.delete(POLICIES, 'ns.b');
  await isPruned('data');
});

test('an entry with a mistyped kind holds the object of that name', async () => {
  const { scene, map, enforce, deliver, says, uidOf, isPruned, outlastDelay } = await setUp();
  await enforce('ns.old', templates(wanting('old', [map('data'), map('dropped')])));
  const uid = await uidOf('data');
  await deliver('ns.new', templates(wanting('new', [{ ...map('data'), kind: 'Configmap' }])));
  await says('ns.new', /couldn't find mapping/);
  await scene.delete(POLICIES, 'ns.old');
  await isPruned('dropped');
  await outlastDelay();
  expect(await uidOf('data')).toBe(uid);
});

const on = (kind, name) => [{ apiVersion: POLICIES.apiVersion, kind, name, compliance: 'Compliant' }];
const gated = (replica) => [{ replica, wants: [] }];
test.each([
  [
    'is renamed while a rollout holds the new name',
    gated('ns.renamed'),
    ({ scene }) => scene.delete(POLICIES, 'ns.base'),
  ],
  [
    'is renamed while a rollout holds its dependant',
    gated('ns.first'),
    ({ scene }) => scene.delete(POLICIES, 'ns.base'),
  ],
  [
    'gets a mistyped kind',
    [],
    ({ edit, map }) => edit('ns.base', templates(wanting('base', [{ ...map('base'), kind: 'Configmap' }]))),
  ],
])(
  'a dependency that %s holds its dependants back, and theirs, and prunes nothing',
  async (_, undelivered, disturb) => {
    const world = await setUp({ undelivered: async () => undelivered });
    const { map, enforce, says, uidOf, outlastDelay } = world;
    await enforce('ns.base', templates(wanting('base', [map('base')])));
    const dependants = {
      first: on('Policy', 'ns.base'),
      second: on('ConfigurationPolicy', 'base'),
      third: on('Policy', 'ns.first'),
    };
    for (const [name, dependencies] of Object.entries(dependants))
      await enforce(`ns.${name}`, { dependencies, ...templates(wanting(name, [map(name)])) });
    const uids = () => Promise.all(Object.keys(dependants).map((name) => uidOf(name)));
    const before = await uids();
    await disturb(world);
    for (const name of Object.keys(dependants)) await says(`ns.${name}`, /^Pending; Dependencies/);
    await outlastDelay();
    expect(await uids()).toEqual(before);
  },
);

test('a Namespace and a CRD stay for as long as another template wants something in or of them', async () => {
  const { scene, cluster, map, enforce, uidOf, outlastDelay, isPruned } = await setUp();
  const [space, group] = [`${cluster}-tenant`, `${cluster}.example.com`];
  const crdName = `widgets.${group}`;
  const schema = { openAPIV3Schema: { type: 'object' } };
  const versions = [{ name: 'v1', served: true, storage: true, schema }];
  const spec = { group, scope: 'Cluster', names: { kind: 'Widget', plural: 'widgets' }, versions };
  await enforce(
    'ns.base',
    templates(
      wanting('base', [
        { apiVersion: 'v1', kind: 'Namespace', metadata: { name: space } },
        { apiVersion: CRDS.apiVersion, kind: CRDS.kind, metadata: { name: crdName }, spec },
      ]),
    ),
  );
  const selecting = { namespaceSelector: { include: [`${space}*`] } };
  await enforce(
    'other.in',
    templates(wanting('in', [{ ...map('content'), metadata: { name: 'content' } }], selecting)),
  );
  await enforce(
    'other.of',
    templates(wanting('of', [{ apiVersion: `${group}/v1`, kind: 'Widget', metadata: { name: 'w' } }])),
  );
  const uids = async () => [await uidOf(space, NAMESPACES), await uidOf(crdName, CRDS)];
  const before = await uids();
  await scene.delete(POLICIES, 'ns.base');
  await outlastDelay();
  expect(await uids()).toEqual(before);
  await scene.delete(POLICIES, 'other.of');
  await isPruned(crdName, CRDS);
  expect(await uidOf(space, NAMESPACES)).toBe(before[0]);
  await scene.delete(POLICIES, 'other.in');
  await isPruned(space, NAMESPACES);
});

test("the namespace that holds the syncer's account and records is never pruned", async () => {
  const { scene, map, enforce, uidOf, outlastDelay } = await setUp();
  await enforce('ns.first', templates(wanting('first', [map('first')])));
  const own = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: MEMBER_NAMESPACE } };
  await enforce('ns.p', templates(wanting('p', [own], { pruneObjectBehavior: 'DeleteAll' })));
  await scene.delete(POLICIES, 'ns.p');
  await outlastDelay();
  expect(await uidOf(MEMBER_NAMESPACE, NAMESPACES)).toBeDefined();
});

test('a policy or a lookup that is absent for less than the delay leaves its objects untouched', async () => {
  const { scene, cluster, map, enforce, isReleased, released, outlastDelay, writesTo, isPruned } =
    await setUp();
  const entries = JSON.stringify([{ complianceType: 'musthave', objectDefinition: map('optional') }]);
  const raw = `{{ if (lookup "v1" "ConfigMap" "${cluster}" "switch") }}${entries}{{ end }}`;
  const plain = templates(wanting('plain', [map('plain')]));
  await scene.create(manifest(CONFIG_MAPS, 'switch'));
  await enforce(
    'ns.lookup',
    templates(wanting('lookup', [], { 'object-templates': undefined, 'object-templates-raw': raw })),
  );
  await enforce('ns.plain', plain);

  await scene.delete(CONFIG_MAPS, 'switch');
  await scene.delete(POLICIES, 'ns.plain');
  await Promise.all([isReleased('optional'), isReleased('plain')]);
  await scene.create(manifest(CONFIG_MAPS, 'switch'));
  await enforce('ns.plain', plain);
  await eventually(async () => expect(await released()).toEqual([]));
  await outlastDelay();
  expect([writesTo('optional'), writesTo('plain')]).toEqual([1, 1]);
  await scene.delete(CONFIG_MAPS, 'switch');
  await isPruned('optional');
});

test('a policy that is evaluated only once is not enforced again for a short absence', async () => {
  const { scene, map, enforce, isReleased, released } = await setUp();
  const spec = templates(
    wanting('once', [{ ...map('data'), data: { a: 'first' } }], {
      evaluationInterval: { compliant: 'never' },
    }),
  );
  await enforce('ns.p', spec);
  await scene.patch(CONFIG_MAPS, 'data', { data: { a: 'edited' } });
  await scene.delete(POLICIES, 'ns.p');
  await isReleased('data');
  await enforce('ns.p', spec);
  await eventually(async () => expect(await released()).toEqual([]));
  expect((await scene.get(CONFIG_MAPS, 'data')).data).toEqual({ a: 'edited' });
});

test('a restart neither cuts the delay short nor begins it again', async () => {
  const { scene, map, enforce, isReleased, restart, clock, lacks, uidOf } = await setUp();
  for (const name of ['early', 'late']) await enforce(`ns.${name}`, templates(wanting(name, [map(name)])));
  await scene.delete(POLICIES, 'ns.early');
  await isReleased('early');
  clock.skip(DELAY_MS / 2);
  await scene.delete(POLICIES, 'ns.late');
  await isReleased('late');
  await restart();
  await enforce('ns.started', templates(wanting('started', [map('started')])));
  clock.skip(DELAY_MS / 2);
  await lacks('early');
  expect(await uidOf('late')).toBeDefined();
  clock.skip(DELAY_MS / 2);
  await lacks('late');
});

test('an inventory that commit a9a7e53 wrote still says what its policy created', async () => {
  const world = await setUp({ cluster: 'east' });
  const { scene, deliver, says, restart, keeping, writesTo, isPruned, uidOf, outlastDelay } = world;
  const stored = readFileSync(new URL('../fixtures/inventory-version-1.json', import.meta.url), 'utf8');
  const { membership, owned } = JSON.parse(JSON.parse(stored).data['record.json']);
  await outlastDelay();
  await restart(async () => {
    await scene.create(manifest(CONFIG_MAPS, 'made', { data: { a: 'b' } }));
    const { metadata } = await server.client.get(NAMESPACES, { name: 'east' });
    const here = stored.replaceAll(membership, metadata.uid).replaceAll(owned[0].uid, await uidOf('made'));
    await server.client.create(CONFIG_MAPS, JSON.parse(here));
    await deliver('ns.p', templates(keeping('made')));
  });
  await says('ns.p', /found as specified/);
  await outlastDelay();
  expect([writesTo('made'), await uidOf('made')]).toEqual([0, expect.any(String)]);
  await scene.delete(POLICIES, 'ns.p');
  await isPruned('made');
});

test('switching pruning off calls off what is waiting', async () => {
  const { map, enforce, edit, isReleased, outlastDelay, uidOf } = await setUp();
  await enforce('ns.p', templates(wanting('p', [map('kept'), map('data')])));
  await edit('ns.p', templates(wanting('p', [map('kept')])));
  await isReleased('data');
  await edit('ns.p', templates(wanting('p', [map('kept')], { pruneObjectBehavior: 'None' })));
  await outlastDelay();
  expect(await uidOf('data')).toBeDefined();
});

test('a delete that the member refuses is a violation, and is tried again', async () => {
  const { map, enforce, edit, says, member, clock, history, isPruned } = await setUp();
  await enforce('ns.p', templates(wanting('p', [map('kept'), map('data')])));
  const lift = member.fail({ verb: 'delete', name: 'data' }, 500);
  await edit('ns.p', templates(wanting('p', [map('kept')])));
  await eventually(async () => {
    clock.skip(DELAY_MS);
    expect((await history('ns.p'))[0].message).toMatch(
      /Failed to delete objects: \/v1, Kind=ConfigMap "data"/,
    );
  });
  lift();
  await isPruned('data');
  await says('ns.p', /^Compliant/);
});

test('an object that was passed through goes to the renamed policy', async () => {
  const { scene, deliver, uidOf, outlastDelay, isPruned } = await setUp();
  await serveCertificatePolicies(server.client);
  const ownerIs = (replica) =>
    eventually(async () =>
      expect((await scene.get(CERTIFICATE_POLICIES, 'certs'))?.metadata.labels).toMatchObject({
        'policy.open-cluster-management.io/policy': replica,
      }),
    );
  await deliver('ns.old', templates(certificatePolicy({}, 'certs')));
  await ownerIs('ns.old');
  const uid = await uidOf('certs', CERTIFICATE_POLICIES);
  await deliver('ns.new', templates(certificatePolicy({ minimumDuration: '1h' }, 'certs')));
  await scene.delete(POLICIES, 'ns.old');
  await ownerIs('ns.new');
  await outlastDelay();
  expect(await uidOf('certs', CERTIFICATE_POLICIES)).toBe(uid);
  await scene.delete(POLICIES, 'ns.new');
  await isPruned('certs', CERTIFICATE_POLICIES);
});

test('what a restored hub has forgotten stays until a template wants it again', async () => {
  const { scene, map, enforce, edit, says, restart, uidOf, outlastDelay, isPruned } = await setUp();
  await enforce('ns.old', templates(wanting('old', [map('old')])));
  const { annotations } = (await scene.get(LEASES, LEASE)).metadata;
  await edit('ns.old', templates(wanting('old', [map('old'), map('added')])));
  await says('ns.old', /\[added\] found as specified/);
  await enforce('ns.new', templates(wanting('new', [map('new')])));
  const uids = async () => [await uidOf('added'), await uidOf('new')];
  const before = await uids();
  await restart(async () => {
    await scene.patch(LEASES, LEASE, { metadata: { annotations } });
    await edit('ns.old', templates(wanting('old', [map('old')])));
    await scene.delete(POLICIES, 'ns.new');
  });
  await outlastDelay();
  await restart();
  await outlastDelay();
  expect(await uids()).toEqual(before);

  await enforce('ns.new', templates(wanting('new', [map('new')])));
  for (const name of ['old', 'new']) {
    await scene.delete(POLICIES, `ns.${name}`);
    await isPruned(name);
  }
  expect(await uidOf('added')).toBe(before[0]);
});

test('after a restore, a template with a failing entry prunes only if it has seen all that it owns', async () => {
  const { scene, map, deliver, edit, says, restart, uidOf, outlastDelay, isPruned } = await setUp();
  const failing = (name, ...more) =>
    templates(wanting(name, [map('lost', 'no-such-namespace'), ...[name, ...more].map((one) => map(one))]));
  for (const name of ['same', 'grown']) {
    await deliver(`ns.${name}`, failing(name));
    await says(`ns.${name}`, /cannot be created.*found as specified/);
  }
  const { annotations } = (await scene.get(LEASES, LEASE)).metadata;
  await edit('ns.grown', failing('grown', 'added'));
  await says('ns.grown', /\[added\] found as specified/);
  await restart(async () => {
    await scene.patch(LEASES, LEASE, { metadata: { annotations } });
    await edit('ns.grown', failing('grown'));
  });
  await outlastDelay();
  for (const name of ['same', 'grown']) await scene.delete(POLICIES, `ns.${name}`);
  await isPruned('same');
  await outlastDelay();
  expect(await uidOf('added')).toBeDefined();
});
