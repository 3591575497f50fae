import { expect, it } from 'vitest';
import { clusterScoped, CONFIG_MAPS, POLICY_ROLLOUTS, SECRETS } from '../../src/api/resources.js';
import { CLUSTER_ROLE_BINDINGS, RBAC_GROUP } from '../../src/api/sync-target-names.js';
import { requestToken } from '../../src/token/stored-token.js';
import { useBrowser } from '../support/dashboard-page.js';
import { DASHBOARD, panelUrl, paste, sectionOf } from '../support/dashboard-panel.js';
import { manifest, policy, secret, serviceAccount } from '../support/objects.js';
import { canaryThenProd, govern, holding, stageIn } from '../support/rollout.js';
import { current, maintenanceWindow } from '../support/windows.js';
import { eventually, useWorld, type Scene } from '../support/world.js';

const CLUSTER_ROLES = clusterScoped(`${RBAC_GROUP}/v1`, 'ClusterRole', 'clusterroles');
const visit = useBrowser();
const world = useWorld({ hub: {}, operator: { dashboard: DASHBOARD } });

async function viewer(s: Scene, name: string, verbs: string[], resources: string[]): Promise<string> {
  await s.create(
    serviceAccount(name),
    manifest(CLUSTER_ROLES, name, { rules: [{ apiGroups: ['*'], verbs, resources }] }),
    manifest(CLUSTER_ROLE_BINDINGS, name, {
      roleRef: { apiGroup: RBAC_GROUP, kind: 'ClusterRole', name },
      subjects: [{ kind: 'ServiceAccount', namespace: s.namespace, name }],
    }),
  );
  return requestToken(world.client, { account: { namespace: s.namespace, name } });
}

it('marks a cluster that a window keeps on an old password, for a viewer who may not read it', async () => {
  const { scene: s } = await stageIn(world);
  const token = await viewer(
    s,
    'no-secrets',
    ['get', 'list'],
    [
      'managedclusters',
      'policies',
      'placementbindings',
      'policysets',
      'placements',
      'placementdecisions',
      'placementrules',
      'policyoverrides',
      'policyrollouts',
      'maintenancewindows',
      'namespaces',
    ],
  );
  await s.create(secret('db', { password: 'old-password' }));
  await s.place(policy('q', holding('{{hub fromSecret "" "db" "password" hub}}')), [s.a]);
  await s.report('q', s.a, 'Compliant');
  await s.create(maintenanceWindow('freeze', [s.a], { action: 'Deny', ...current() }));
  const page = await visit(panelUrl(world, `${s.namespace}/q`, s.a, token));
  await page.locator('.outcome', { hasText: 'cannot tell whether the replica is current' }).waitFor();

  await s.patch(SECRETS, 'db', { stringData: { password: 'new-password' } });
  await page.locator('.outcome .badge', { hasText: 'Compliant, held' }).waitFor({ timeout: 8000 });
  expect(await sectionOf(page, 'Why').innerText()).toContain('A change is held');
  expect(await page.content()).not.toMatch(/(old|new)-password/);

  await s.patch(SECRETS, 'db', { stringData: { password: 'old-password' } });
  await page.locator('.outcome .badge', { hasText: /Compliant$/ }).waitFor();
});

it('says which failure halted a rollout, and tells held from rolled back after the undo', async () => {
  const { scene: s, p, a, b } = await stageIn(world);
  const token = await viewer(s, 'few', ['get'], ['managedclusters', 'policies', POLICY_ROLLOUTS.plural]);
  await s.create(manifest(CONFIG_MAPS, 'source', { data: { value: 'v2' } }));
  await govern(p, { waves: canaryThenProd(s).waves.map((wave) => ({ ...wave, approval: undefined })) });
  await p.edit('{{hub fromConfigMap "" "source" "value" hub}}');
  await p.succeeds('v2', a);
  await p.succeeds('v2', b);
  await p.shows({ phase: 'Complete' });
  await p.configure({ progressDeadline: '1s' });
  await s.patch(CONFIG_MAPS, 'source', { data: { value: 'v3' } });
  await p.reaches('v3', a);
  await p.report(a, 'NonCompliant; it broke');
  await p.shows({ phase: 'Halted' });

  const failed = await visit(panelUrl(world, `${s.namespace}/p`, a));
  await failed.locator('.outcome', { hasText: 'This failure halted the rollout p.' }).waitFor();
  expect(await failed.locator('.reason', { hasText: 'as failed' }).innerText()).not.toContain('No effect');
  const first = await sectionOf(failed, 'Next step').locator('code').first().innerText();
  expect(first).toContain('rollout undo p');
  await paste(world, first);
  await p.reaches('v2', a);
  await failed.locator('.outcome .badge', { hasText: 'rolled back' }).waitFor();

  const waiting = await visit(panelUrl(world, `${s.namespace}/p`, b, token));
  await eventually(async () =>
    expect(await waiting.locator('.outcome .badge').innerText()).toMatch(/, held$/),
  );
  expect(await waiting.locator('.mark-note').innerText()).toContain('keeps a change from the cluster');
});
