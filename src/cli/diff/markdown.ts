// A pull-request comment. A user's text stands only in code, where it can be no markup, link or mention.
import type { Group } from '../../inspect/preview/groups.js';
import { plainText } from '../terminal.js';
import { counted, someOf } from '../words.js';
import { bodyOf, differs, holdText, OBJECT_WORDS, totalLines, WORDS, type Report } from './report.js';

/** A job finds its earlier comment by this first line. */
const MARKER = '<!-- policy-propagator diff -->';

/** In bytes, which are never fewer than characters. With the fixed text they stay under GitHub's 65,536. */
const BUDGETS = { notes: 6000, table: 18_000, details: 38_000, oneDiff: 12_000 } as const;
const MAX_LINE_LENGTH = 500;

interface Entry extends Pick<Group, 'notes' | 'diff'> {
  /** Both are Markdown. */
  readonly subject: string;
  readonly outcome: string;
}

function clipped(text: string): string {
  const line = plainText(text);
  if (line.length <= MAX_LINE_LENGTH) return line;
  const start = line.slice(0, MAX_LINE_LENGTH).replace(/[\ud800-\udbff]$/, '');
  return `${start}… (${counted(line.length - start.length, 'more character')})`;
}

/** A backtick would end the span, and a bar would end a table's cell even inside one. */
function code(text: string): string {
  return `\`${clipped(text).replaceAll('`', '\\u0060').replaceAll('|', '\\u007c') || ' '}\``;
}

/** The fence is longer than any run of backticks in the lines. */
function fenced(language: string, lines: readonly string[]): string {
  const text = lines.join('\n');
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}${language}\n${text}\n${fence}`;
}

/** The first of the texts that fit the budget together, each with a blank line after it. */
function fitting(texts: readonly string[], budget: number): readonly string[] {
  let left = budget;
  const end = texts.findIndex((text) => (left -= Buffer.byteLength(text) + 2) < 0);
  return end < 0 ? texts : texts.slice(0, end);
}

function block(language: string, lines: readonly string[], budget: number, noun: string): string[] {
  if (lines.length === 0) return [];
  const shown = fitting(lines.map(clipped), budget);
  const rest = lines.length - shown.length;
  return [fenced(language, shown), ...(rest > 0 ? [`Left out: ${counted(rest, `more ${noun}`)}.`] : [])];
}

function entriesOf({ groups, objects = [] }: Report): Entry[] {
  return [
    ...groups.map(({ policy, action, clusters, notes, diff, rollout, window }) => {
      const wave = rollout?.wave === undefined ? '' : ` in wave ${code(rollout.wave)}`;
      const outcome = `${WORDS[action].heading} ${counted(clusters.length, 'cluster')}${wave}${holdText({ rollout, window })}: ${code(someOf(clusters))}`;
      return { subject: code(policy), outcome, notes, diff };
    }),
    ...objects.map((object) => ({
      subject: code(`${object.kind} ${object.name}`),
      outcome: OBJECT_WORDS[object.action].heading,
      ...bodyOf(object, groups),
    })),
  ];
}

function tableOf(entries: readonly Entry[]): string[] {
  if (entries.length === 0) return [];
  const rows = fitting(
    entries.map(({ subject, outcome }) => `| ${subject} | ${outcome} |`),
    BUDGETS.table,
  );
  const rest = entries.length - rows.length;
  const table = ['| Policy or object | Change |', '| --- | --- |', ...rows].join('\n');
  return [table, ...(rest > 0 ? [`Left out: ${counted(rest, 'more row')}.`] : [])];
}

function detailsOf(entries: readonly Entry[]): string[] {
  const sections = entries
    .filter(({ notes, diff }) => notes.length + diff.length > 0)
    .map(({ subject, outcome, notes, diff }) =>
      [
        `#### ${subject} ${outcome}`,
        ...block('text', notes, BUDGETS.notes, 'note'),
        ...block('diff', diff, BUDGETS.oneDiff, 'line'),
      ].join('\n\n'),
    );
  const shown = fitting(sections, BUDGETS.details);
  const rest = sections.length - shown.length;
  const omission = `Left out: the details of ${counted(rest, 'more change')}. Run \`diff\` without \`-o markdown\` to see everything.`;
  return [...shown, ...(rest > 0 ? [omission] : [])];
}

/** The totals always count everything, and each part says what it left out. */
export function markdownOf(report: Report): string {
  const entries = entriesOf(report);
  const totals = differs(report) ? totalLines(report).join(' ') : 'Nothing differs.';
  const parts = [
    MARKER,
    '### Policy changes',
    `**${totals}**`,
    `Compared ${report.compared}.`,
    ...block(
      'text',
      report.notes.map((note) => `note: ${note}`),
      BUDGETS.notes,
      'note',
    ),
    ...tableOf(entries),
    ...detailsOf(entries),
  ];
  return `${parts.join('\n\n')}\n`;
}
