import type { FleetExplanation, Group } from '../../inspect/explain/explain-fleet.js';
import type { Explanation, Reason, TemplateRead } from '../../inspect/explain/explanation.js';
import { findingLines } from '../plan/text.js';
import { paint, plainText, table, type Style } from '../terminal.js';
import { counted, someOf } from '../words.js';

const MAX_GROUPS = 20;
const MAX_MESSAGES = 3;

const OUTCOMES: Readonly<Record<Explanation['outcome'], readonly [Style, string]>> = {
  'not-placed': ['dim', 'Not placed'],
  'delivery-failure': ['magenta', 'Delivery failure'],
  awaiting: ['cyan', 'Awaiting a report'],
  pending: ['yellow', 'Pending'],
  violation: ['red', 'Violation'],
  compliant: ['green', 'Compliant'],
};

const SIGNS: Readonly<Record<Reason['effect'], string>> = {
  places: '+',
  withholds: '-',
  modifies: '~',
  none: '.',
};

function indented(lines: readonly string[]): string[] {
  return lines.map((line) => `  ${line}`);
}

function section(title: string, lines: readonly string[]): string[] {
  return lines.length === 0 ? [] : ['', paint('bold', title), ...indented(lines)];
}

function reasonLine({ effect, text }: Reason): string {
  return `${SIGNS[effect]} ${plainText(text)}`;
}

function readRow({ template, kind, namespace, name, selector, key, found }: TemplateRead): string[] {
  const object = [namespace, name || '*'].filter(Boolean).join('/');
  const part = [selector && `matching ${selector}`, key && `key ${key}`].filter(Boolean);
  return [template, [kind, object, ...part].join(' '), found ? 'found' : 'not found'].map(plainText);
}

function templateLines(templates: Explanation['templates'], maxMessages: number): string[] {
  return templates
    .flatMap(({ name, compliance, error, messages }) => [
      `${name}: ${compliance ?? 'no report'}`,
      ...indented([
        ...(error === undefined ? [] : [`error: ${error}`]),
        ...messages
          .slice(0, maxMessages)
          .filter(({ text }) => text !== error)
          .map(({ time, text }) => (time ? `${time}  ${text}` : text)),
      ]),
    ])
    .map(plainText);
}

export function cellText({
  policy,
  cluster,
  outcome,
  summary,
  reasons,
  reads,
  templates,
  plan = [],
}: Explanation): string {
  return [
    `${plainText(`${policy} on ${cluster}`)}: ${paint(...OUTCOMES[outcome])}`,
    plainText(summary),
    ...section('Why', reasons.map(reasonLine)),
    ...section('Reads', reads.length === 0 ? [] : table(reads.map(readRow)).split('\n')),
    ...section('Templates', templateLines(templates, MAX_MESSAGES)),
    ...section(
      'If enforced',
      plan.flatMap((finding) => findingLines(finding)),
    ),
  ].join('\n');
}

function groupLines({ outcome, summary, reasons, clusters, example }: Group): string[] {
  const troubled = example.templates.filter(
    ({ compliance = 'Compliant', error }) => compliance !== 'Compliant' || error !== undefined,
  );
  return [
    '',
    `${paint(...OUTCOMES[outcome])} on ${counted(clusters.length, 'cluster')}: ${plainText(someOf(clusters))}`,
    ...indented([
      plainText(summary),
      ...reasons.map(reasonLine),
      ...(troubled.length > 0
        ? [`On ${plainText(example.cluster)}:`, ...indented(templateLines(troubled, 1))]
        : []),
    ]),
  ];
}

export function fleetText({ policy, groups, notes }: FleetExplanation): string {
  const clustersIn = (some: readonly Group[]): number =>
    some.reduce((sum, { clusters }) => sum + clusters.length, 0);
  const placed = clustersIn(groups.filter(({ outcome }) => outcome !== 'not-placed'));
  const rest = groups.slice(MAX_GROUPS);
  return [
    `${plainText(policy)} is placed on ${placed} of ${counted(clustersIn(groups), 'cluster')}.`,
    ...notes,
    ...groups.slice(0, MAX_GROUPS).flatMap(groupLines),
    ...(rest.length > 0
      ? [
          '',
          `${counted(rest.length, 'more answer')} for ${counted(clustersIn(rest), 'cluster')}. Use -o yaml for all.`,
        ]
      : []),
  ].join('\n');
}
