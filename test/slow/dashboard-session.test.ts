import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import type { ServerResponse } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { decodeJwt } from 'jose';
import type { Page } from 'playwright-core';
import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { stringAt } from '../../src/api/json.js';
import { SERVICE_ACCOUNTS } from '../../src/api/resources.js';
import { CLUSTER_ROLE_BINDINGS, RBAC_GROUP } from '../../src/api/sync-target-names.js';
import type { DashboardOptions } from '../../src/dashboard/options.js';
import { createSandboxAuthority } from '../../src/sandbox/authority.js';
import { requestToken } from '../../src/token/stored-token.js';
import { HOST_NAME } from '../support/chromium.js';
import {
  cell,
  expectConnection,
  exportCsv,
  openTab,
  signInWith,
  useBrowser,
} from '../support/dashboard-page.js';
import { startFrontProxy } from '../support/front-proxy.js';
import { manifest, policy, serviceAccount } from '../support/objects.js';
import { eventually, useWorld, type Scene } from '../support/world.js';

const dashboard: DashboardOptions = {
  address: { host: '127.0.0.1', port: 0 },
  signOutUrl: '/oauth2/sign_out',
};
const world = useWorld({ operator: { dashboard } });
const visit = useBrowser();
const home = (): string => `http://${HOST_NAME}:${world.operator.dashboardPort}/`;
let s: Scene;
/** The query of a viewer who has chosen a filter and a cell. */
let place: string;

beforeAll(async () => {
  s = await world.scene();
  await s.place(policy('p'));
  await s.placedOn('p', s.clusters);
  place = `?q=${s.a}&cell=${s.a}/${s.namespace}/p`;
});

async function account(name: string, { mayRead = true } = {}): Promise<string> {
  await s.create(serviceAccount(name));
  const roleRef = { apiGroup: RBAC_GROUP, kind: 'ClusterRole', name: 'cluster-admin' };
  const subjects = [{ kind: 'ServiceAccount', namespace: s.namespace, name }];
  if (mayRead) await s.create(manifest(CLUSTER_ROLE_BINDINGS, name, { roleRef, subjects }));
  return requestToken(world.client, { account: { namespace: s.namespace, name } });
}

/** A real token, as long as that of someone in hundreds of groups. */
async function longToken(name: string): Promise<string> {
  const own = decodeJwt(await requestToken(world.client, { account: { namespace: s.namespace, name } })).aud;
  const audiences = [own ?? [], 'x'.repeat(13_000)].flat();
  const answer = await world.client.request({
    method: 'POST',
    path: `/api/v1/namespaces/${s.namespace}/serviceaccounts/${name}/token`,
    body: JSON.stringify({ spec: { audiences } }),
  });
  return stringAt(answer, 'status', 'token') ?? '';
}

async function restartWith(options: Partial<DashboardOptions>): Promise<void> {
  await world.restart({ dashboard: { ...dashboard, ...options } });
  onTestFinished(() => world.restart());
}

const certificate = async () =>
  (await createSandboxAuthority()).issue({ commonName: HOST_NAME, usages: ['server'], hosts: [HOST_NAME] });
const shows = (page: Page, text: string) => page.getByText(text).filter({ visible: true }).waitFor();
const panelOf = (page: Page) =>
  page.locator('#detail', { hasText: /Compliant|Violation|Awaiting/ }).waitFor();

async function expectNothingLeft(page: Page, url: string): Promise<void> {
  expect(page.url()).toBe(url);
  expect(await page.locator('body').innerText()).not.toContain(s.a);
}

/** Live updates, a panel and an export. */
async function expectToWork(page: Page): Promise<void> {
  await s.report('p', s.a, 'Compliant');
  await cell(page, `Compliant: ${s.namespace}/p on ${s.a}`).waitFor();
  await s.report('p', s.a, 'NonCompliant');
  await cell(page, `Violation: ${s.namespace}/p on ${s.a}`).click();
  await panelOf(page);
  await page.locator('#plot svg').waitFor();
  expect(await exportCsv(page)).toEqual({
    name: 'compliance.csv',
    text: expect.stringContaining(`${s.a},NonCompliant`),
  });
  await expectConnection(page, 'Live');
}

describe('with a token of their own', () => {
  it('a viewer signs out of every tab, and leaves nothing in the address', async () => {
    const page = await visit(home() + place);
    await signInWith(page, world.hub.token);
    await panelOf(page);
    const other = await openTab(page, home() + place);
    await panelOf(other);
    await page.getByRole('button', { name: 'Sign out' }).click();
    for (const tab of [page, other]) {
      await shows(tab, 'You have signed out.');
      await expectNothingLeft(tab, home());
      expect(await tab.content()).not.toContain(s.a);
    }
    await signInWith(other, world.hub.token);
    await expectConnection(page, 'Live');
  });

  it("a viewer's data leaves every tab when someone else signs in, but not when they do", async () => {
    const [first, second] = await Promise.all([account('first'), account('second', { mayRead: false })]);
    const page = await visit(`${home()}${place}#token=${first}`);
    await panelOf(page);
    await expectConnection(await openTab(page, `${home()}#token=${first}`), 'Live');
    await panelOf(page);
    expect(page.url()).toBe(home() + place);
    await openTab(page, `${home()}#token=${second}`);
    await shows(page, 'No policies to show');
    await expectNothingLeft(page, home());
    expect(await page.content()).not.toContain(s.a);
  });

  it('a viewer is told when the hub no longer takes it, and gets their place back with a new one', async () => {
    const token = await account('brief');
    const page = await visit(`${home()}${place}#token=${token}`);
    await panelOf(page);
    await s.delete(SERVICE_ACCOUNTS, 'brief');
    await page.getByText('Your token has expired or was revoked.').waitFor({ timeout: 45_000 });
    await expectNothingLeft(page, home());
    await s.create(serviceAccount('brief'));
    await signInWith(
      page,
      await requestToken(world.client, { account: { namespace: s.namespace, name: 'brief' } }),
    );
    await panelOf(page);
    expect(page.url()).toBe(home() + place);
  });

  it('a viewer is told when any request finds the cookie gone, and the next does not get their place', async () => {
    const page = await visit(`${home()}${place}#token=${encodeURIComponent(world.hub.token)}`);
    await panelOf(page);
    await page.context().clearCookies();
    await page.locator('#export').click();
    await shows(page, 'Your sign-in has expired.');
    await signInWith(page, await account('next'));
    await expectConnection(page, 'Live');
    expect(page.url()).toBe(home());
  });

  it('a viewer works over HTTPS', async () => {
    const folder = await mkdtemp(join(tmpdir(), 'dashboard-'));
    onTestFinished(() => rm(folder, { recursive: true }));
    const tls = { certFile: join(folder, 'tls.crt'), keyFile: join(folder, 'tls.key') };
    const { cert, key } = await certificate();
    await Promise.all([writeFile(tls.certFile, cert), writeFile(tls.keyFile, key)]);
    await restartWith({ tls });
    const page = await visit(home().replace('http:', 'https:'), { ignoreHTTPSErrors: true });
    await signInWith(page, world.hub.token);
    await expectToWork(page);
    expect(await page.context().cookies()).toMatchObject([{ secure: true, httpOnly: true }]);
  });

  it('a viewer works under a path behind a proxy that ends TLS', async () => {
    const tls = await certificate();
    const proxy = await startFrontProxy(world.operator.dashboardPort, { prefix: '/hub/fleet/', tls });
    const page = await visit(proxy.url, { ignoreHTTPSErrors: true });
    await signInWith(page, world.hub.token);
    await expectToWork(page);
    expect(await page.context().cookies()).toMatchObject([{ secure: true, path: '/hub/fleet/api' }]);
    await page.getByRole('button', { name: 'Sign out' }).click();
    await shows(page, 'You have signed out.');
    await expectNothingLeft(page, proxy.url);
    expect(await page.context().cookies()).toEqual([]);
  });
});

describe('behind an authenticating proxy', () => {
  const html = (status: number) => (response: ServerResponse) =>
    void response.writeHead(status, { 'content-type': 'text/html' }).end('<h1>At the proxy</h1>');

  async function signOn(token: string, search = '') {
    const proxy = await startFrontProxy(world.operator.dashboardPort);
    proxy.headers = { authorization: `Bearer ${token}` };
    proxy.answers.set('oauth2/sign_out', html(200));
    return { proxy, page: await visit(proxy.url + search) };
  }

  it('a long token needs no form, and signing out goes to the proxy and ends every tab', async () => {
    await account('long');
    const token = await longToken('long');
    expect(token.length).toBeGreaterThan(16 * 1024);
    const { page, proxy } = await signOn(token);
    await expectToWork(page);
    expect(await page.context().cookies()).toEqual([]);
    const other = await openTab(page, proxy.url + place);
    await panelOf(other);
    await page.getByRole('button', { name: 'Sign out' }).click();
    await shows(page, 'At the proxy');
    await shows(other, 'You have signed out.');
    await expectNothingLeft(other, proxy.url);
    await eventually(() => expect(proxy.streams).toBe(0));
    expect(JSON.stringify(world.logs)).not.toContain(token);
  });

  it.each([
    ['a redirect', (response: ServerResponse) => void response.writeHead(302, { location: '/login' }).end()],
    ['a 401', html(401)],
    ['a 403', html(403)],
    ['a page of its own', html(200)],
  ])('an idle page finds that the session has ended in %s', async (_, answer) => {
    const { page, proxy } = await signOn(world.hub.token, place);
    await page.clock.install();
    await page.reload();
    await panelOf(page);
    proxy.answers.set('api/live', answer);
    await page.clock.fastForward(60_000);
    await shows(page, 'Your single sign-on session has ended.');
    await expectNothingLeft(page, proxy.url);
    proxy.answers.clear();
    await page.getByRole('button', { name: 'Sign in again' }).click();
    await panelOf(page);
  });

  it('a token that the hub refuses is explained, and its session can be ended', async () => {
    const { page } = await signOn('from-another-issuer');
    await shows(page, 'The hub does not accept the token from your single sign-on.');
    expect(await page.getByLabel('Kubernetes token').isVisible()).toBe(false);
    await page.getByRole('button', { name: 'Sign out' }).click();
    await shows(page, 'At the proxy');
  });

  it('only the chosen header counts, and it outranks a cookie', async () => {
    await restartWith({ tokenHeader: 'x-forwarded-access-token', signOutUrl: undefined });
    const { page, proxy } = await signOn(world.hub.token);
    await signInWith(page, world.hub.token);
    await expectConnection(page, 'Live');
    proxy.headers = { 'x-forwarded-access-token': await account('forwarded') };
    await page.reload();
    await shows(page, `system:serviceaccount:${s.namespace}:forwarded`);
    expect(await page.getByRole('button', { name: 'Sign out' }).count()).toBe(0);
  });
});
