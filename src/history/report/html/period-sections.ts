// The lists of what began and ended: exemptions, overrides, violations and gaps.
import type { Gap, Override, Period, Report, Violation } from '../model.js';
import { durationText, GAP_CAUSES } from '../wording.js';
import { markup, type Content } from './markup.js';
import { cutNotice, type Section } from './section.js';
import { table, type Column } from './table.js';
import { absent, countText, detail, moment, nameList, numberText } from './text.js';

export const MOST_GAPS = 200;
const MOST_NAMES = 40;
/** A longer text would make a row that is taller than a printed page. */
const MOST_CHARACTERS = 1000;

const VIOLATION_ENDS: Readonly<Record<NonNullable<Violation['endedAs']>, string>> = {
  Compliant: 'Compliant',
  Pending: 'Pending',
  Disabled: 'Disabled or removed',
  Exempt: 'Exempted',
};

function prose(text: string): Content {
  const characters = Array.from(text);
  const rest = characters.length - MOST_CHARACTERS;
  if (rest <= 0) return text;
  const notice = absent(`and ${countText(rest, 'more character')} in the JSON form`);
  return markup`${characters.slice(0, MOST_CHARACTERS).join('')}… ${notice}`;
}

function periodColumns<Row extends Period>(
  { since, until }: Report,
  howEnded: (row: Row) => string | null = () => null,
): Column<Row>[] {
  const started = ({ startedAt }: Row): Content => [
    moment(startedAt),
    Date.parse(startedAt) < Date.parse(since) && detail('before the period'),
  ];
  const ended = (row: Row): Content => {
    if (row.endedAt === null) return markup`<b>Still open</b>`;
    const how = howEnded(row);
    const isLate = Date.parse(row.endedAt) > Date.parse(until);
    return [moment(row.endedAt), how !== null && detail(how), isLate && detail('after the period')];
  };
  return [
    { heading: 'Started', kind: 'time', cell: started },
    { heading: 'Ended', kind: 'time', cell: ended },
    { heading: 'Duration', kind: 'duration', cell: ({ seconds }) => durationText(seconds) },
  ];
}

function reasonOf({ reason }: Override): Content {
  if (reason === null) return absent('Withheld: the reader may not read this override');
  return reason === '' ? absent('None given') : prose(reason);
}

function overrideList(
  report: Report,
  title: string,
  rows: readonly Override[],
): Omit<Section, 'id' | 'lead'> {
  const columns: Column<Override>[] = [
    { heading: 'Policy and override', kind: 'name', cell: (row) => [row.policy, detail(row.override)] },
    { heading: 'Clusters', kind: 'text', cell: ({ clusters }) => nameList(clusters, MOST_NAMES) },
    ...periodColumns<Override>(report, ({ endedAs }) => endedAs),
    { heading: 'Expiry', kind: 'time', cell: ({ expiresAt }) => (expiresAt ? moment(expiresAt) : 'Never') },
    { heading: 'Reason', kind: 'prose', cell: reasonOf },
  ];
  return { title, count: rows.length, body: rows.length > 0 ? table({ caption: title, columns, rows }) : [] };
}

export function exemptionsSection(report: Report): Section {
  return {
    ...overrideList(report, 'Exemptions', report.exemptions),
    id: 'exemptions',
    lead:
      report.exemptions.length > 0
        ? 'An exemption takes a policy off a cluster. That time counts as exempt, and not as compliant.'
        : 'No exemption was recorded in this period.',
  };
}

export function overridesSection(report: Report): Section {
  return {
    ...overrideList(report, 'Overrides', report.overrides),
    id: 'overrides',
    lead:
      report.overrides.length > 0
        ? 'These clusters got a patched policy, and their verdicts are about the policy as patched.'
        : 'No override that patches a policy was recorded in this period.',
  };
}

function violationsLead({ violations: { length: listed }, violationCount }: Report): Content {
  if (violationCount === 0) return 'No violation was reported in this period.';
  const where = 'The JSON form of this report lists all of them, unless it is given a limit.';
  if (listed === 0) return cutNotice(`The violations are counted but not listed. ${where}`);
  return [
    'In order of their start. A duration is that of the whole violation, and for an open one it runs until the report was made.',
    listed < violationCount &&
      cutNotice(
        `The list has those that take up most of the period, and leaves out ${numberText(violationCount - listed)}. ${where}`,
      ),
  ];
}

export function violationsSection(report: Report): Section {
  const { violations: rows, violationCount } = report;
  const columns: Column<Violation>[] = [
    { heading: 'Cluster', kind: 'text', cell: ({ cluster }) => cluster },
    {
      heading: 'Policy and template',
      kind: 'name',
      cell: ({ policy, template, severity }) => [
        policy,
        detail(severity ? `${template} (${severity} severity)` : template),
      ],
    },
    {
      heading: 'Controls',
      kind: 'text',
      cell: ({ controls }) => (controls.length > 0 ? nameList(controls, MOST_NAMES) : absent('None')),
    },
    ...periodColumns<Violation>(report, ({ endedAs }) => endedAs && VIOLATION_ENDS[endedAs]),
  ];
  if (rows.some(({ message }) => message !== null)) {
    columns.push({
      heading: 'First message',
      kind: 'prose',
      cell: ({ message }) =>
        message === null ? absent('Not available') : markup`<samp>${prose(message)}</samp>`,
    });
  }
  return {
    id: 'violations',
    title: 'Violations',
    count: violationCount,
    lead: violationsLead(report),
    body: rows.length > 0 ? table({ caption: 'Violations', columns, rows }) : [],
  };
}

/** A gap of all clusters weighs most on the figures, so those are the last to be left out. */
function gapsToShow(gaps: readonly Gap[]): Gap[] {
  const ranked = gaps.toSorted(
    (left, right) =>
      Number(right.cluster === null) - Number(left.cluster === null) || right.seconds - left.seconds,
  );
  const shown = new Set(ranked.slice(0, MOST_GAPS));
  return gaps.filter((gap) => shown.has(gap));
}

export function gapsSection(report: Report): Section {
  const rows = gapsToShow(report.gaps);
  const rest = report.gaps.length - rows.length;
  const columns: Column<Gap>[] = [
    { heading: 'Cluster', kind: 'name', cell: ({ cluster }) => cluster ?? absent('All clusters') },
    ...periodColumns<Gap>(report),
    { heading: 'Cause', kind: 'prose', cell: ({ cause }) => GAP_CAUSES[cause] },
  ];
  return {
    id: 'gaps',
    title: 'Gaps in the record',
    count: report.gaps.length,
    lead: [
      rows.length > 0 ? 'This time counts as unknown.' : 'No gap was recorded in this period.',
      ' Time in which a cluster had not reported on a policy counts as unknown too, and is not listed.',
      rest > 0 &&
        cutNotice(
          `The list has the gaps of all clusters and then the longest, and leaves out ${numberText(rest)}. The JSON form of this report has every gap.`,
        ),
    ],
    body: rows.length > 0 ? table({ caption: 'Time that counts as unknown', columns, rows }) : [],
  };
}
