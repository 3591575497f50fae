import { execFile } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import type { Browser, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { printable } from '../../src/api/printable.js';
import { connect } from '../../src/history/database/connect.js';
import { migrate } from '../../src/history/database/migrate.js';
import { settingsFromUrl } from '../../src/history/database/url-settings.js';
import type { Figures, Report, Shares } from '../../src/history/report/model.js';
import { durationText, percentOf, STATES } from '../../src/history/report/wording.js';
import { launchChromium } from '../support/chromium.js';
import { usePostgres } from '../support/postgres.js';
import { lists, seedHistory, type SeededHistory } from '../support/report-history.js';
import { day, QUARTER, quarterHistory } from '../support/report-quarter.js';
import { projectPath } from '../../src/api/project-path.js';

const database = usePostgres();
let browser: Browser;
let folder: string;
let json: Report;
const files = { quarter: '', empty: '', marked: '' };

/** A text with markup, control characters and a very long word, which tells which field it came from. */
const marked = (field: string) =>
  `${field}"'><img src=x><script>x</script>&lt;\u001b\u202e${'W'.repeat(150)}`;
const FIELDS = 'cluster policy template message standard category control override reason filter'.split(' ');

function markedHistory(): SeededHistory {
  // A slash would end the policy's name.
  const [cluster, policy] = [marked('cluster'), `ns/${marked('policy').replace('/', '')}`];
  const event = {
    cluster,
    policy,
    template: marked('template'),
    message: marked('message'),
    lists: lists([marked('standard')], [marked('category')], [marked('control')]),
  };
  const override = (effect: string, start: number) => ({
    kind: 'Override' as const,
    cluster,
    policy,
    name: marked('override'),
    details: { effect, reason: marked('reason') },
    start: day(start),
    end: day(start + 1),
  });
  return {
    events: [{ ...event, compliance: 'NonCompliant', time: day(1) }],
    periods: [
      override('Exempt', 5),
      override('Patch', 8),
      { kind: 'Unreachable', cluster, start: day(20), end: day(21) },
    ],
  };
}

async function store(history: SeededHistory) {
  const { client } = await connect(settingsFromUrl(await database.fresh()));
  try {
    await migrate(client);
    await seedHistory(client, history);
  } finally {
    await client.end();
  }
}

async function run(...args: string[]) {
  const period = ['--since', QUARTER.since, '--until', QUARTER.until];
  const line = [projectPath('bin/policy-propagator.js'), 'report', '--database-url', database.url];
  return (await promisify(execFile)(process.execPath, [...line, ...period, ...args])).stdout;
}

beforeAll(async () => {
  [browser, folder] = await Promise.all([launchChromium(), mkdtemp(join(tmpdir(), 'report-page-'))]);
  await store(quarterHistory());
  json = JSON.parse(await run('-o', 'json')) as Report;
  files.quarter = await run('-o', 'html');
  files.empty = await run('-o', 'html', '--control', 'AC-60');
  await store(markedHistory());
  files.marked = await run('-o', 'html', '--cluster', `${marked('cluster')},${marked('filter')}`);
  for (const [name, text] of Object.entries(files)) await writeFile(join(folder, `${name}.html`), text);
});
afterAll(async () => {
  await browser.close();
  await rm(folder, { recursive: true });
});

/** `problems` has every other request and everything on the console, where a breach of the CSP is reported. */
async function open(name: string, width = 1280) {
  const page = await browser.newPage({ viewport: { width, height: 900 } });
  onTestFinished(() => page.close());
  const url = pathToFileURL(join(folder, `${name}.html`)).href;
  const problems: string[] = [];
  page.on('request', (request) => request.url() !== url && problems.push(request.url()));
  page.on('console', (message) => problems.push(message.text()));
  await page.goto(url);
  return { page, problems };
}

const rowsOf = (page: Page, section: string) =>
  page
    .locator(`#${section} tbody tr`)
    .evaluateAll((rows) => rows.map((row) => [...row.children].map((cell) => cell.textContent)));

/** The page itself, and any cell, whose content is wider than it is. */
const overflowing = (page: Page) =>
  page
    .locator('html, tbody th, tbody td, thead th')
    .evaluateAll((all) =>
      all.filter((one) => one.scrollWidth > one.clientWidth + 1).map((one) => one.outerHTML.slice(0, 80)),
    );

const shares = ({ seconds }: Shares) => STATES.map((state) => percentOf(seconds, state));
const figures = (row: Figures) => [
  ...[row.clusters, row.violatingClusters, row.exemptClusters].map(String),
  '',
  ...shares(row),
];

test('the page shows the figures of the JSON form', async () => {
  const { page } = await open('quarter');
  expect(json.total.clusters).toBe(40);
  expect(await page.locator('.shares dd').allTextContents()).toEqual(shares(json.total));
  expect(await rowsOf(page, 'policies')).toEqual(json.policies.map((row) => [row.policy, ...figures(row)]));
  const controls = json.standards.flatMap((s) => s.categories).flatMap((c) => c.controls);
  expect(await rowsOf(page, 'controls')).toEqual(
    expect.arrayContaining(controls.map((row) => [expect.stringContaining(row.control), ...figures(row)])),
  );
  expect((await rowsOf(page, 'clusters')).sort()).toEqual(
    json.clusters.map((row) => [row.cluster, '', ...shares(row)]).sort(),
  );
  expect((await rowsOf(page, 'timeline')).map((row) => row.slice(2))).toEqual(json.timeline.map(shares));
  expect((await rowsOf(page, 'violations')).map((row) => [row[0], row[5], row[6]])).toEqual(
    json.violations.map((one) => [
      one.cluster,
      one.endedAt ? durationText(one.seconds) : expect.any(String),
      one.message,
    ]),
  );
  expect((await rowsOf(page, 'exemptions')).map((row) => [row[4], row[6]])).toEqual(
    json.exemptions.map((one) => [durationText(one.seconds), one.reason]),
  );
  expect(await rowsOf(page, 'gaps')).toHaveLength(4);
});

test('markup in any field stays text', async () => {
  const { page } = await open('marked');
  expect(await page.locator('img, script').count()).toBe(0);
  const text = await page.locator('body').innerText();
  for (const field of FIELDS) {
    const shown = printable(marked(field));
    expect(text).toContain(field === 'policy' ? shown.replace('/', '') : shown);
  }
  expect(files.marked.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
});

test.each(Object.keys(files))('the %s page asks for nothing, and fits a phone and paper', async (name) => {
  const { page, problems } = await open(name);
  for (const width of [1280, 1101, 821, 390]) {
    await page.setViewportSize({ width, height: 900 });
    expect(await overflowing(page), `at ${width} px`).toEqual([]);
  }
  // This is the width of A4 within the margins. Letter is wider.
  await page.setViewportSize({ width: 695, height: 900 });
  await page.emulateMedia({ media: 'print' });
  expect(await overflowing(page)).toEqual([]);
  expect(problems).toEqual([]);
});

test('a dark screen prints light, on A4 and on Letter', async () => {
  const { page } = await open('quarter');
  const ink = () => page.locator('h1').evaluate((title) => getComputedStyle(title).color);
  const light = await ink();
  await page.emulateMedia({ colorScheme: 'dark' });
  expect(await ink()).not.toBe(light);
  await page.emulateMedia({ media: 'print' });
  expect(await ink()).toBe(light);
  for (const format of ['A4', 'Letter']) {
    const pages = (await page.pdf({ format })).toString('latin1').match(/\/Type \/Page\b/g)?.length;
    expect(pages).toBeGreaterThan(3);
    expect(pages).toBeLessThan(12);
  }
});

test('an empty report says that it proves nothing, and prints on one page', async () => {
  const { page } = await open('empty');
  expect(await page.locator('#notes').innerText()).toContain('matches the control AC-60');
  expect(await page.locator('#nothing').innerText()).toContain('not evidence of compliance');
  expect(await page.locator('#summary').count()).toBe(0);
  expect((await page.pdf()).toString('latin1').match(/\/Type \/Page\b/g)).toHaveLength(1);
});
