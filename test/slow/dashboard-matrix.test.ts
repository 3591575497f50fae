import { readFile } from 'node:fs/promises';
import type { Page } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { MAINTENANCE_WINDOWS, MANAGED_CLUSTERS } from '../../src/api/resources.js';
import { formatTime } from '../../src/api/time.js';
import type { ClusterRow, PolicyRow } from '../../src/dashboard/fleet/wire.js';
import { readCellFacts } from '../../src/inspect/explain/explain-cell.js';
import { rollbackOn } from '../../src/inspect/explain/rollback.js';
import { holdOn } from '../../src/inspect/explain/rollout.js';
import { windowHoldOn } from '../../src/inspect/explain/windows.js';
import { hubSource } from '../../src/inspect/source/hub-source.js';
import { connectionFromToken } from '../../src/kube/connection.js';
import { startOperator } from '../../src/operator/operator.js';
import { DEFAULT_OPTIONS } from '../../src/operator/options.js';
import type { Operator } from '../../src/operator/running-operator.js';
import { createLogger } from '../../src/runtime/logger.js';
import { sharedTimeout } from '../../src/runtime/signals.js';
import { cell, expectRows, useBrowser } from '../support/dashboard-page.js';
import { startMockDashboard, type MockDashboard } from '../support/mock-dashboard.js';
import { policy } from '../support/objects.js';
import {
  canaryThenProd,
  govern,
  holding,
  MANUAL,
  override,
  replacing,
  stageIn,
  wave,
} from '../support/rollout.js';
import { later, maintenanceWindow } from '../support/windows.js';
import { eventually, useWorld, type Scene } from '../support/world.js';

const visit = useBrowser();
const chip = (page: Page, name: string) => page.getByRole('button', { name: new RegExp(`^${name}`) });

describe('on a standby', () => {
  const leaderElection = { namespace: 'default' };
  const world = useWorld({ operator: { leaderElection } });
  let standby: Operator;
  beforeAll(async () => {
    await world.settle();
    standby = await startOperator(
      {
        connection: connectionFromToken({ server: world.proxy.url, token: world.hub.token }),
        log: createLogger({ level: 'error', encoder: 'json', destination: { write: () => {} } }),
      },
      { ...DEFAULT_OPTIONS, leaderElection, dashboard: { address: { host: '127.0.0.1', port: 0 } } },
    );
  });
  afterAll(() => standby.stop());

  const open = ({ namespace }: Scene): Promise<Page> =>
    visit(
      `http://127.0.0.1:${standby.dashboardPort}/?q=${namespace}-&policy=${namespace}/&sort=name#token=${encodeURIComponent(world.hub.token)}`,
    );

  async function exported(page: Page): Promise<string[]> {
    const [download] = await Promise.all([
      page.waitForEvent('download'),
      page.getByText('Export CSV').click(),
    ]);
    return (await readFile(await download.path(), 'utf8')).trimEnd().split('\n');
  }

  /** Waits until the cells of `p` have these labels, in the clusters' order, and `explain` finds the same holds. */
  async function expectCells(
    page: Page,
    { namespace, clusters }: Scene,
    labels: readonly string[],
  ): Promise<void> {
    for (const [index, cluster] of clusters.entries()) {
      await cell(page, `${labels[index]}: ${namespace}/p on ${cluster}`).waitFor();
      await eventually(async () => {
        const signal = sharedTimeout(20_000);
        const [source, root] = [hubSource(world.client, signal), { namespace, name: 'p' }];
        const facts = (await readCellFacts({ source, root, cluster, templates: { denylist: [] }, signal }))!;
        const placement = facts.routing === 'forbidden' ? undefined : facts.routing.placement;
        expect({
          held: (holdOn(facts) ?? windowHoldOn(facts)) !== undefined,
          rolledBack: ['restored', 'absent'].includes(rollbackOn(facts) ?? ''),
          exempt: placement?.overrides?.has(cluster) === true && !placement.targets.has(cluster),
        }).toEqual({
          held: /held|rolled back/.test(labels[index]!),
          rolledBack: /rolled back/.test(labels[index]!),
          exempt: /exempt/i.test(labels[index]!),
        });
      });
    }
  }

  it('marks, counts, filters and exports the clusters that wait, and not one that the change leaves alone', async () => {
    const { scene, p, a, b, c } = await stageIn(world, 3);
    await scene.create(override('pinned', [c], replacing('pinned')));
    await govern(p, { waves: [wave('canary', [a]), wave('prod', [b, c], MANUAL)] });
    const page = await open(scene);
    await expectCells(page, scene, ['Compliant', 'Compliant', 'Compliant']);
    await p.edit('v2');
    await p.succeeds('v2', a);
    await expectCells(page, scene, ['Compliant', 'Compliant, held', 'Compliant']);
    expect(await chip(page, 'Held').textContent()).toBe('‖Held 1');

    await chip(page, 'Held').click();
    expect(page.url()).toContain('&mark=held');
    await page.reload();
    await expectRows(page, [b]);
    expect(await exported(page)).toEqual([
      'policy_namespace,policy,cluster,state,held,rolled_back,exempt,unreachable',
      `${scene.namespace},p,${b},Compliant,true,false,false,false`,
    ]);
    await p.approve('prod');
    await page.getByText('Nothing matches').waitFor();
  });

  it('marks a change that is only in a hub template', async () => {
    const { scene, p, a } = await stageIn(world);
    await govern(p, canaryThenProd(scene), holding('{{hub .ManagedClusterName hub}}-1'));
    const page = await open(scene);
    await p.edit('{{hub .ManagedClusterName hub}}-2');
    await p.succeeds(`${a}-2`, a);
    await expectCells(page, scene, ['Compliant', 'Compliant, held']);
  });

  it('marks a restored cluster as rolled back, and the others as held', async () => {
    const { scene, p, a } = await stageIn(world);
    await govern(p, { ...canaryThenProd(scene), onFailure: 'Rollback' });
    const page = await open(scene);
    await p.edit('v2');
    await p.reaches('v2', a);
    await p.report(a, 'NonCompliant; broken');
    await expectCells(page, scene, ['Violation, rolled back', 'Compliant, held']);
    expect((await exported(page))[1]).toBe(`${scene.namespace},p,${a},NonCompliant,true,true,false,false`);
  });

  it('marks what a shut window holds, and not a replica that it has only switched to inform', async () => {
    const { scene, p, a, b } = await stageIn(world);
    await scene.place(policy('p', { remediationAction: 'enforce', ...holding('v1') }));
    await Promise.all([p.report(a), p.report(b)]);
    await scene.create(maintenanceWindow(scene.namespace, [a, b], { ...later(), enforcement: 'InWindow' }));
    await scene.actsAs('p', { [a]: 'inform', [b]: 'inform' });
    const page = await open(scene);
    await expectCells(page, scene, ['Compliant', 'Compliant']);
    await scene.create(override('spared', [b], { exempt: true }));
    await expectCells(page, scene, ['Compliant', 'Compliant, held, exempt']);
    await p.edit('v2');
    await expectCells(page, scene, ['Compliant, held', 'Compliant, held, exempt']);
    await scene.delete(MAINTENANCE_WINDOWS, scene.namespace, '');
    await expectCells(page, scene, ['Compliant', 'Exempt']);
  });

  it('marks a bound cluster as exempt until the override expires, and an unavailable one as unreachable', async () => {
    const { scene, a, b, c } = await stageIn(world, 3);
    const spared = override('spared', [b, c], { exempt: true });
    await scene.create(spared);
    await scene.place(policy('p'), [a, b]);
    await scene.report('p', a, 'NonCompliant');
    const condition = { type: 'ManagedClusterConditionAvailable', status: 'Unknown', reason: 'Silent' };
    const conditions = [{ ...condition, message: '', lastTransitionTime: formatTime(Date.now()) }];
    await scene.patchStatus(MANAGED_CLUSTERS, a, { conditions }, '');
    const page = await open(scene);
    await expectCells(page, scene, ['Violation, unreachable', 'Exempt', 'Not placed']);
    expect((await exported(page)).slice(1)).toEqual([
      `${scene.namespace},p,${a},NonCompliant,false,false,false,true`,
      `${scene.namespace},p,${b},Exempt,false,false,true,false`,
    ]);
    await scene.patch(spared.resource, 'spared', { spec: { expiresAt: formatTime(Date.now() + 2000) } });
    await expectCells(page, scene, ['Violation, unreachable', 'Awaiting report', 'Not placed']);
  });

  it('filters by a selector, and says what is wrong with one as the export does', async () => {
    const { scene, a, b, c } = await stageIn(world, 3);
    await scene.place(policy('p'));
    await scene.placedOn('p', scene.clusters);
    const page = await open(scene);
    const field = page.getByRole('searchbox', { name: 'Cluster labels' });
    await field.fill(`name in (${a}, ${c}), !canary`);
    await expectRows(page, [a, c]);
    await field.fill(`name notin (${a},${c}),`);
    await expectRows(page, [b]);
    expect((await exported(page)).slice(1)).toEqual([expect.stringContaining(b)]);

    await field.fill('name in (<b>');
    await page.getByText('The label filter cannot be read').waitFor();
    const message = await page.locator('#label-problem').textContent();
    expect(message).toContain('Cannot read "name in (<b>"');
    expect(await field.getAttribute('aria-invalid')).toBe('true');
    const answer = await page.evaluate(
      `fetch('api/export.csv' + location.search).then(async (one) => [one.status, await one.json()])`,
    );
    expect(answer).toEqual([400, { message }]);
  });
});

describe('the layout', () => {
  const numbered = (count: number, name: (digits: string) => string): string[] =>
    Array.from({ length: count }, (_, index) => name(String(index).padStart(2, '0')));
  const clustersNamed = (names: readonly string[]): ClusterRow[] =>
    names.map((name) => ({ name, labels: {} }));
  const row = (key: string, cells: string, rest?: Partial<PolicyRow>): PolicyRow => ({
    key,
    cells,
    remediationAction: 'enforce',
    disabled: false,
    ...rest,
  });
  async function serve(
    clusters: readonly ClusterRow[],
    policies: readonly PolicyRow[],
  ): Promise<MockDashboard> {
    const mock = await startMockDashboard(
      { kind: 'snapshot', user: 'u', clusters, policies },
      { source: 'memory', points: [] },
    );
    onTestFinished(() => mock.stop());
    return mock;
  }
  /** The texts, with an empty one for each that its element cuts off. */
  const shown = (page: Page, selector: string): Promise<string[]> =>
    page
      .locator(selector)
      .evaluateAll((nodes) =>
        nodes.map((node) => (node.scrollWidth > node.clientWidth ? '' : node.textContent)),
      );

  it('gives each mark its own glyph and pattern in a dense cell', async () => {
    const policies = numbered(30, (n) => `ns/p${n}`).map((key) => row(key, 'ccc..c', { marks: '013408' }));
    const page = await visit(`${(await serve(clustersNamed([...'abcdef']), policies)).url}?sort=name`);
    await cell(page, 'Compliant, unreachable: ns/p00 on f').waitFor();
    const looks = await page.evaluate<string[][]>(
      `[...document.querySelectorAll('#matrix:not(.roomy) [role=gridcell][aria-colindex="2"]')].map((node) => {
        const { backgroundImage, borderStyle } = getComputedStyle(node);
        return [getComputedStyle(node, '::before').content, backgroundImage + borderStyle];
      })`,
    );
    expect(new Set(looks.map(([glyph]) => glyph)).size).toBe(6);
    // Only the two cells with no mark share a pattern.
    expect(new Set(looks.map(([, pattern]) => pattern)).size).toBe(5);
  });

  it.each([2, 9, 30])(
    "spells out a rollout's badge among %i policies, and links it to its tab",
    async (count) => {
      const rollout = { phase: 'AwaitingApproval', wave: 'prod', removalsHeld: false } as const;
      const policies = numbered(count, (n) => `ns/p${n}`).map((key, at) =>
        row(key, 'c', at === 1 ? { rollout } : {}),
      );
      const mock = await serve(clustersNamed(['a']), policies);
      const page = await visit(mock.url);
      const badge = page.getByRole('link', { name: /^Needs approval: prod/ });
      expect(await badge.innerText()).toMatch(/^Needs approval/);
      await badge.focus();
      mock.send({ kind: 'cells', cells: [[1, 0, 'n']] });
      await cell(page, 'Violation: ns/p01 on a').waitFor();
      await page.keyboard.press('Enter');
      expect(page.url()).toBe(`${mock.url}?tab=rollouts&policy=ns/p01`);
      await page.locator('#matrix').waitFor({ state: 'hidden' });
      await page.goBack();
      await badge.click();
      expect(page.url()).toBe(`${mock.url}?tab=rollouts&policy=ns/p01`);
    },
  );

  it.each([
    ['end', (n: string) => `prod-eu-west-1-payments-and-settlements-cluster-${n}`],
    ['middle', (n: string) => `prod-eu-west-1-payments-and-settlements-${n}-cluster-of-the-primary-site`],
  ])('keeps a difference in the %s of long names in sight, at any width', async (_, name) => {
    const policies = numbered(4, name).map((one) => row(`ns/${one}`, 'c'.repeat(30)));
    const { url } = await serve(clustersNamed(numbered(30, name)), policies);
    // The grid is hidden at first, so it has to measure the names when it appears.
    const page = await visit(`${url}?q=none`, { viewport: { width: 390, height: 900 } });
    await page.getByText('Clear filters', { exact: true }).click();
    for (const width of [390, 320, 800, 1440]) {
      await page.setViewportSize({ width, height: 900 });
      await eventually(async () => {
        for (const selector of ['[role=rowheader] .name', '.heading .name']) {
          const texts = (await shown(page, selector)).slice(0, 4);
          expect(texts).toEqual(numbered(4, String).map((digits) => expect.stringContaining(digits)));
        }
      });
    }
  });

  it('draws the matrix when its tab is first shown, and catches up when it is shown again', async () => {
    const mock = await serve(clustersNamed(numbered(99, (n) => `c${n}`)), [row('ns/p', 'c'.repeat(99))]);
    const page = await visit(`${mock.url}?tab=controls&sort=name`);
    const openTab = (name: string) => page.locator('#tabs').getByRole('link', { name }).click();
    await openTab('Fleet');
    await page.locator('.roomy').getByRole('gridcell', { name: 'Compliant: ns/p on c10' }).waitFor();
    await page.locator('#matrix').press('Control+End');
    await openTab('Controls');
    await page.locator('#matrix').waitFor({ state: 'hidden' });
    mock.send({ kind: 'cells', cells: [], marks: [[0, 95, 1]] });
    await page.setViewportSize({ width: 900, height: 900 });
    await openTab('Fleet');
    const box = await cell(page, 'Compliant, held: ns/p on c95').boundingBox();
    expect(box).toSatisfy(({ y, width }) => y > 0 && y < 900 && width > 132);
  });
});
