import { expect, test } from 'vitest';
import { CLUSTER_SETS, SET_BINDINGS } from '../../src/api/cluster-resources.js';
import { valueAt, type JsonObject } from '../../src/api/json.js';
import { projectPath } from '../../src/api/project-path.js';
import { MANAGED_CLUSTERS, PLACEMENTS, POLICIES, SYNC_TARGETS } from '../../src/api/resources.js';
import type { Group } from '../../src/inspect/preview/groups.js';
import { Random } from '../chaos/random.js';
import { applying, CLIENT_SIDE, FLUX, serverSide } from '../support/applying.js';
import * as make from '../support/objects.js';
import { isWrite } from '../support/proxy.js';
import { holding, MANUAL, rollout, RolloutDriver } from '../support/rollout.js';
import { eventually, useWorld, type Scene } from '../support/world.js';
import { command, textOf } from '../unit/inspect/preview/command.js';
import { changedLines } from '../unit/inspect/preview/hub.js';

const world = useWorld({ operator: { standalone: { namespace: 'default' } } });

const { fileOf, send } = applying(world);

async function diff({ namespace }: Pick<Scene, 'namespace'>, ...args: string[]) {
  const { status, out, err } = await command(
    'diff',
    '-o',
    'json',
    '--kubeconfig',
    world.hub.kubeconfigPath,
    '-n',
    namespace,
    ...args,
  );
  expect(err).not.toContain('error:');
  const groups: Group[] = JSON.parse(out).groups;
  return { status, err, groups };
}

/** A scene whose clusters each have their name as the label `at`, in a set that is bound to its namespace. */
async function stage(clusterCount: number): Promise<Scene> {
  const scene = await world.scene(clusterCount);
  const { namespace } = scene;
  for (const at of scene.clusters)
    await scene.patch(MANAGED_CLUSTERS, at, { metadata: { labels: { at, scene: namespace } } }, '');
  await scene.create(
    setOf(namespace, namespace),
    make.manifest(SET_BINDINGS, namespace, { spec: { clusterSet: namespace } }),
  );
  return scene;
}

const setOf = (name: string, scene: string) =>
  make.manifest(CLUSTER_SETS, name, {
    spec: { clusterSelector: { selectorType: 'LabelSelector', labelSelector: { matchLabels: { scene } } } },
  });

test("a SyncTarget's cells and its drain are seen", async () => {
  const scene = await world.scene(0);
  const name = `${scene.namespace}-joined`;
  const tolerations = [{ operator: 'Exists', effect: 'NoSelectIfNew' }];
  const predicates = [{ requiredClusterSelector: { labelSelector: { matchLabels: { site: name } } } }];
  await scene.create(
    make.manifest(SET_BINDINGS, 'global', { spec: { clusterSet: 'global' } }),
    make.manifest(PLACEMENTS, 'site', { spec: { predicates, tolerations } }),
    make.policy('p'),
    make.binding('p', 'site', ['p']),
  );
  const replica = () => scene.get(POLICIES, scene.replicaName('p'), name);
  const steps: [JsonObject, string][] = [
    [{ cells: { site: name } }, 'gain'],
    [{ cells: { site: 'other' } }, 'lose'],
    [{ cells: { site: name } }, 'gain'],
    [{ cells: { site: name }, evictAfter: '2001-01-01T00:00:00Z' }, 'lose'],
  ];
  for (const [spec, action] of steps) {
    const target = {
      apiVersion: SYNC_TARGETS.apiVersion,
      kind: SYNC_TARGETS.kind,
      metadata: { name },
      spec: { mode: 'Agent', ...spec },
    };
    const file = world.hub.folder.write('target.json', JSON.stringify(target));
    const own = async () =>
      (await diff(scene, '-f', file)).groups.filter(({ policy }) => policy === `${scene.namespace}/p`);
    await eventually(async () => expect(await own()).toMatchObject([{ action, clusters: [name] }]));
    await world.hub.kubectl(['apply', '-f', file]);
    await eventually(async () => expect((await replica()) ? 'gain' : 'lose').toBe(action));
    expect(await own()).toEqual([]);
  }
});

const target = (kind: string, name: string): JsonObject => ({ targetRef: { kind, name } });

test.each([
  ['a rollout is pointed at another policy', target('Policy', 'p'), target('Policy', 'typo')],
  ['a rollout is pointed at another set', target('PolicySet', 's'), target('PolicySet', 'typo')],
  ['a policy that stays placed leaves the set', target('PolicySet', 's'), undefined],
])('a held change is seen to go out when %s', async (_, before, after) => {
  const scene = await stage(2);
  const [p, { a, b }] = [new RolloutDriver(scene), scene];
  const waves = [{ name: 'all', clusterSelector: {}, ...MANUAL }];
  await scene.create(
    make.manifest(PLACEMENTS, 'p', { spec: { tolerations: [{ operator: 'Exists' }] } }),
    make.binding('p', 'p', ['p']),
    make.policy('p', holding('v1')),
  );
  await p.succeeds('v1', a, b);
  await scene.create(make.policySet('s', ['p']), rollout('p', { ...before, waves }));
  await p.shows({ phase: 'Complete', policies: ['p'] });
  await p.edit('v2');
  await p.shows({ phase: 'AwaitingApproval' });

  const file = fileOf(after ? rollout('p', { ...after, waves }) : make.policySet('s', ['other']));
  const own = (await diff(scene, '-f', file)).groups.filter(
    ({ policy }) => policy === `${scene.namespace}/p`,
  );
  expect(own).toMatchObject([{ action: 'change', clusters: [a, b] }]);
  expect(own[0]?.rollout).toBeUndefined();
  await send(scene, CLIENT_SIDE, file);
  await p.reaches('v2', a, b);
});

test('fields that leave a server-side applied policy and its Placement are seen', async () => {
  const scene = await stage(2);
  const [before, after] = [
    projectPath('test/fixtures/diff-ssa/before.yaml'),
    projectPath('test/fixtures/diff-ssa/after.yaml'),
  ];
  const home = { namespace: 'policies' };
  await scene.patch(MANAGED_CLUSTERS, scene.a, { metadata: { labels: { environment: 'staging' } } }, '');
  await scene.create(
    make.namespace('policies'),
    make.manifest(SET_BINDINGS, 'global', { spec: { clusterSet: 'global' } }, home),
  );
  await send(home, serverSide(FLUX), before);
  await eventually(async () => expect(await scene.get(POLICIES, 'policies.ssa', scene.a)).toBeDefined());
  expect((await diff(home, '-f', before)).err).toMatch(
    /compared 3 objects in the files with the hub.*: nothing differs/,
  );

  for (const args of [[], ['--base', before]]) {
    const { status, groups, err } = await diff(home, '-f', after, ...args);
    expect(groups).toMatchObject([
      { action: 'gain', clusters: expect.arrayContaining([scene.b]) },
      { action: 'change', clusters: [scene.a] },
    ]);
    expect([status, changedLines(groups[1]!)]).toEqual([1, ['-remediationAction: inform']]);
    expect(err).not.toContain('not certain');
  }
  const deleted = await diff(home, '--base', before, '-f', fileOf());
  expect(deleted.groups).toMatchObject([{ policy: 'policies/ssa', action: 'lose', clusters: [scene.a] }]);
  // The hub has the base already, and so a tree that adds the same objects still differs from an empty one.
  expect((await diff(home, '--base', fileOf(), '-f', before)).groups).toMatchObject([
    { action: 'gain', clusters: [scene.a] },
  ]);
});

test('where no record tells who applies an object, the removal is shown with the reason', async () => {
  const scene = await stage(1);
  const root = (spec: JsonObject) => make.policy('p', spec);
  await scene.create(make.manifest(PLACEMENTS, 'p', { spec: {} }), make.binding('p', 'p', ['p']));
  await send(scene, ['create', '--field-manager=helm'], fileOf(root({})));
  await scene.placedOn('p', scene.clusters);
  expect(await diff(scene, '-f', fileOf(root({})))).toMatchObject({
    status: 0,
    err: expect.not.stringContaining('not certain'),
  });

  const file = fileOf(root({ remediationAction: undefined }));
  const unsure = await diff(scene, '-f', file);
  expect(unsure.groups.map(changedLines)).toEqual([['-remediationAction: inform']]);
  expect(unsure.err).toMatch(/taken to lose spec.remediationAction.*helm wrote it.*--field-manager/);
  const sure = await diff(scene, '-f', file, '--field-manager', 'helm');
  expect(sure).toMatchObject({ groups: unsure.groups, err: expect.not.stringContaining('not certain') });
  expect((await diff(scene, '-f', file, '--field-manager', 'hlem')).err).toContain(
    'hlem is not among its managers (helm)',
  );
});

/** Files in which each optional field is there or not, and so is each cluster's key in the ConfigMap. */
function draw(random: Random, scene: Scene): make.Manifest[] {
  const maybe = <T>(value: T): T | undefined => (random.chance(0.5) ? value : undefined);
  const words = (keys: readonly string[]) =>
    Object.fromEntries(random.some(keys).map((key) => [key, random.pick(['x', 'y'])]));
  const values = random.some(scene.clusters, 0.7);
  const labelSelector = { matchExpressions: [{ key: 'at', operator: 'In', values: [...values, 'none'] }] };
  const spec = {
    unset: maybe(null),
    value: '{{hub index (lookup "v1" "ConfigMap" "" "c").data .ManagedClusterName | default "none" hub}}',
  };
  const policy = (name: string) =>
    make.policy(
      name,
      {
        remediationAction: maybe('inform'),
        copyPolicyMetadata: maybe(false),
        ...make.templates(make.definition(spec, name)),
      },
      { labels: maybe(words(['l'])), annotations: maybe(words(['n'])) },
    );
  return [
    make.configMap('c', { always: 'x', ...words(scene.clusters) }),
    make.manifest(PLACEMENTS, 'p', {
      spec: {
        clusterSets: [scene.namespace],
        predicates: maybe([{ requiredClusterSelector: { labelSelector } }]),
      },
    }),
    make.binding('p', 'p', ['p', 'q'], maybe(make.ENFORCING)),
    policy('p'),
    policy('q'),
  ];
}

const SEED = process.env.DIFF_SEED ?? '1';
const ROUNDS = Number(process.env.DIFF_ROUNDS ?? 2);

/** Waits until the policy `p` is where its Placement says, as the hub now has that. */
async function scheduled(scene: Scene): Promise<void> {
  const predicates = valueAt(await scene.get(PLACEMENTS, 'p'), 'spec', 'predicates');
  const chosen = scene.clusters.filter((name) => !predicates || JSON.stringify(predicates).includes(name));
  await scene.placedOn('p', chosen);
}

test.each([
  ['client-side', CLIENT_SIDE],
  ['server-side', serverSide('argocd-controller')],
])(
  `diff predicts the operator's writes under %s apply, with seed ${SEED}`,
  async (name, how) => {
    const [scene, random] = [await stage(3), new Random(`${SEED}/${name}`)];
    const verbs: Record<string, string> = { gain: 'create', change: 'update', lose: 'delete' };
    const writesOf = ({ groups }: { groups: Group[] }) =>
      groups
        .flatMap(({ action, policy, clusters }) =>
          clusters.map((at) => `${verbs[action]} ${at}/${policy.replace('/', '.')}`),
        )
        .sort();
    const first = draw(random, scene);
    await send(scene, how, fileOf(...first));
    await scheduled(scene);
    await eventually(async () =>
      expect(await diff(scene, '-f', fileOf(...first))).toMatchObject({ status: 0 }),
    );
    const seen: string[] = [];
    // One object is applied at a time, or the operator would also write what lies between one and the next.
    for (let round = 0; round < ROUNDS; round++) {
      for (const manifest of draw(random, scene)) {
        const [file, step] = [fileOf(manifest), `round ${round}: ${textOf([manifest])}`];
        const predicted = writesOf(await diff(scene, '-f', file));
        const start = world.proxy.requests.length;
        const written = () =>
          world.proxy.requests
            .slice(start)
            .filter(
              (one) => isWrite(one) && one.plural === 'policies' && scene.clusters.includes(one.namespace),
            )
            .map(({ verb, namespace, name: replica }) => `${verb} ${namespace}/${replica}`)
            .sort();
        await send(scene, how, file);
        await scheduled(scene);
        await eventually(async () =>
          expect(await diff(scene, '-f', file), step).toMatchObject({ status: 0 }),
        );
        expect(written(), step).toEqual(predicted);
        seen.push(...predicted);
      }
    }
    expect(seen.filter((write) => write.startsWith('update'))).not.toEqual([]);

    // Once a later policy has arrived, no write is still to come. The scheduler must be the one to place it.
    const versions = await world.versions(scene.clusters);
    const later = await stage(1);
    await later.create(
      make.manifest(PLACEMENTS, 'later', { spec: {} }),
      make.policy('later'),
      make.binding('later', 'later', ['later']),
    );
    await later.replica('later', later.a);
    expect(await world.versions(scene.clusters)).toEqual(versions);
  },
  60_000 + ROUNDS * 15_000,
);
