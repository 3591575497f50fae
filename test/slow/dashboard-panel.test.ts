import type { Page } from 'playwright-core';
import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { SET_BINDINGS } from '../../src/api/cluster-resources.js';
import {
  clusterScoped,
  CONFIG_MAPS,
  MANAGED_CLUSTERS,
  NAMESPACES,
  PLACEMENTS,
} from '../../src/api/resources.js';
import { CLUSTER_ROLE_BINDINGS, RBAC_GROUP } from '../../src/api/sync-target-names.js';
import { USUAL_NAMESPACE } from '../../src/api/well-known.js';
import { DEFAULT_OPTIONS } from '../../src/operator/options.js';
import { joinCluster } from '../../src/standalone/membership/join.js';
import { requestToken } from '../../src/token/stored-token.js';
import { cell, useBrowser } from '../support/dashboard-page.js';
import {
  DASHBOARD,
  entry,
  panelUrl,
  paste,
  reportOn,
  sectionOf,
  wanting,
} from '../support/dashboard-panel.js';
import { idsAreIn } from '../support/history.js';
import {
  binding,
  definition,
  manifest,
  policy,
  secret,
  serviceAccount,
  templates,
} from '../support/objects.js';
import { usePostgres } from '../support/postgres.js';
import { canaryThenProd, govern, override, stageIn } from '../support/rollout.js';
import { borrowMember } from '../support/shared-servers.js';
import { step } from '../support/step.js';
import { current, maintenanceWindow } from '../support/windows.js';
import { eventually, useWorld } from '../support/world.js';

const CLUSTER_ROLES = clusterScoped(`${RBAC_GROUP}/v1`, 'ClusterRole', 'clusterroles');
const visit = useBrowser();
const textOf = (page: Page, title: string) => sectionOf(page, title).innerText();

describe('with the stock agent', () => {
  const postgres = usePostgres();
  const world = useWorld({ hub: {}, operator: { dashboard: DASHBOARD } });
  const useDatabase = (databaseUrl: string) =>
    world.restart({ history: { ...DEFAULT_OPTIONS.history, databaseUrl } });

  it('shows what the named objects should hold and no secret, and copies the next step', async () => {
    const s = await world.scene(1);
    const lookup = `(lookup "v1" "Secret" "${s.namespace}" "db").data.password | base64dec`;
    const raw = JSON.stringify([entry('Secret', 'raw', { stringData: { key: 'typed-in-raw' } })]);
    await s.create(secret('db', { password: 'looked-up-value' }));
    const definitions = templates(
      wanting(
        'settings',
        entry('ConfigMap', 'web', { data: { mode: '<i>strict</i>' } }),
        entry('ConfigMap', 'fine', {}),
      ),
      wanting(
        'secrets',
        entry('ConfigMap', 'db', {
          data: {
            clear: `{{hub ${lookup} hub}}`,
            shouted: `{{hub ${lookup} | upper hub}}`,
            sealed: `{{hub ${lookup} | protect hub}}`,
            port: 'five',
          },
        }),
      ),
      definition({ 'object-templates-raw': raw }, 'raw'),
    );
    await s.place(policy('p', definitions));
    await reportOn(s, 'p', s.a, {
      settings:
        'NonCompliant; violation - configmaps [web] found but not as specified in namespace default; notification - configmaps [fine] found as specified in namespace default',
      secrets: 'NonCompliant; violation - configmaps [db] not found in namespace default',
      raw: 'NonCompliant; violation - secrets [raw] not found in namespace default',
    });
    const page = await visit(panelUrl(world, `${s.namespace}/p`, s.a), {
      permissions: ['clipboard-read', 'clipboard-write'],
    });
    const differs = await textOf(page, 'What differs');
    for (const text of [
      'ConfigMap default/web must have',
      'mode: <i>strict</i>',
      'port: five',
      'Secret default/raw',
      'published no plan',
    ])
      expect(differs).toContain(text);
    expect(differs).not.toContain('default/fine');
    const answer = await page.evaluate(
      `fetch('api/cell?policy=${s.namespace}/p&cluster=${s.a}').then((r) => r.text())`,
    );
    expect(answer).not.toMatch(/looked-up-value|typed-in-raw|ocm_encrypted/i);
    expect(await textOf(page, 'History')).toContain('No history database is configured.');

    // A page over plain HTTP has no such property.
    await page.evaluate('window.realClipboard = navigator.clipboard; delete Navigator.prototype.clipboard');
    await page.getByRole('button', { name: 'Copy' }).click();
    await page.getByRole('button', { name: 'Copied' }).waitFor();
    await paste(world, await page.evaluate<string>('realClipboard.readText()'));
    await s.actsAs('p', { [s.a]: 'enforce' });
    await page.getByText('The policy is enforced, and the cluster has not repaired this.').waitFor();
  });

  it('follows labels, and is a modal dialog for as long as the screen is narrow', async () => {
    const s = await world.scene(1);
    await s.place(policy('p'));
    await s.report('p', s.a, 'NonCompliant');
    const page = await visit(panelUrl(world, `${s.namespace}/p`, s.a));
    await sectionOf(page, 'Next step').waitFor();
    const labels = Object.fromEntries(
      Array.from({ length: 20 }, (_, n) => [`example.com/label-${n}`, 'x'.repeat(63)]),
    );
    await s.patch(MANAGED_CLUSTERS, s.a, { metadata: { labels } }, '');
    const list = page.locator('#panel-labels');
    await eventually(async () => expect(await list.locator('li').count()).toBe(20));
    expect(
      await list.evaluate((ul) => [ul.scrollHeight - ul.clientHeight, ul.scrollWidth - ul.clientWidth]),
    ).toEqual([0, 0]);

    const focusIsIn = (selector: string) =>
      page.evaluate(`document.activeElement.closest('${selector}') !== null`);
    await page.locator('#matrix').focus();
    await page.setViewportSize({ width: 390, height: 844 });
    await page.getByRole('dialog').waitFor();
    for (const key of ['Shift+Tab', '/', ...Array(8).fill('Tab'), ...Array(8).fill('Shift+Tab')]) {
      await page.keyboard.press(key);
      expect(await focusIsIn('#panel'), key).toBe(true);
    }
    expect(await page.locator('[inert] :is(#matrix, #sign-out)').count()).toBe(2);
    await page.setViewportSize({ width: 1440, height: 900 });
    await page.getByRole('complementary').waitFor();
    expect(await page.locator('[inert], [aria-modal]').count()).toBe(0);
    await page.setViewportSize({ width: 390, height: 844 });
    await page.getByRole('dialog').waitFor();
    await page.keyboard.press('Escape');
    await page.locator('#matrix:focus').waitFor();
    expect(await page.locator('[inert]').count()).toBe(0);
  });

  it('agrees with every cell whichever right is missing, and names that right', async () => {
    const { scene: s, p } = await stageIn(world, 3);
    await govern(p, canaryThenProd(s));
    await p.edit('v2');
    await p.succeeds('v2', s.a);
    await p.shows({ phase: 'AwaitingApproval' });
    await p.report(s.b, 'NonCompliant; private words');
    await s.create(maintenanceWindow('freeze', [s.c], { action: 'Deny', ...current() }));
    await s.place(policy('broken', templates(definition({ value: '{{hub fail "no" hub}}' }))), [s.a, s.c]);
    await s.create(override('away', [s.a], { policyName: 'exempt', exempt: true }));
    await s.place(policy('exempt'), [s.a]);
    await s.replica('broken', s.a);
    const cells = [
      ['p', s.b, 'Violation, held'],
      ['broken', s.a, 'Delivery failure'],
      ['broken', s.c, 'Awaiting report, held'],
      ['exempt', s.a, 'Exempt'],
    ] as const;

    const others = [
      'placementbindings',
      'policysets',
      'placements',
      'placementdecisions',
      'policyoverrides',
      'policyrollouts',
      'maintenancewindows',
      'namespaces',
      'policyplans',
    ];
    const always = ['managedclusters', 'placementrules', 'managedclustersets', 'managedclustersetbindings'];
    const rulesWithout = (missing: readonly string[]) => [
      {
        apiGroups: ['*'],
        verbs: ['get', 'list'],
        resources: [...always, ...[...others, 'policies'].filter((one) => !missing.includes(one))],
      },
      { apiGroups: ['*'], verbs: ['get'], resources: ['policies'], resourceNames: ['p', 'broken', 'exempt'] },
    ];
    const viewers = [...[...others, 'policies'].map((one) => [one]), ['policies', ...others]];
    for (const [index, missing] of viewers.entries()) {
      const name = `viewer-${index}`;
      await s.create(
        serviceAccount(name),
        manifest(CLUSTER_ROLES, name, { rules: rulesWithout(missing) }),
        manifest(CLUSTER_ROLE_BINDINGS, name, {
          roleRef: { apiGroup: RBAC_GROUP, kind: 'ClusterRole', name },
          subjects: [{ kind: 'ServiceAccount', namespace: s.namespace, name }],
        }),
      );
    }
    for (const [index, missing] of viewers.entries()) {
      await step(`without ${missing.join()}`, async () => {
        const token = await requestToken(world.client, {
          account: { namespace: s.namespace, name: `viewer-${index}` },
        });
        const page = await visit(panelUrl(world, `${s.namespace}/p`, s.b, token));
        expect(await sectionOf(page, 'Rights that you lack').textContent()).toContain(missing[0]);
        const detail = await page.locator('#detail').textContent();
        expect(detail?.includes('private words')).toBe(!missing.includes('policies'));
        if (missing.includes('policies'))
          expect(await textOf(page, 'History')).toContain(
            `get policies.policy.open-cluster-management.io ${s.namespace}.p in the namespace ${s.b}`,
          );
        for (const [root, cluster, state] of cells) {
          await cell(page, `${state}: ${s.namespace}/${root} on ${cluster}`).click();
          await page
            .locator('#panel', { hasText: `${s.namespace}/${root}` })
            .locator('#panel-cluster', { hasText: cluster })
            .waitFor();
          expect(await page.locator('.outcome .badge').innerText()).toContain(state);
        }
        expect(await textOf(page, 'Next step')).toMatch(/the exemption away|the right that you lack/);
        await page.close();
      });
    }
  }, 180_000);

  it("pages each template's violations apart, and keeps the pages through a refresh and an outage", async () => {
    await useDatabase(postgres.url);
    const s = await world.scene(1);
    await s.place(policy('p', templates(definition({}, 'flapping'), definition({}, 'steady'))));
    const ids = await idsAreIn(postgres.url, s, 'p');
    await reportOn(s, 'p', s.a, { steady: 'NonCompliant; since long ago', flapping: 'Compliant; for now' });
    await eventually(async () =>
      expect(await postgres.query('SELECT FROM compliance_current WHERE cluster = $1', [s.a])).toHaveLength(
        2,
      ),
    );
    // Of every three events, two are one violation that lasts 130 seconds.
    const flap = (from: number, to: number) =>
      postgres.query(
        `INSERT INTO compliance_events (cluster_id, policy_id, parent_policy_id, compliance, message, message_hash, timestamp)
         SELECT c.id, $2, $3, CASE n % 3 WHEN 2 THEN 'Compliant' ELSE 'NonCompliant' END, 'event ' || n, n,
           timestamp '2026-02-01' + n * interval '65 seconds'
         FROM clusters c, generate_series($4::integer, $5::integer) n WHERE c.name = $1`,
        [s.a, ids.templates[0], ids.parent, from, to],
      );
    await flap(0, 2999);
    const page = await visit(panelUrl(world, `${s.namespace}/p`, s.a), {
      timezoneId: 'Asia/Tokyo',
      locale: 'en-GB',
    });
    const flapping = page.getByRole('list', { name: 'Violations of flapping' });
    const shows = (...events: number[][]) =>
      eventually(async () =>
        expect(await flapping.locator('.message').allTextContents()).toEqual(
          events.flat().map((n) => `event ${n}`),
        ),
      );
    const downFrom = (first: number, length: number) =>
      Array.from({ length }, (_, index) => first - 3 * index);
    const refresh = (n: number) =>
      s.patch(MANAGED_CLUSTERS, s.a, { metadata: { labels: { n: String(n) } } }, '');

    expect(await page.getByRole('list', { name: 'Violations of steady' }).innerText()).toMatch(
      /\d+ d[^]*Still open[^]*Since\s+2 Jan 2026.* 12:04:05 GMT\+9/,
    );
    await shows(downFrom(2997, 5));
    expect(await flapping.locator('.duration').first().innerText()).toBe('2 min 10 s');
    await flapping.getByRole('button').press('Enter');
    await shows(downFrom(2997, 10));
    expect(await flapping.locator('button:focus').count()).toBe(1);

    await flap(3000, 3020);
    await refresh(1);
    await shows(downFrom(3018, 5), downFrom(2997, 10));
    await flapping.getByRole('button').first().click();
    await shows(downFrom(3018, 17));

    await postgres.query('ALTER TABLE compliance_latest RENAME TO gone');
    await refresh(2);
    await page.getByText('The history database is unavailable.').waitFor();
    await shows(downFrom(3018, 17));
  });
});

describe('on a standalone hub', () => {
  const world = useWorld({ operator: { dashboard: DASHBOARD, standalone: { namespace: USUAL_NAMESPACE } } });
  beforeAll(() => world.client.create(NAMESPACES, { metadata: { name: USUAL_NAMESPACE } }));

  it("shows the cluster's plan, and its commands repair the cluster", async () => {
    const member = await borrowMember();
    onTestFinished(() => member.stop());
    await joinCluster({ name: 'east', hub: world.client, member: member.client });
    await member.client.create(CONFIG_MAPS, {
      metadata: { namespace: 'default', name: 'web' },
      data: { mode: 'lax' },
    });
    const s = await world.scene(0);
    const entries = [
      entry('ConfigMap', 'web', { data: { mode: 'strict' } }, { recordDiff: 'InStatus' }),
      entry('Secret', 'db', { stringData: { password: 'typed-value' } }),
    ];
    await s.create(
      manifest(SET_BINDINGS, 'global', { spec: { clusterSet: 'global' } }),
      manifest(PLACEMENTS, 'all', { spec: {} }),
      policy('p', templates(wanting('settings', ...entries))),
      binding('p', 'all', ['p']),
    );
    await s.replica('p', 'east');
    const page = await visit(panelUrl(world, `${s.namespace}/p`, 'east'));
    expect(await page.locator('#detail del').textContent()).toBe('-  mode: lax');
    expect(await page.locator('#detail ins').allTextContents()).toContain('+  mode: strict');
    const differs = await textOf(page, 'What differs');
    expect(differs).toMatch(/Secret default\/db would be created[^]*password: .*redacted/);
    expect(differs).not.toContain('typed-value');

    const [plan, enforce] = await page.locator('.command code').allTextContents();
    await expect(paste(world, plan!)).rejects.toMatchObject({
      code: 1,
      stdout: expect.stringContaining('1 to update'),
    });
    await paste(world, enforce!);
    await page.locator('.outcome', { hasText: 'Compliant' }).waitFor();
  });
});
