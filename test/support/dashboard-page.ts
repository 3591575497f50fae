import { readFile } from 'node:fs/promises';
import type { Browser, BrowserContextOptions, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { launchChromium } from './chromium.js';
import { eventually } from './eventually.js';

/**
 * Starts Chromium for a test file. Each visit has a profile of its own, and `page.context().newPage()` opens another
 * tab in it. The test fails if a tab throws, breaks its content security policy or asks another origin for anything.
 */
export function useBrowser(): (url: string, options?: BrowserContextOptions) => Promise<Page> {
  let browser: Browser | undefined;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());

  return async (url, options) => {
    const context = await browser!.newContext({ viewport: { width: 1440, height: 900 }, ...options });
    const faults: string[] = [];
    context.setDefaultTimeout(20_000);
    context.on('weberror', (error) => faults.push(error.error().message));
    context.on('request', (request) => {
      if (new URL(request.url()).origin !== new URL(url).origin) faults.push(request.url());
    });
    await context.addInitScript(
      `addEventListener('securitypolicyviolation', (event) => { throw new Error(event.violatedDirective); })`,
    );
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    const page = await context.newPage();
    await page.goto(url);
    return page;
  };
}

export const cell = (page: Page, label: string) => page.locator(`[role=gridcell][aria-label="${label}"]`);

export const expectConnection = (page: Page, label: 'Live' | 'Reconnecting' | 'Stale') =>
  page.locator('#connection', { hasText: label }).waitFor({ timeout: 40_000 });

/** Another tab of the same profile. */
export async function openTab(page: Page, url: string): Promise<Page> {
  const tab = await page.context().newPage();
  await tab.goto(url);
  return tab;
}

export async function signInWith(page: Page, token: string): Promise<void> {
  await page.getByLabel('Kubernetes token').fill(token);
  await page.getByRole('button', { name: 'Sign in', exact: true }).click();
}

export async function exportCsv(page: Page): Promise<{ name: string; text: string }> {
  const [file] = await Promise.all([page.waitForEvent('download'), page.locator('#export').click()]);
  return { name: file.suggestedFilename(), text: await readFile(await file.path(), 'utf8') };
}

export const expectRows = (page: Page, names: readonly string[]) =>
  eventually(async () =>
    expect(await page.locator('[role=rowheader] .name').allTextContents()).toEqual(names),
  );
