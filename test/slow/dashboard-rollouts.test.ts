import type { Locator, Page } from 'playwright-core';
import { expect, it } from 'vitest';
import {
  clusterScoped,
  groupOf,
  MANAGED_CLUSTERS,
  POLICIES,
  POLICY_ROLLOUTS,
  SECRETS,
  type Resource,
} from '../../src/api/resources.js';
import { CLUSTER_ROLE_BINDINGS, RBAC_GROUP } from '../../src/api/sync-target-names.js';
import { requestToken } from '../../src/token/stored-token.js';
import { useBrowser } from '../support/dashboard-page.js';
import { manifest, ROLE_BINDINGS, secret, serviceAccount } from '../support/objects.js';
import { valued } from '../support/rendered.js';
import { canaryThenProd, govern, RolloutDriver, stageIn, wave } from '../support/rollout.js';
import { later, maintenanceWindow } from '../support/windows.js';
import { eventually, useWorld, type Scene } from '../support/world.js';
import { command } from '../unit/inspect/preview/command.js';

const CLUSTER_ROLES = clusterScoped(`${RBAC_GROUP}/v1`, 'ClusterRole', 'clusterroles');
const MARKUP = '<img src="x" onerror="document.title=1"><b>bold</b>';
const world = useWorld({ operator: { dashboard: { address: { host: '127.0.0.1', port: 0 } } } });
const visit = useBrowser();

const open = (policy: string, token = world.hub.token): Promise<Page> =>
  visit(
    `http://127.0.0.1:${world.operator.dashboardPort}/?tab=rollouts&policy=${policy}#token=${encodeURIComponent(token)}`,
  );
const cardOf = (page: Page, { scene, name }: RolloutDriver): Locator =>
  page.getByRole('article', { name: `${scene.namespace}/${name}`, exact: true });
const says = (where: Locator | Page, text: string | RegExp) => where.getByText(text).first().waitFor();
const nextAnswer = (page: Page) =>
  page.evaluate<string>(`fetch('api/rollouts').then((answer) => answer.text())`);

/** Runs the command that the card shows beside these words. */
async function runShown(card: Locator, words: string): Promise<void> {
  const line = await card
    .getByRole('listitem')
    .filter({ hasText: words })
    .locator('.command code')
    .innerText();
  const [program, ...args] = line.split(' ');
  expect(program).toBe('policy-propagator');
  expect(await command(...args, '--kubeconfig', world.hub.kubeconfigPath)).toMatchObject({ status: 0 });
}

/** Lets the scene's account `viewer` get one object. */
function allow(scene: Scene, resource: Resource, name: string, namespace = scene.namespace): Promise<void> {
  const role = `${namespace}-${resource.plural}-${name}`;
  const rules = [
    { apiGroups: [groupOf(resource)], resources: [resource.plural], verbs: ['get'], resourceNames: [name] },
  ];
  const grant = {
    roleRef: { apiGroup: RBAC_GROUP, kind: 'ClusterRole', name: role },
    subjects: [{ kind: 'ServiceAccount', namespace: scene.namespace, name: 'viewer' }],
  };
  return scene.create(
    manifest(CLUSTER_ROLES, role, { rules }),
    resource.namespaced
      ? manifest(ROLE_BINDINGS, role, grant, { namespace })
      : manifest(CLUSTER_ROLE_BINDINGS, role, grant),
  );
}

it('starts empty, and follows a rollout through the approval that it shows', async () => {
  const page = await open('');
  await says(page, 'No rollouts to show');
  const { scene, p, a, b } = await stageIn(world);
  const quiet = new RolloutDriver(scene, 'a-quiet-one');
  await Promise.all([govern(p, canaryThenProd(scene)), govern(quiet, {})]);
  await p.edit('v2');
  const card = cardOf(page, p);
  await says(card, 'Waiting for reports from 1 cluster');
  await p.succeeds('v2', a);
  await says(card, 'Waiting for approval of the wave prod');
  expect(await page.locator('.rollouts :is(h2, h3)').allTextContents()).toEqual([
    'Needs a person 1',
    `${scene.namespace}/p`,
    'Complete 1',
    `${scene.namespace}/a-quiet-one`,
  ]);

  await runShown(card, 'To approve it');
  await p.succeeds('v2', b);
  await says(card.locator('summary'), '2 of 2 clusters succeeded');
  expect(await page.locator('.rollouts h2').allTextContents()).toEqual(['Complete 2']);
});

it('shows failures as text, opens their cells, and offers an undo and then a retry', async () => {
  const { scene, p, a } = await stageIn(world);
  await govern(p, { ...canaryThenProd(scene), failureDelay: '0s' });
  await p.edit('v2');
  await p.reaches('v2', a);
  await p.report(a, `NonCompliant; ${MARKUP}`);
  const page = await open(`${scene.namespace}/`);
  const card = cardOf(page, p);
  await says(card, 'Halted');
  await says(card, MARKUP);
  expect(await card.locator('.message *').count()).toBe(0);
  await card.getByRole('link', { name: a }).click();
  await says(page.locator('#panel'), a);
  await page.keyboard.press('Escape');
  await card.locator('a:focus').waitFor();

  await runShown(card, 'back on what they had');
  await p.succeeds('v1', a);
  await says(card, '1 restored and compliant');
  await says(card, 'Waiting for a fix in Git');
  await runShown(card, 'deliver it again');
  await p.reaches('v2', a);
  await says(card, 'Waiting for reports from 1 cluster');
});

it('tells of a pause, a soak, a window and held removals, and keeps focus and selection meanwhile', async () => {
  const { scene, p, a, b, c } = await stageIn(world, 3);
  const other = new RolloutDriver(scene, 'other');
  const waves = [wave('canary', [a], { minSuccessTime: '3h' })];
  await Promise.all([govern(p, { waves, paused: true, maxRemovals: 0 }), govern(other, { paused: true })]);
  await scene.create(maintenanceWindow(scene.namespace, [b], later()));
  await Promise.all([p.edit('v2'), other.edit('v2')]);
  const page = await open(`${scene.namespace}/`);
  const card = cardOf(page, p);
  await says(card, /The next opening is .* \(in \d+ minutes\)/);
  await eventually(async () => expect(await page.locator('.needs-person').count()).toBe(2));

  const line = card.locator('.command code');
  await card.getByRole('button', { name: 'Copy' }).focus();
  await page.evaluate(
    `getSelection().selectAllChildren(document.querySelector('.command:focus-within code'))`,
  );
  await runShown(cardOf(page, other), 'To resume');
  await says(page, 'Under way');
  expect(await page.locator('article h3').first().innerText()).toBe(`${scene.namespace}/p`);
  expect(await page.evaluate('String(getSelection())')).toBe(await line.innerText());
  expect(await card.locator('button:focus').count()).toBe(1);

  await runShown(card, 'To resume');
  await p.succeeds('v2', a);
  await says(card, /Soaking until .* \(in 3 hours\)/);
  expect(await card.and(page.locator(':focus')).count()).toBe(1);
  await scene.decide('p', [a, b]);
  await says(card, `They are held for 1 cluster: ${c}.`);
  await runShown(card, 'To approve them');
  await scene.placedOn('p', [a, b]);
});

it('tells a restricted viewer which right they lack, and sends them no name or message beyond their rights', async () => {
  const { scene, p, a, b, c } = await stageIn(world, 3);
  const hidden = new RolloutDriver(scene, 'confidential');
  const spec = { waves: [wave('all', [a, b, c])], failureDelay: '0s', maxRemovals: 0 };
  await Promise.all([govern(p, spec), govern(hidden, {}), scene.create(serviceAccount('viewer'))]);
  await p.edit('v2');
  await p.reaches('v2', a, b, c);
  await p.report(a, 'NonCompliant; first finding');
  await p.report(b, 'NonCompliant; second finding');
  await scene.decide('p', [a, b]);
  await p.shows({
    phase: 'Halted',
    failed: 2,
    removals: { held: true },
    message: expect.stringContaining(b),
  });
  await Promise.all([allow(scene, MANAGED_CLUSTERS, a), allow(scene, POLICIES, 'p')]);
  const token = await requestToken(world.client, { account: { namespace: scene.namespace, name: 'viewer' } });

  const page = await open('', token);
  await says(page, `You may not read the rollout of ${scene.namespace}/p`);
  expect(JSON.parse(await nextAnswer(page))).toEqual({ rollouts: [], forbidden: [`${scene.namespace}/p`] });

  await allow(scene, POLICY_ROLLOUTS, 'p');
  const card = cardOf(page, p);
  await says(card, 'you need get on the replica');
  await says(card, '1 not shown, because you may not read');
  expect(await nextAnswer(page)).not.toMatch(new RegExp(`${b}|${c}|confidential|finding`));

  await allow(scene, POLICIES, scene.replicaName('p'), a);
  await says(card, 'first finding');
  expect(await nextAnswer(page)).not.toMatch(new RegExp(`${b}|${c}|confidential|second finding`));
});

it('sends no secret that a cluster has quoted', async () => {
  const { scene, p, a } = await stageIn(world, 1);
  await scene.create(secret('db', { password: 'old' }));
  await govern(p, { waves: [wave('all', [a])], failureDelay: '0s' }, valued('fromSecret "" "db" "password"'));
  await scene.patch(SECRETS, 'db', { stringData: { password: 'hunter2' } });
  await p.shows({ waves: [{ progressing: 1 }, {}] });
  await p.report(a, 'NonCompliant; the password hunter2 is too short');
  const page = await open(`${scene.namespace}/`);
  await says(cardOf(page, p), 'Does not comply');
  expect(await nextAnswer(page)).not.toContain('hunter2');
});

it('clears its filter, marks what it shows while it cannot load, and drops it when the tab is left', async () => {
  const { p } = await stageIn(world, 1);
  await govern(p, {});
  const page = await open('no-such-policy');
  await says(page.locator('#rollouts-tab'), 'Nothing matches');
  await page.getByRole('button', { name: 'Show all rollouts' }).click();
  await cardOf(page, p).waitFor();
  expect(new URL(page.url()).search).toBe('?tab=rollouts');

  await page.route('**/api/rollouts', (route) => route.abort());
  await says(page.getByRole('alert'), /cannot be loaded.*may be out of date/);
  await page.getByRole('link', { name: 'Fleet', exact: true }).click();
  await page.locator('#matrix').waitFor();
  await page.goBack();
  await page.getByRole('heading', { name: 'The rollouts cannot be loaded' }).waitFor();
  expect(await page.getByRole('article').count()).toBe(0);
  await page.unrouteAll();
  await cardOf(page, p).waitFor();
  expect(await page.locator('#rollouts-tab').getByRole('alert').count()).toBe(0);
});
