import { expect, test } from 'vitest';
import { markup } from '../../../src/history/report/html/markup.js';
import { reportHtml } from '../../../src/history/report/html/page.js';
import { timeTicks } from '../../../src/history/report/html/time-ticks.js';
import type { Report, Violation } from '../../../src/history/report/model.js';
import { NO_FILTER } from '../../../src/history/report/request.js';
import { lists } from '../../support/report-history.js';

const span = { since: '2025-01-01T00:00:00Z', until: '2025-01-02T00:00:00Z' };
const period = { startedAt: span.since, endedAt: null, seconds: 60 };
const shares = (compliant: number) => ({
  seconds: { compliant, violating: 1000 - compliant, pending: 0, exempt: 0, unknown: 0 },
  shareCompliant: compliant / 1000,
});
const violation = (message: string | null): Violation => ({
  ...period,
  ...lists(),
  cluster: 'east',
  policy: 'ns/p',
  template: 't',
  severity: null,
  endedAs: null,
  message,
});

function page(parts: Partial<Report>): string {
  const report: Report = {
    ...span,
    generatedAt: span.until,
    filter: NO_FILTER,
    notes: [],
    total: { ...shares(900), clusters: 1, violatingClusters: 1, exemptClusters: 0 },
    timeline: [{ ...span, ...shares(900) }],
    standards: [],
    policies: [],
    clusters: [],
    exemptions: [],
    overrides: [],
    gaps: [],
    violationCount: parts.violations?.length ?? 0,
    violations: [],
    ...parts,
  };
  return [...reportHtml(report)].join('');
}

test('values are escaped once, however deeply they are nested', () => {
  const text = markup`<p>${['<"&\u202e', false, 0, [markup`<b>${"'"}</b>`]]}</p>`;
  expect(String(text)).toBe('<p>&#60;&#34;&#38;\\u202e0<b>&#39;</b></p>');
});

test('of many clusters, the worst are shown and the rest are counted', () => {
  const clusters = Array.from({ length: 130 }, (_, n) => ({ cluster: `c${n}`, ...shares(1000 - n) }));
  const text = page({ clusters });
  const shown = text.match(/(?<=scope="row">)c\d+/g);
  expect([shown?.length, shown?.[0], shown?.at(-1)]).toEqual([100, 'c129', 'c30']);
  expect(text).toContain('leaves out 30.');
});

test('a cut list of gaps keeps those of all clusters', () => {
  const outages = Array.from({ length: 205 }, () => ({
    ...period,
    cluster: 'c',
    cause: 'Unreachable' as const,
  }));
  const text = page({ gaps: [...outages, { ...period, seconds: 1, cluster: null, cause: 'NotRecording' }] });
  expect(text).toContain('No operator was recording');
  expect(text).toContain('leaves out 6.');
});

test('violations and messages that are cut say so', () => {
  expect(page({ violations: [violation('m')], violationCount: 1501 })).toContain('leaves out 1,500.');
  expect(page({ violationCount: 3 })).toContain('counted but not listed');
  expect(page({ violations: [violation('😀'.repeat(1002))] })).toContain('and 2 more characters');
});

test('the column of messages is there only if there is a message', () => {
  expect(page({ violations: [violation(null)] })).not.toContain('First message');
  expect(page({ violations: [violation(null), violation('m')] })).toContain('First message');
});

test('a withheld reason differs from an empty one', () => {
  const exemption = { ...period, ...lists(), clusters: ['c'], policy: 'ns/p', override: 'o' };
  const withReason = (reason: string | null) =>
    page({ exemptions: [{ ...exemption, reason, expiresAt: null, endedAs: null }] });
  expect(withReason(null)).toContain('Withheld');
  expect(withReason('')).toContain('None given');
});

test.each([
  ['2025-01-01T21:10Z', '2025-01-02T01:30Z', '22:00, 23:00, Jan 2, 01:00'],
  ['2025-01-01T12:00Z', '2025-01-31T12:00Z', 'Jan 2, Jan 9, Jan 16, Jan 23, Jan 30'],
  ['2024-02-10T00:00Z', '2025-01-05T00:00Z', 'Mar 2024, May 2024, Jul 2024, Sep 2024, Nov 2024, Jan 2025'],
])('the axis from %s until %s has round ticks', (since, until, labels) => {
  const ticks = timeTicks(Date.parse(since), Date.parse(until));
  expect(ticks.map(({ label }) => label).join(', ')).toBe(labels);
});
