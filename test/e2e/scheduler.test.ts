import { expect, it } from 'vitest';
import { CLUSTER_SETS, SCORES, SET_BINDINGS, SET_LABEL } from '../../src/api/cluster-resources.js';
import { conditionsOf } from '../../src/api/conditions.js';
import { objectAt, type JsonObject } from '../../src/api/json.js';
import { parseDecided } from '../../src/api/placement.js';
import { projectPath } from '../../src/api/project-path.js';
import {
  CLUSTER_GROUP,
  clusterScoped,
  MANAGED_CLUSTERS,
  PLACEMENT_DECISIONS,
  PLACEMENTS,
  type Resource,
} from '../../src/api/resources.js';
import { binding, managedCluster, manifest, policy, type Manifest } from '../support/objects.js';
import { isWrite } from '../support/proxy.js';
import { eventually, useWorld, type Scene } from '../support/world.js';

const world = useWorld({ operator: { standalone: { namespace: 'default' } } });

const bound = (name: string, clusterSet = name): Manifest =>
  manifest(SET_BINDINGS, name, { spec: { clusterSet } });
const inSet = (name: string | null): JsonObject => ({ metadata: { labels: { [SET_LABEL]: name } } });
const withCel = (expression: string): JsonObject => ({
  spec: { predicates: [{ requiredClusterSelector: { celSelector: { celExpressions: [expression] } } }] },
});

/** Two clusters in a set with the scene's name, and the Placement `p`. */
async function stage(spec: JsonObject = {}): Promise<Scene> {
  const scene = await world.scene(2);
  for (const name of scene.clusters) await scene.patch(MANAGED_CLUSTERS, name, inSet(scene.namespace), '');
  await scene.create(
    manifest(CLUSTER_SETS, scene.namespace),
    bound(scene.namespace),
    manifest(PLACEMENTS, 'p', { spec }),
  );
  return scene;
}

function hasPages({ namespace }: Scene, ...pages: (readonly string[])[]): Promise<void> {
  return eventually(async () => {
    const found = await world.client.list(PLACEMENT_DECISIONS, { namespace });
    expect(found.map((page) => parseDecided(page).clusters)).toEqual(pages);
  });
}

function hasCondition(
  resource: Resource,
  namespace: string,
  name: string,
  condition: JsonObject,
): Promise<void> {
  return eventually(async () =>
    expect(conditionsOf(await world.client.get(resource, { namespace, name }))).toContainEqual(
      expect.objectContaining(condition),
    ),
  );
}

it('places a policy, holds through a typing error, and clears up after the Placement', async () => {
  const scene = await stage({ decisionStrategy: { groupStrategy: { clustersPerDecisionGroup: 1 } } });
  const { namespace, a, b } = scene;
  await scene.create(policy('p'), binding('p', 'p', ['p']));
  await scene.placedOn('p', [a, b]);
  await hasPages(scene, [a], [b]);
  await hasCondition(SET_BINDINGS, namespace, namespace, { reason: 'ClusterSetBound' });
  await hasCondition(CLUSTER_SETS, '', namespace, { message: '2 ManagedClusters selected' });
  await hasCondition(PLACEMENTS, namespace, 'p', { reason: 'AllDecisionsScheduled' });

  const pageWrites = (): number =>
    world.proxy.seen({ plural: PLACEMENT_DECISIONS.plural }).filter(isWrite).length;
  const before = pageWrites();
  await scene.patch(PLACEMENTS, 'p', withCel('managedCluster.scroes("load")'));
  await hasCondition(PLACEMENTS, namespace, 'p', { reason: 'Misconfigured' });
  expect(pageWrites()).toBe(before);

  await scene.patch(PLACEMENTS, 'p', withCel('managedCluster.scores("load").exists(s, s.value > 0)'));
  await hasPages(scene, []);
  await scene.create({
    ...manifest(SCORES, 'load', {}, { namespace: b }),
    status: { scores: [{ name: 'idle', value: 1 }] },
  });
  await hasPages(scene, [b]);
  await scene.delete(PLACEMENTS, 'p');
  await hasPages(scene);
});

it('keeps a cluster whose score the watch has yet to show, and drops one that has none', async () => {
  const scene = await stage();
  await hasPages(scene, scene.clusters);
  const lift = world.proxy.holdWatches(SCORES);
  await scene.create({
    ...manifest(SCORES, 'load', {}, { namespace: scene.b }),
    status: { scores: [{ name: 'idle', value: 1 }] },
  });
  await scene.patch(PLACEMENTS, 'p', withCel('managedCluster.scores("load").all(s, s.value > 0)'));
  await hasPages(scene, [scene.b]).finally(lift);
});

it('stamps a taint, and evicts when its toleration runs out', async () => {
  const scene = await stage({ tolerations: [{ key: 'old', operator: 'Exists', tolerationSeconds: 2 }] });
  await hasPages(scene, scene.clusters);
  await scene.patch(
    MANAGED_CLUSTERS,
    scene.a,
    { spec: { taints: [{ key: 'old', effect: 'NoSelect' }] } },
    '',
  );
  await hasPages(scene, [scene.b]);
});

it('keeps a cluster that moves to a set whose binding the watch has yet to show', async () => {
  const scene = await stage();
  await hasPages(scene, scene.clusters);
  const lift = world.proxy.holdWatches(SET_BINDINGS);
  const written = (): number =>
    world.proxy.seen({ plural: PLACEMENT_DECISIONS.plural }).filter(isWrite).length;
  const before = written();
  await scene.create(manifest(CLUSTER_SETS, 'next'), bound('next'));
  await scene.patch(MANAGED_CLUSTERS, scene.a, inSet('next'), '');
  // Only a live read can have found the binding.
  await hasCondition(SET_BINDINGS, scene.namespace, 'next', { reason: 'ClusterSetBound' });
  await scene.patch(PLACEMENTS, 'p', { spec: { numberOfClusters: 2 } });
  await hasCondition(PLACEMENTS, scene.namespace, 'p', {
    reason: 'AllDecisionsScheduled',
    observedGeneration: 2,
  });
  expect(written()).toBe(before);
  lift();
  await scene.delete(SET_BINDINGS, 'next');
  await hasPages(scene, [scene.b]);
});

it('keeps the sets global and default, and defaults the set label', async () => {
  const scene = await world.scene(1);
  await hasCondition(CLUSTER_SETS, '', 'default', { reason: 'ClustersSelected' });
  await hasCondition(CLUSTER_SETS, '', 'global', { reason: 'ClustersSelected' });
  await scene.delete(CLUSTER_SETS, 'default', '');
  await scene.patch(
    CLUSTER_SETS,
    'global',
    { spec: { clusterSelector: { labelSelector: { matchLabels: { a: 'b' } } } } },
    '',
  );
  await eventually(async () => {
    expect(await scene.get(MANAGED_CLUSTERS, scene.a, '')).toMatchObject(inSet('default'));
    expect(await scene.get(CLUSTER_SETS, 'default', '')).toBeDefined();
    expect(
      objectAt(await scene.get(CLUSTER_SETS, 'global', ''), 'spec', 'clusterSelector', 'labelSelector'),
    ).toEqual({});
  });
});

it('lets a tenant bind and join its own sets only', async () => {
  const { hub } = world;
  const scene = await world.scene(1);
  const rbac = 'rbac.authorization.k8s.io';
  const apiGroups = [CLUSTER_GROUP];
  await scene.create(
    manifest(clusterScoped(`${rbac}/v1`, 'ClusterRole', 'clusterroles'), 'tenant', {
      rules: [
        { apiGroups, resources: [MANAGED_CLUSTERS.plural, SET_BINDINGS.plural], verbs: ['*'] },
        {
          apiGroups,
          resources: ['managedclustersets/bind', 'managedclustersets/join'],
          resourceNames: ['mine', 'ours'],
          verbs: ['create'],
        },
      ],
    }),
    manifest(clusterScoped(`${rbac}/v1`, 'ClusterRoleBinding', 'clusterrolebindings'), 'tenant', {
      roleRef: { apiGroup: rbac, kind: 'ClusterRole', name: 'tenant' },
      subjects: [{ apiGroup: rbac, kind: 'User', name: 'tenant' }],
    }),
  );
  await hub.kubectl(['create', '-f', projectPath('config/standalone/tenancy.yaml')]);
  const asTenant = (...args: string[]): Promise<unknown> =>
    hub.kubectl([...args, '--as=tenant', '-n', scene.namespace]);
  const create = (
    { resource: { apiVersion, kind }, metadata, body }: Manifest,
    ...flags: string[]
  ): Promise<unknown> =>
    asTenant(
      'create',
      '--validate=false',
      '-f',
      hub.folder.write('object.json', JSON.stringify({ apiVersion, kind, metadata, ...body })),
      ...flags,
    );
  const label = (name: string, change: string): Promise<unknown> =>
    asTenant('label', '--overwrite', 'managedcluster', name, change);

  await eventually(() =>
    expect(create(bound('global'), '--dry-run=server')).rejects.toThrow('binding the set global'),
  );
  await eventually(() =>
    expect(create(managedCluster('own'), '--dry-run=server')).rejects.toThrow('joining the set default'),
  );
  await expect(create(bound('global', 'mine'))).rejects.toThrow('must have the same name');
  await create(bound('mine'));
  await create(managedCluster('own', { [SET_LABEL]: 'mine' }));
  await label('own', `${SET_LABEL}=ours`);
  await expect(label('own', `${SET_LABEL}-`)).rejects.toThrow('joining the set default');
  await expect(label(scene.a, `${SET_LABEL}=mine`)).rejects.toThrow('leaving the set default');
  await label(scene.a, 'env=dev');
});
