import { readFile } from 'node:fs/promises';
import type { Page } from 'playwright-core';
import { beforeAll, expect, it } from 'vitest';
import { clusterScoped, groupOf, MANAGED_CLUSTERS, POLICIES } from '../../src/api/resources.js';
import { CLUSTER_ROLE_BINDINGS, RBAC_GROUP } from '../../src/api/sync-target-names.js';
import { ANNOTATIONS } from '../../src/api/well-known.js';
import { DEFAULT_OPTIONS } from '../../src/operator/options.js';
import { requestToken } from '../../src/token/stored-token.js';
import { useBrowser } from '../support/dashboard-page.js';
import { DASHBOARD } from '../support/dashboard-panel.js';
import { manifest, policy, ROLE_BINDINGS, serviceAccount } from '../support/objects.js';
import { usePostgres } from '../support/postgres.js';
import { lists, seedHistory } from '../support/report-history.js';
import { eventually, useWorld, type Scene } from '../support/world.js';

const CLUSTER_ROLES = clusterScoped(`${RBAC_GROUP}/v1`, 'ClusterRole', 'clusterroles');
const MARKUP = '<img src=x onerror=alert(1)>';
const PERIOD = 'from=2024-01-01&to=2024-01-10';
const FILED = {
  roles: lists(
    ['NIST SP 800-53'],
    ['AC Access Control'],
    ['AC-3 Access Enforcement', 'AC-6 Least Privilege'],
  ),
  baseline: lists(
    ['NIST SP 800-53'],
    ['CM Configuration Management'],
    ['CM-2 Baseline Configuration', 'CM-6 Configuration Settings'],
  ),
  podsec: lists(['CIS Kubernetes'], [], ['5.2.2 Minimize privileged containers', MARKUP]),
  plain: lists(),
};
const postgres = usePostgres();
const world = useWorld({ operator: { dashboard: DASHBOARD } });
const visit = useBrowser();
let s: Scene;

const home = () => `http://127.0.0.1:${world.operator.dashboardPort}/`;
const open = (query: string, token = world.hub.token) =>
  visit(`${home()}?tab=controls&${query}#token=${encodeURIComponent(token)}`);
const get = (path: string) =>
  fetch(home() + path, { headers: { authorization: `Bearer ${world.hub.token}` } });
const day = (date: number) => Date.UTC(2024, 0, date);
const useDatabase = (databaseUrl: string) =>
  world.restart({ history: { ...DEFAULT_OPTIONS.history, databaseUrl } });
const expectLine = (page: Page, control: string, text: RegExp) =>
  eventually(async () =>
    expect(await page.locator('summary', { hasText: control }).textContent()).toMatch(text),
  );

async function downloaded(page: Page, format: string): Promise<string> {
  const saved = page.waitForEvent('download');
  await page.getByRole('link', { name: `Download the report as ${format}` }).click();
  return readFile(await (await saved).path(), 'utf8');
}

beforeAll(async () => {
  s = await world.scene();
  for (const [name, { standards, categories, controls }] of Object.entries(FILED)) {
    const annotations = {
      [ANNOTATIONS.standards]: standards.join(),
      [ANNOTATIONS.categories]: categories.join(),
      [ANNOTATIONS.controls]: controls.join(),
    };
    await s.place(policy(name, {}, { annotations }));
    await s.report(name, s.a, 'Compliant');
    if (name !== 'podsec') await s.report(name, s.b, name === 'roles' ? 'NonCompliant' : 'Compliant');
  }
});

it('shows the present without a database, keeps markup as text, and links to the fleet', async () => {
  const page = await open('');
  await page.getByText('This operator has no history database').waitFor();
  await expectLine(page, 'AC-6', /1 of 2 compliant now 1 violating/);
  await expectLine(page, MARKUP, /1 of 2 compliant now 1 unknown/);
  await page.getByText(ANNOTATIONS.controls).waitFor();
  expect((await get('api/report.csv')).status).toBe(501);
  await page.getByText('AC-6 Least Privilege').click();
  await page.getByRole('link', { name: `${s.namespace}/roles` }).click();
  expect(await page.locator('#policy').inputValue()).toBe(`${s.namespace}/roles`);
});

it.each([
  ['sinse=2024-01-01', 'no parameter "sinse"'],
  ['since=yesterday', 'since must be a date'],
  ['control=', 'empty name'],
])('refuses %s', async (query, cause) => {
  const answer = await get(`api/report.json?${query}`);
  expect([answer.status, await answer.json()]).toEqual([400, { message: expect.stringContaining(cause) }]);
});

it('shows a period, and downloads what was searched for', async () => {
  await useDatabase(postgres.url);
  await eventually(() => postgres.query('SELECT 1 FROM compliance_periods'));
  const event = (name: keyof typeof FILED, cluster: string, compliance: string, date: number) => ({
    cluster,
    policy: `${s.namespace}/${name}`,
    template: 'old',
    compliance,
    time: day(date),
    lists: FILED[name],
    message: 'a private message',
  });
  await seedHistory(postgres, {
    events: [
      ...s.clusters.flatMap((cluster) =>
        (['roles', 'baseline', 'podsec'] as const).map((name) => event(name, cluster, 'Compliant', 1)),
      ),
      event('roles', s.a, 'NonCompliant', 7),
    ],
    periods: [
      { kind: 'Unreachable', cluster: s.b, start: day(2), end: day(4) },
      {
        kind: 'Override',
        cluster: s.a,
        policy: `${s.namespace}/roles`,
        name: 'spared',
        details: { effect: 'Exempt', reason: 'a private reason', expiresAt: null },
        start: day(2),
        end: day(3),
      },
    ],
  });
  const page = await open(PERIOD);
  await expectLine(page, 'AC-6', /65.00% of the time 20.00% violating 5.00% exempt 10.00% unknown/);
  await page.getByLabel('Search controls').fill('ac-6');
  await eventually(async () =>
    expect(await page.locator('.control-name').allTextContents()).toEqual(['AC-6 Least Privilege']),
  );
  for (const format of ['HTML', 'CSV', 'JSON']) {
    const text = await downloaded(page, format);
    expect(text).toContain('65');
    expect(text).not.toMatch(/CM-2|a private message/);
    if (format === 'JSON') expect(text).toContain('a private reason');
  }
});

it('gives a viewer nothing of other clusters, policies or overrides', async () => {
  await s.create(serviceAccount('viewer'));
  for (const [resource, object] of [
    [MANAGED_CLUSTERS, s.a],
    [POLICIES, 'roles'],
  ] as const) {
    const name = `${s.namespace}-${resource.plural}`;
    const rules = [
      {
        apiGroups: [groupOf(resource)],
        resources: [resource.plural],
        verbs: ['get'],
        resourceNames: [object],
      },
    ];
    await s.create(
      manifest(CLUSTER_ROLES, name, { rules }),
      manifest(resource.namespaced ? ROLE_BINDINGS : CLUSTER_ROLE_BINDINGS, name, {
        roleRef: { apiGroup: RBAC_GROUP, kind: 'ClusterRole', name },
        subjects: [{ kind: 'ServiceAccount', namespace: s.namespace, name: 'viewer' }],
      }),
    );
  }
  const page = await open(
    PERIOD,
    await requestToken(world.client, { account: { namespace: s.namespace, name: 'viewer' } }),
  );
  await expectLine(page, 'AC-6', /1 of 1 compliant now 50.00% of the time/);
  const hidden = new RegExp(`${s.b}|/baseline|podsec|CM-2|CIS Kubernetes|a private`);
  expect(await page.locator('.results').textContent()).not.toMatch(hidden);
  for (const format of ['HTML', 'CSV', 'JSON']) {
    const text = await downloaded(page, format);
    expect(text).toContain('AC-6');
    expect(text).not.toMatch(hidden);
  }
});
