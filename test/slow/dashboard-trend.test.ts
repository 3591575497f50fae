import type { Page } from 'playwright-core';
import { expect, it } from 'vitest';
import { POLICIES } from '../../src/api/resources.js';
import type { Trend } from '../../src/dashboard/trend/wire.js';
import { DEFAULT_OPTIONS } from '../../src/operator/options.js';
import { cell, useBrowser } from '../support/dashboard-page.js';
import { policy } from '../support/objects.js';
import { queryAt, usePostgres } from '../support/postgres.js';
import { step } from '../support/step.js';
import { eventually, useWorld } from '../support/world.js';

const postgres = usePostgres();
const world = useWorld({ operator: { dashboard: { address: { host: '127.0.0.1', port: 0 } } } });
const visit = useBrowser();
const home = (): string => `http://127.0.0.1:${world.operator.dashboardPort}/`;
const open = () => visit(`${home()}#token=${encodeURIComponent(world.hub.token)}`);

const expectCaption = (page: Page, text: string) =>
  eventually(async () => expect(await page.locator('#trend-caption').innerText()).toBe(text));

async function lastPoint(): Promise<unknown> {
  const answer = await fetch(`${home()}api/trend`, {
    headers: { authorization: `Bearer ${world.hub.token}` },
  });
  return ((await answer.json()) as Trend).points.at(-1);
}

it('shows short dips, and no step for clusters that have not reported', async () => {
  const s = await world.scene();
  await s.place(policy('p'));
  for (const cluster of s.clusters) await s.report('p', cluster, 'Compliant');

  await step('a dip between two samples shows from memory', async () => {
    await world.restart();
    const page = await open();
    await expectCaption(page, 'From 100% to 100%, lowest 100%. Kept only while the operator runs.');
    await s.report('p', s.a, 'NonCompliant');
    await eventually(async () => expect(await lastPoint()).toMatchObject({ nonCompliant: 1 }));
    await s.report('p', s.a, 'Compliant');
    await cell(page, `Compliant: ${s.namespace}/p on ${s.a}`).waitFor();
    await page.reload();
    await expectCaption(page, 'From 100% to 100%, lowest 50%. Kept only while the operator runs.');
  });

  await step('a dip of one second shows from the database, and silent clusters change nothing', async () => {
    await world.restart({ history: { ...DEFAULT_OPTIONS.history, databaseUrl: postgres.url } });
    const history = [{ message: 'Compliant; found', lastTimestamp: '2020-01-01T00:00:00Z' }];
    const details = [{ templateMeta: { name: 'settings' }, compliant: 'Compliant', history }];
    for (const cluster of s.clusters)
      await s.patchStatus(POLICIES, s.replicaName('p'), { compliant: 'Compliant', details }, cluster);
    await eventually(async () =>
      expect(await queryAt(postgres.url, 'SELECT 1 FROM compliance_latest')).toHaveLength(2),
    );
    await queryAt(
      postgres.url,
      `INSERT INTO compliance_events (cluster_id, policy_id, parent_policy_id, compliance, message, message_hash, timestamp)
       SELECT cluster_id, policy_id, parent_policy_id, v.compliance, '', '', now() AT TIME ZONE 'UTC' - v.age::interval
       FROM (SELECT * FROM compliance_events ORDER BY timestamp LIMIT 1) e,
         (VALUES ('NonCompliant', '5:07:01'), ('Compliant', '5:07:00')) v (compliance, age)`,
    );
    await s.place(policy('silent'));
    const page = await open();
    await page.locator('#headline', { hasText: '2 of 4 replicas' }).waitFor();
    await expectCaption(page, 'From 100% to 100%, lowest 50%. Counts only replicas that have reported.');
    const heights = (await page.locator('#plot .line').getAttribute('points'))!
      .split(' ')
      .map((point) => point.split(',')[1]);
    expect(heights.filter((height) => height !== heights[0])).toHaveLength(1);
    expect(heights.at(-1)).toBe(heights[0]);
  });
});
