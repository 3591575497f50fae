import type { Figures, Override, Period, Report, Shares } from '../../history/report/model.js';
import {
  durationText,
  filterText,
  GAP_CAUSES,
  percentOf,
  STATES,
  wholeSeconds,
} from '../../history/report/wording.js';
import { paint, plainText, table } from '../terminal.js';
import { counted, someOf } from '../words.js';

const MOST_CLUSTERS = 20;
const MOST_GAPS = 100;
const STATE_HEADINGS = STATES.map((state) => state.toUpperCase());
const PERIOD_HEADINGS = ['STARTED', 'ENDED', 'DURATION'];

const shareCells = ({ seconds }: Shares): string[] => STATES.map((state) => percentOf(seconds, state));

function periodCells({ startedAt, endedAt, seconds }: Period, endedAs: string | null = null): string[] {
  const end = endedAt === null ? 'open' : wholeSeconds(endedAt) + (endedAs === null ? '' : ` (${endedAs})`);
  return [wholeSeconds(startedAt), end, durationText(seconds)];
}

function section(title: string, headings: readonly string[], rows: readonly (readonly string[])[]): string {
  const lines = [headings.map((heading) => paint('dim', heading)), ...rows.map((row) => row.map(plainText))];
  return rows.length === 0 ? '' : `${paint('bold', title)}\n${table(lines)}`;
}

function figuresSection(
  title: string,
  heading: string,
  rows: readonly (readonly [string, Figures])[],
): string {
  const clustersOf = ({ clusters, exemptClusters }: Figures): string =>
    exemptClusters > 0 ? `${clusters} (${exemptClusters} exempt)` : String(clusters);
  return section(
    title,
    [heading, 'CLUSTERS', ...STATE_HEADINGS],
    rows.map(([name, figures]) => [name, clustersOf(figures), ...shareCells(figures)]),
  );
}

function outlineRows({ total, standards }: Report): (readonly [string, Figures])[] {
  if (total.clusters === 0) return [];
  const rows: (readonly [string, Figures])[] = [['All', total]];
  for (const standard of standards) {
    rows.push([standard.standard || '(no standard)', standard]);
    for (const category of standard.categories) {
      // A policy that names nothing needs one line, not three.
      const controls = category.controls.filter(({ control }, _, all) => control !== '' || all.length > 1);
      if (category.category !== '' || controls.length > 0 || standard.categories.length > 1)
        rows.push([`  ${category.category || '(no category)'}`, category]);
      for (const control of controls) rows.push([`    ${control.control || '(no control)'}`, control]);
    }
  }
  return rows;
}

function clustersSection({ clusters }: Report): string {
  const worst = clusters
    .toSorted((left, right) => (left.shareCompliant ?? 0) - (right.shareCompliant ?? 0))
    .slice(0, MOST_CLUSTERS);
  return section(
    worst.length < clusters.length
      ? `The ${worst.length} least compliant of ${clusters.length} clusters (JSON and CSV have all)`
      : 'By cluster',
    ['CLUSTER', ...STATE_HEADINGS],
    worst.map((row) => [row.cluster, ...shareCells(row)]),
  );
}

function gapsSection({ gaps }: Report): string {
  const longest = new Set(gaps.toSorted((left, right) => right.seconds - left.seconds).slice(0, MOST_GAPS));
  return section(
    longest.size < gaps.length
      ? `The ${longest.size} longest of ${gaps.length} outages, which count as unknown (JSON and CSV have all)`
      : 'Outages, which count as unknown',
    ['CLUSTER', ...PERIOD_HEADINGS, 'CAUSE'],
    gaps
      .filter((gap) => longest.has(gap))
      .map((gap) => [gap.cluster ?? '(all)', ...periodCells(gap), GAP_CAUSES[gap.cause]]),
  );
}

function overridesSection(title: string, overrides: readonly Override[]): string {
  return section(
    title,
    ['POLICY', 'OVERRIDE', 'CLUSTERS', ...PERIOD_HEADINGS, 'EXPIRES', 'REASON'],
    overrides.map((entry) => [
      entry.policy,
      entry.override,
      someOf(entry.clusters),
      ...periodCells(entry, entry.endedAs),
      entry.expiresAt === null ? 'never' : wholeSeconds(entry.expiresAt),
      entry.reason ?? '',
    ]),
  );
}

export function reportText(report: Report): string[] {
  const { since, until, notes, total, policies, violations, violationCount, exemptions } = report;
  const filter = filterText(report);
  const sections = [
    paint(
      'bold',
      plainText(
        `Compliance from ${wholeSeconds(since)} until ${wholeSeconds(until)}${filter && `, for ${filter}`}`,
      ),
    ),
    figuresSection('Share of time, by standard, category and control', 'NAME', outlineRows(report)),
    figuresSection(
      'By policy',
      'POLICY',
      policies.map((row) => [row.policy, row]),
    ),
    clustersSection(report),
    total.clusters > 0 && violationCount === 0 ? 'No violation was reported.' : '',
    violations.length === 0 && violationCount > 0
      ? `${counted(violationCount, 'violation')}, not listed.`
      : '',
    section(
      'Violations',
      ['CLUSTER', 'POLICY', 'TEMPLATE', ...PERIOD_HEADINGS, 'MESSAGE'],
      violations.map((one) => [
        one.cluster,
        one.policy,
        one.template,
        ...periodCells(one, one.endedAs),
        one.message ?? '-',
      ]),
    ),
    overridesSection('Exemptions', exemptions),
    overridesSection('Overrides that patch a policy', report.overrides),
    gapsSection(report),
    notes.map((note) => plainText(`Note: ${note}`)).join('\n'),
  ];
  return [`${sections.filter(Boolean).join('\n\n')}\n`];
}
