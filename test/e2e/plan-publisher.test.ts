import { afterAll, beforeAll, expect, test } from 'vitest';
import { CONFIG_MAPS, POLICIES, POLICY_PLANS } from '../../src/api/resources.js';
import type { Hub } from '../../src/sandbox/hub.js';
import { RELIST_MS } from '../../src/standalone/syncer/plans/publisher.js';
import { eventually } from '../support/eventually.js';
import { definition, manifest, templates } from '../support/objects.js';
import { isWrite } from '../support/proxy.js';
import { borrowHub } from '../support/shared-servers.js';
import { startSyncer } from '../support/syncer.js';

let server: Hub;
beforeAll(async () => void (server = await borrowHub()));
afterAll(() => server.stop());

async function setUp() {
  const started = await startSyncer(server);
  const { scene, cluster, deliver } = started;
  const entry = (kind: string, name: string, content: object, more = {}) => ({
    complianceType: 'musthave',
    recordDiff: 'InStatus',
    objectDefinition: { apiVersion: 'v1', kind, metadata: { namespace: cluster, name }, ...content },
    ...more,
  });
  const changes = async (name: string) =>
    (await scene.statusOf(POLICY_PLANS, name))?.templates.flatMap((one) => one.changes);
  return {
    ...started,
    entry,
    changes,
    inform: (name: string, entries: object[], spec = {}) =>
      deliver(name, {
        remediationAction: 'inform',
        ...templates(definition({ 'object-templates': entries, ...spec }, name)),
      }),
    planned: (name: string, expected: unknown) =>
      eventually(async () => expect(await changes(name)).toMatchObject(expected)),
    gone: (name: string) => eventually(async () => expect(await changes(name)).toBeUndefined()),
  };
}

const configMap = (name: string, data: object) => manifest(CONFIG_MAPS, name, { data });

test('a plan is written only when it changes, also across a restart, and goes with the violation', async () => {
  const { scene, entry, inform, planned, gone, restart, member, hub, syncer } = await setUp();
  const writes = () => hub.seen({ plural: 'policyplans' }).filter(isWrite).length;
  await scene.create(configMap('a', { other: '1', size: 'small' }));
  await inform('ns.p', [entry('ConfigMap', 'a', { data: { size: 'large' } })]);
  await planned('ns.p', [
    {
      action: 'update',
      fields: ['data.size'],
      diff: expect.stringMatching(/^- +size: small\n\+ +size: large$/m),
    },
  ]);

  const evaluatedAgain = async (cause: () => Promise<unknown>) => {
    const dryRuns = () => member.seen({ verb: 'update', name: 'a' }).length;
    const before = dryRuns();
    await cause();
    await eventually(() => expect(dryRuns()).toBeGreaterThan(before));
  };
  await evaluatedAgain(() => scene.patch(CONFIG_MAPS, 'a', { data: { other: '2' } }));
  await evaluatedAgain(restart);
  await evaluatedAgain(() => scene.patch(CONFIG_MAPS, 'a', { data: { other: '3' } }));
  await scene.patch(CONFIG_MAPS, 'a', { data: { size: 'tiny' } });
  await planned('ns.p', [{ diff: expect.stringContaining('tiny') }]);
  expect(writes()).toBe(2);

  await scene.patch(CONFIG_MAPS, 'a', { data: { size: 'large' } });
  await gone('ns.p');
  await scene.delete(CONFIG_MAPS, 'a');
  await planned('ns.p', [{ action: 'create' }]);
  await restart(() => scene.delete(POLICIES, 'ns.p'));
  await gone('ns.p');
  await eventually(() => expect(syncer().footprint).toBe(0));
});

test('a verdict that stands for its interval keeps its plan, and a deleted plan comes back', async () => {
  const { scene, entry, inform, planned, restart, clock, history } = await setUp();
  await inform('ns.p', [entry('ConfigMap', 'a', {})], { evaluationInterval: { noncompliant: 'never' } });
  await inform('ns.q', [entry('ConfigMap', 'b', {})]);
  await Promise.all(['ns.p', 'ns.q'].map((name) => planned(name, [{ action: 'create' }])));
  await scene.delete(POLICY_PLANS, 'ns.q');
  clock.skip(RELIST_MS);
  await planned('ns.q', [{ action: 'create' }]);

  await restart();

  await scene.patch(POLICIES, 'ns.p', { spec: { copyPolicyMetadata: false } });
  await eventually(async () =>
    expect(await scene.statusOf(POLICY_PLANS, 'ns.p')).toMatchObject({
      observedGeneration: 2,
      templates: [{ changes: [{ action: 'create' }] }],
    }),
  );
  expect(await history('ns.p')).toHaveLength(1);
});

test.each([
  ['has no CRD for', 'list', 404],
  ['denies', 'create', 403],
  ['has a broken webhook over', 'create', 500],
])('a hub that %s plans still gets verdicts, and plans once it is mended', async (_, verb, code) => {
  const { entry, inform, planned, says, hub, clock, changes } = await setUp();
  const lift = hub.fail({ verb, plural: 'policyplans' }, code);
  await inform('ns.p', [entry('ConfigMap', 'a', {})]);
  await says('ns.p', /^NonCompliant/);
  await eventually(() => expect(hub.seen({ verb, plural: 'policyplans' })).not.toEqual([]));
  expect(await changes('ns.p')).toBeUndefined();
  lift();
  await eventually(async () => {
    clock.skip(RELIST_MS);
    expect(await changes('ns.p')).toBeDefined();
  });
  await planned('ns.p', [{ action: 'create' }]);
});

test('no secret is in a plan, whatever recordDiff says', async () => {
  const { scene, cluster, entry, inform, planned, changes } = await setUp();
  const [typed, onMember] = ['typed-hunter2\nsecond-hunter2-line', 'member-hunter2'];
  await server.kubectl([
    'create',
    'secret',
    'generic',
    'source',
    '-n',
    cluster,
    `--from-literal=key=${onMember}`,
  ]);
  await scene.create(configMap('present', { key: 'live-hunter2' }));
  const lookedUp = `{{ fromSecret "${cluster}" "source" "key" | base64dec }}`;
  await inform('ns.p', [
    entry('Secret', 'missing', { stringData: { key: typed } }),
    entry('Secret', 'source', { stringData: { key: typed } }),
    entry('ConfigMap', 'copy', { data: { key: typed } }),
    entry('ConfigMap', 'looked-up', { data: { key: lookedUp } }),
    entry('ConfigMap', lookedUp, {}),
    entry('ConfigMap', 'present', { data: { key: 'new' } }, { recordDiff: undefined }),
  ]);
  await planned(
    'ns.p',
    ['create', 'update', 'create', 'create', 'create', 'update'].map((action) => ({ action })),
  );
  const text = JSON.stringify(await changes('ns.p'));
  for (const secret of ['hunter2', btoa(typed), btoa(onMember)]) expect(text).not.toContain(secret);
  expect((await changes('ns.p')).at(-1)).toMatchObject({
    fields: ['data.key'],
    note: expect.stringContaining('recordDiff'),
  });
});

test("a diff shows neither the object's other values, nor a secret that another entry has read", async () => {
  const { scene, cluster, entry, inform, planned, changes } = await setUp();
  await server.kubectl([
    'create',
    'secret',
    'generic',
    'source',
    '-n',
    cluster,
    '--from-literal=key=read-hunter2',
  ]);
  await scene.create(
    configMap('a', { foreign: 'other-hunter2', lines: 'one-hunter2\ntwo-hunter2', old: 'read-hunter2' }),
  );
  await inform('ns.p', [
    entry('ConfigMap', 'a', { data: { old: 'new' } }),
    entry('ConfigMap', 'b', { data: { key: `{{ fromSecret "${cluster}" "source" "key" | base64dec }}` } }),
  ]);
  await planned('ns.p', [
    { diff: expect.stringMatching(/^ +foreign: \.\.\.$[^]*^\+ +old: new$/m) },
    { action: 'create' },
  ]);
  expect(JSON.stringify(await changes('ns.p'))).not.toContain('hunter2');
});

test('an object whose dry run fails is unknown', async () => {
  const { scene, entry, inform, planned, member } = await setUp();
  await scene.create(configMap('a', { size: 'small' }));
  member.fail({ verb: 'update', name: 'a' }, 500, 'failed calling webhook');
  await inform('ns.p', [entry('ConfigMap', 'a', { data: { size: 'large' } })]);
  await planned('ns.p', [{ action: 'unknown', note: expect.stringContaining('failed calling webhook') }]);
});
