import { beforeAll, expect, test } from 'vitest';
import { clusterScoped, POLICY_OVERRIDES } from '../../src/api/resources.js';
import { CLUSTER_ROLE_BINDINGS, RBAC_GROUP } from '../../src/api/sync-target-names.js';
import type { FleetStatus } from '../../src/inspect/explain/fleet-status.js';
import { formatKubeconfig } from '../../src/sandbox/kubeconfig.js';
import { requestToken } from '../../src/token/stored-token.js';
import { manifest, policy, serviceAccount } from '../support/objects.js';
import { HubProxy } from '../support/proxy.js';
import { holding, labelByName, override, replacing } from '../support/rollout.js';
import { useWorld, type Scene } from '../support/world.js';
import { command } from '../unit/inspect/preview/command.js';

const CLUSTER_ROLES = clusterScoped(`${RBAC_GROUP}/v1`, 'ClusterRole', 'clusterroles');
const [PAST, SOON, LATER] = ['2020-01-01T00:00:00Z', '2098-03-01T00:00:00Z', '2099-01-01T00:00:00Z'];
const world = useWorld();
let proxy: HubProxy;
let scene: Scene;

async function status(flags: readonly string[], token = world.hub.token): Promise<string> {
  const parts = { server: proxy.url, ca: '', name: 'reader', user: { token } };
  const kubeconfig = world.hub.folder.write('reader', formatKubeconfig(parts));
  const { out, ...rest } = await command('status', '--kubeconfig', kubeconfig, ...flags);
  expect(rest).toEqual({ status: 0, err: '' });
  return out;
}

const rowsIn = (json: string) => (JSON.parse(json) as FleetStatus).policies;

beforeAll(async () => {
  proxy = await HubProxy.start(world.hub);
  scene = await world.scene(5);
  const { a, b, c } = scene;
  const [d = '', unplaced = ''] = scene.clusters.slice(3);
  await labelByName(scene);
  await scene.create(
    override('later', [a, b], { exempt: true, expiresAt: LATER }),
    override('waiver', [a], { exempt: true, expiresAt: SOON }),
    override('lapsed', [d], { exempt: true, expiresAt: PAST }),
    override('elsewhere', [unplaced], { exempt: true, expiresAt: '2097-01-01T00:00:00Z' }),
    override('lenient', [b, c], { ...replacing('patched'), expiresAt: '2096-01-01T00:00:00Z' }),
    override('lapsed-patch', [d], { ...replacing('old'), expiresAt: PAST }),
  );
  await scene.place(policy('p', holding('v1')), [a, b, c, d]);
  await scene.place(policy('q'), [a]);
  await Promise.all([
    scene.report('p', c, 'Compliant'),
    scene.report('p', d, 'Compliant'),
    scene.placedOn('q', [a]),
  ]);
  return () => proxy.stop();
});

test('status counts each placed cluster once, by the overrides that are in force', async () => {
  const [p, q] = rowsIn(await status(['-n', scene.namespace, '-o', 'json']));
  expect(p).toMatchObject({
    compliant: 2,
    deliveryFailures: 0,
    exempt: 2,
    patched: 1,
    nextExemptionExpiry: { override: 'waiver', at: SOON },
  });
  expect(q).toMatchObject({ exempt: 0, patched: 0 });
  expect(q).not.toHaveProperty('nextExemptionExpiry');

  const text = await status(['-n', scene.namespace]);
  expect(text).toMatch(/EXEMPT +PATCHED\n\S+\/p +2 +0 +0 +0 +0 +2 +1\n\S+\/q .* 0 +0\n/);
  expect(text).toContain(`The next exemption from ${scene.namespace}/p expires at ${SOON}: waiver.`);
});

test('a namespace without overrides costs one list of them, and has no columns for them', async () => {
  const plain = await world.scene(1);
  await plain.place(policy('p'));
  await plain.place(policy('q'));
  const lists = () => proxy.seen({ plural: POLICY_OVERRIDES.plural }).length;
  const before = lists();
  expect(await status(['-n', plain.namespace])).toMatch(/DELIVERY FAILURES\n\S+\/p /);
  expect(lists() - before).toBe(1);
});

test('a caller who may not list overrides is told so, and gets no zeros', async () => {
  const account = { namespace: scene.namespace, name: 'reader' };
  const apiGroups = [
    '',
    ...['policy', 'cluster', 'apps'].map((name) => `${name}.open-cluster-management.io`),
  ];
  await scene.create(
    serviceAccount(account.name),
    manifest(CLUSTER_ROLES, 'reader', { rules: [{ apiGroups, resources: ['*'], verbs: ['get', 'list'] }] }),
    manifest(CLUSTER_ROLE_BINDINGS, 'reader', {
      roleRef: { apiGroup: RBAC_GROUP, kind: 'ClusterRole', name: 'reader' },
      subjects: [{ kind: 'ServiceAccount', ...account }],
    }),
  );
  const token = await requestToken(world.client, { account });
  const text = await status(['-n', scene.namespace], token);
  expect(text).toMatch(/\/p .* \? +\?\n/);
  expect(text).toContain('You may not list all PolicyOverrides');
  expect(text).toContain('Such a cluster may count as a delivery failure');
  const [p] = rowsIn(await status(['-n', scene.namespace, '-o', 'json'], token));
  expect(p).toMatchObject({ deliveryFailures: 3 });
  expect(p).not.toHaveProperty('exempt');
  expect(p).not.toHaveProperty('patched');
});
