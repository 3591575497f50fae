import { readFile } from 'node:fs/promises';
import type { Page } from 'playwright-core';
import { expect, it, onTestFinished } from 'vitest';
import { POLICIES } from '../../src/api/resources.js';
import { cell, expectRows, useBrowser } from '../support/dashboard-page.js';
import { startMockDashboard } from '../support/mock-dashboard.js';
import { policy } from '../support/objects.js';
import { eventually, useWorld } from '../support/world.js';

const world = useWorld({ operator: { dashboard: { address: { host: '127.0.0.1', port: 0 } } } });
const home = (): string => `http://127.0.0.1:${world.operator.dashboardPort}/`;
const visit = useBrowser();

async function cursor(page: Page): Promise<string | null> {
  const id = await page.locator('[role=grid]:focus').getAttribute('aria-activedescendant');
  return page.locator(`#${id}`).getAttribute('aria-label');
}

it('refuses a wrong token, and signs in and out', async () => {
  const page = await visit(home());
  for (const [token, result] of [
    ['wrong', '#sign-in-problem'],
    [world.hub.token, '#board'],
  ] as const) {
    await page.getByLabel('Kubernetes token').fill(token);
    await page.keyboard.press('Enter');
    await page.locator(result).waitFor();
  }
  await page.getByText('No policies to show').waitFor();
  expect(await page.evaluate('document.cookie')).toBe('');
  await page.getByRole('button', { name: 'Sign out' }).click();
  await page.getByLabel('Kubernetes token').waitFor();
});

it('follows the fleet live, by keyboard, and shows markup as text', async () => {
  const s = await world.scene();
  const key = `${s.namespace}/p`;
  await s.place(policy('p'));
  await s.report('p', s.a, 'Compliant');
  const page = await visit(`${home()}?q=${s.namespace}-#token=${encodeURIComponent(world.hub.token)}`);
  await cell(page, `Compliant: ${key} on ${s.a}`).waitFor();
  expect(page.url()).toBe(`${home()}?q=${s.namespace}-`);
  await expectRows(page, [s.b, s.a]);
  for (const press of ['/', 'Enter', 'Control+End', 'Enter']) await page.keyboard.press(press);
  await page.locator('.outcome', { hasText: 'Compliant' }).waitFor();

  const message = '<img src="x" onerror="document.title=1"><b>bold</b>';
  const history = [{ message, lastTimestamp: '2026-01-02T03:04:05Z', eventName: 'e' }];
  const details = [{ templateMeta: { name: 'settings' }, compliant: 'NonCompliant', history }];
  await s.patchStatus(POLICIES, s.replicaName('p'), { compliant: 'NonCompliant', details }, s.a);
  await page.locator('#detail').getByText(message, { exact: true }).waitFor();
  expect(await page.locator('#detail :is(img, b)').count()).toBe(0);
  expect(await cursor(page)).toBe(`Violation: ${key} on ${s.a}`);
  await expectRows(page, [s.b, s.a]);
  await page.keyboard.press('Escape');
  await page.locator('#panel').waitFor({ state: 'hidden' });
  await page.goBack();
  await page.locator('.outcome', { hasText: 'Violation' }).waitFor();
  await page.locator('#plot svg').waitFor();
});

it('keeps filters in the URL, and exports what they leave', async () => {
  const s = await world.scene();
  await s.place(policy('p'));
  await s.report('p', s.b, 'NonCompliant');
  const page = await visit(`${home()}#token=${encodeURIComponent(world.hub.token)}`);
  await page.getByLabel('Search clusters').pressSequentially(`${s.namespace}-`);
  await expectRows(page, [s.b, s.a]);
  await page.getByRole('button', { name: /^Violation/ }).click();
  expect(page.url()).toBe(`${home()}?q=${s.namespace}-&state=n`);
  await page.reload();
  await expectRows(page, [s.b]);
  const [download] = await Promise.all([page.waitForEvent('download'), page.getByText('Export CSV').click()]);
  const csv = await readFile(await download.path(), 'utf8');
  expect(csv).toContain(s.b);
  expect(csv).not.toContain(s.a);
  await page.goBack();
  await expectRows(page, [s.b, s.a]);
  await page.goBack();
  await eventually(async () => expect(await page.getByLabel('Search clusters').inputValue()).toBe(''));
});

it('keeps 3,000 clusters by 30 policies small, and rides out an outage', async () => {
  const clusters = Array.from({ length: 3000 }, (_, index) => ({ name: `c${index}`, labels: {} }));
  const policies = Array.from({ length: 30 }, (_, index) => ({
    key: `ns/p${index}`,
    remediationAction: 'inform',
    disabled: false,
    cells: 'c'.repeat(3000),
  }));
  const mock = await startMockDashboard(
    { kind: 'snapshot', user: 'u', clusters, policies },
    { source: 'memory', points: [] },
  );
  onTestFinished(() => mock.stop());
  const page = await visit(mock.url);
  await page.getByText('3,000 clusters · 30 policies').waitFor();
  await page.locator('#matrix').evaluate((grid) => grid.scrollTo(0, grid.scrollHeight));
  await cell(page, 'Compliant: ns/p0 on c2999').waitFor();
  await page.locator('#matrix').press('Control+End');
  for (let index = 0; index < 3000; index++) mock.send({ kind: 'cells', cells: [[29, index, 'n']] });
  await eventually(async () => expect(await cursor(page)).toBe('Violation: ns/p29 on c2999'));
  const box = await page.locator('.cursor').boundingBox();
  expect(box?.y).toSatisfy((y: number) => y > 0 && y < 900);
  expect(await page.locator('*').count()).toBeLessThan(2000);

  mock.outage('The hub is away.');
  await page.getByText('The hub is away. What you see may be out of date.').waitFor();
  expect(await page.locator('#connection').textContent()).toContain('Reconnecting');
  mock.outage();
  await eventually(async () => expect(await cursor(page)).toBe('Compliant: ns/p29 on c2999'));

  await page.setViewportSize({ width: 390, height: 844 });
  await page.keyboard.press('Enter');
  await page.locator('#panel:focus').getByText('There is no such thing.').waitFor();
  await page.keyboard.press('Escape');
  expect(await cursor(page)).toBe('Compliant: ns/p29 on c2999');
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(390);
  await page.getByLabel('Search policies').fill('p29');
  await page.locator('.roomy .heading .name', { hasText: 'p29' }).waitFor();
});
