import { csvLines } from '../query/csv.js';
import type { Classification, Figures, Override, Period, Report, Shares } from './model.js';
import { filterText } from './wording.js';

const LINES_AT_ONCE = 1000;
const COLUMNS = [
  'record',
  'standard',
  'category',
  'control',
  'policy',
  'cluster',
  'clusters',
  'violating_clusters',
  'exempt_clusters',
  'share_compliant',
  'compliant_seconds',
  'violating_seconds',
  'pending_seconds',
  'exempt_seconds',
  'unknown_seconds',
  'template',
  'severity',
  'override',
  'started_at',
  'ended_at',
  'seconds',
  'ended_as',
  'expires_at',
  'reason',
  'message',
] as const;

type Line = Readonly<Partial<Record<(typeof COLUMNS)[number], string | number | null>>>;

const shareCells = ({ seconds, shareCompliant }: Shares): Line => ({
  share_compliant: shareCompliant,
  compliant_seconds: seconds.compliant,
  violating_seconds: seconds.violating,
  pending_seconds: seconds.pending,
  exempt_seconds: seconds.exempt,
  unknown_seconds: seconds.unknown,
});

const figureCells = (figures: Figures): Line => ({
  clusters: figures.clusters,
  violating_clusters: figures.violatingClusters,
  exempt_clusters: figures.exemptClusters,
  ...shareCells(figures),
});

const periodCells = ({ startedAt, endedAt, seconds }: Period): Line => ({
  started_at: startedAt,
  ended_at: endedAt,
  seconds,
});

const classificationCells = ({ standards, categories, controls }: Classification): Line => ({
  standard: standards.join(', '),
  category: categories.join(', '),
  control: controls.join(', '),
});

function* overrideLines(record: string, overrides: readonly Override[]): Iterable<Line> {
  for (const entry of overrides) {
    const { policy, override, reason, expiresAt, endedAs } = entry;
    const cells = {
      ...classificationCells(entry),
      ...periodCells(entry),
      expires_at: expiresAt,
      ended_as: endedAs,
    };
    for (const cluster of entry.clusters) yield { record, policy, cluster, override, reason, ...cells };
  }
}

function* linesOf(report: Report): Iterable<Line> {
  const period = { started_at: report.since, ended_at: report.until };
  yield { record: 'total', ...period, ...figureCells(report.total), message: filterText(report) };
  for (const message of report.notes) yield { record: 'note', message };
  for (const { standard, categories, ...ofStandard } of report.standards) {
    yield { record: 'standard', standard, ...figureCells(ofStandard) };
    for (const { category, controls, ...ofCategory } of categories) {
      yield { record: 'category', standard, category, ...figureCells(ofCategory) };
      for (const { control, policies, ...figures } of controls)
        yield {
          record: 'control',
          standard,
          category,
          control,
          policy: policies.join(', '),
          ...figureCells(figures),
        };
    }
  }
  for (const row of report.policies) yield { record: 'policy', policy: row.policy, ...figureCells(row) };
  for (const row of report.clusters) yield { record: 'cluster', cluster: row.cluster, ...shareCells(row) };
  yield* overrideLines('exemption', report.exemptions);
  yield* overrideLines('override', report.overrides);
  for (const gap of report.gaps)
    yield { record: 'gap', cluster: gap.cluster, reason: gap.cause, ...periodCells(gap) };
  for (const violation of report.violations) {
    const { policy, cluster, template, severity, endedAs, message } = violation;
    yield {
      record: 'violation',
      policy,
      cluster,
      template,
      severity,
      ended_as: endedAs,
      message,
      ...classificationCells(violation),
      ...periodCells(violation),
    };
  }
}

/** One table in pieces. Its first column says what a line is about, so that a spreadsheet can filter by it. */
export function* reportCsv(report: Report): Iterable<string> {
  const lines: (readonly Line[keyof Line][])[] = [COLUMNS];
  for (const line of linesOf(report)) {
    if (lines.push(COLUMNS.map((column) => line[column])) >= LINES_AT_ONCE) yield csvLines(lines.splice(0));
  }
  yield csvLines(lines);
}
