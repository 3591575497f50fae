import type { ServerResponse } from 'node:http';
import type { Page } from 'playwright-core';
import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { policy } from '../support/objects.js';
import { cell, expectConnection, exportCsv, openTab, useBrowser } from '../support/dashboard-page.js';
import { startFrontProxy } from '../support/front-proxy.js';
import { eventually, useWorld, type Scene } from '../support/world.js';

const world = useWorld({ operator: { dashboard: { address: { host: '127.0.0.1', port: 0 } } } });
const visit = useBrowser();
let s: Scene;

beforeAll(async () => {
  s = await world.scene();
  await s.place(policy('p'));
});

const cellIn = (page: Page, state: string) => cell(page, `${state}: ${s.namespace}/p on ${s.a}`);
const notice = (page: Page, text: string | RegExp) => page.locator('#notice').getByText(text).waitFor();

/** A live page whose clock the test can move, behind a proxy. */
async function open() {
  await s.report('p', s.a, 'Compliant');
  const proxy = await startFrontProxy(world.operator.dashboardPort);
  const page = await visit(proxy.url);
  await page.clock.install();
  await page.reload();
  await page.goto(`${proxy.url}#token=${encodeURIComponent(world.hub.token)}`);
  await cellIn(page, 'Compliant').waitFor();
  await expectConnection(page, 'Live');
  return { page, proxy };
}

async function expectStaleLook(page: Page, since: number): Promise<void> {
  const text = await page.locator('#notice').innerText();
  const shown = Date.parse(/Not updated since (.*)\./.exec(text)![1]!.replace(/\s/g, ' '));
  expect(Math.abs(shown - since)).toBeLessThan(7000);
  expect(await page.evaluate(`getComputedStyle(document.querySelector('.content')).filter`)).toBe(
    'grayscale(1)',
  );
}

describe('stale data', () => {
  it('is marked in every tab when a proxy drops traffic, until it flows again', async () => {
    const { page, proxy } = await open();
    const tabs = [page, await openTab(page, proxy.url)];
    await expectConnection(tabs[1]!, 'Live');
    const droppedAt = Date.now();
    proxy.isDropping = true;
    await s.report('p', s.a, 'NonCompliant');
    await page.clock.fastForward(16_000);
    for (const tab of tabs) {
      await expectConnection(tab, 'Reconnecting');
      await expectStaleLook(tab, droppedAt);
    }
    proxy.isDropping = false;
    await eventually(async () => {
      if (proxy.streams === 0) await page.clock.fastForward(2000);
      expect(await cellIn(page, 'Violation').count()).toBe(1);
    });
    for (const tab of tabs) await expectConnection(tab, 'Live');
    await page.locator('#notice').waitFor({ state: 'hidden' });
  });

  it('is marked on waking from sleep, during which no timer has run', async () => {
    const { page, proxy } = await open();
    const sleptAt = Date.now();
    proxy.isDropping = true;
    await page.clock.setSystemTime(sleptAt + 3_600_000);
    await page.locator('#connection', { hasText: 'Reconnecting' }).waitFor({ timeout: 5000 });
    await expectStaleLook(page, sleptAt);
  });

  it("is marked while the operator's watches are broken, also in a new tab", async () => {
    const { page, proxy } = await open();
    const lift = world.proxy.fail(
      ({ plural, verb }) => plural === 'policies' && ['list', 'watch'].includes(verb),
    );
    onTestFinished(lift);
    const brokenAt = Date.now();
    world.proxy.dropWatches({ plural: 'policies' });
    await s.report('p', s.a, 'NonCompliant');
    await expectConnection(page, 'Stale');
    const tab = await openTab(page, proxy.url);
    await cellIn(tab, 'Compliant').waitFor();
    expect(await tab.locator('#connection').innerText()).toContain('Stale');
    await notice(tab, 'The operator cannot follow the hub.');
    await expectStaleLook(tab, brokenAt);
    lift();
    await expectConnection(tab, 'Live');
    await cellIn(tab, 'Violation').waitFor();
  });
});

it('keeps ten tabs live over one connection without HTTPS, whichever of them closes', async () => {
  await s.report('p', s.a, 'Compliant');
  const proxy = await startFrontProxy(world.operator.dashboardPort);
  const page = await visit(`${proxy.url}#token=${encodeURIComponent(world.hub.token)}`);
  await expectConnection(page, 'Live');
  expect(await page.evaluate('[isSecureContext, "locks" in navigator]')).toEqual([false, false]);
  const tabs = [page, ...(await Promise.all(Array.from({ length: 9 }, () => openTab(page, proxy.url))))];
  await s.report('p', s.a, 'NonCompliant');
  await Promise.all(
    tabs.map(async (tab) => {
      await cellIn(tab, 'Violation').click();
      await tab.locator('#detail', { hasText: 'Violation' }).waitFor();
      expect((await exportCsv(tab)).text).toContain(`${s.a},NonCompliant`);
      await expectConnection(tab, 'Live');
    }),
  );
  await eventually(() => expect(proxy.streams).toBe(1));

  const newest = await openTab(page, proxy.url);
  await expectConnection(newest, 'Live');
  await newest.close();
  await s.report('p', s.a, 'Compliant');
  for (const tab of tabs) await cellIn(tab, 'Compliant').waitFor();
  await eventually(() => expect(proxy.streams).toBe(1));
});

it('says why an export failed, and saves only a whole file', async () => {
  const { page, proxy } = await open();
  const saved: string[] = [];
  page.on('download', (file) => saved.push(file.suggestedFilename()));
  const attachment = { 'content-disposition': 'attachment; filename="half.csv"' };
  const failures: [string, (response: ServerResponse) => void][] = [
    ['No <b>hub</b>.', (response) => response.writeHead(503).end('{"message":"No <b>hub</b>."}')],
    ['The server answered 502.', (response) => response.writeHead(502).end('<h1>Bad gateway</h1>')],
    ['The answer was not a file.', (response) => response.end('<h1>Welcome</h1>')],
    [
      'The file did not arrive whole.',
      (response) => response.writeHead(200, attachment).write('a,b\n', () => response.destroy()),
    ],
    ['The operator did not answer in time.', () => void page.clock.fastForward(31_000)],
  ];
  for (const [reason, answer] of failures) {
    proxy.answers.set('api/export.csv', answer);
    await page.locator('#export').click();
    await notice(page, `The download failed, and nothing was saved. ${reason}`);
  }
  const disposition = `attachment; filename="plain.csv"; filename*=UTF-8''a%20b.csv`;
  proxy.answers.set('api/export.csv', (response) =>
    response.setHeader('content-disposition', disposition).end('a'),
  );
  await exportCsv(page);
  proxy.answers.clear();
  await exportCsv(page);
  expect(saved).toEqual(['a b.csv', 'compliance.csv']);
  await page.locator('#notice').waitFor({ state: 'hidden' });
});
