import type { RolloutStatus, WaveStatus } from '../../api/rollout-status.js';
import { nextSteps } from '../../inspect/rollout/next-steps.js';
import type { RolloutReport } from '../../inspect/rollout/report.js';
import { paint, plainText, table, type Style } from '../terminal.js';
import { counted } from '../words.js';
import { leftoversText } from './leftovers.js';
import { rollbackLines, rollbackSummary, windowSummary } from './rollback-text.js';
import { stepLines } from './steps-text.js';

type Phase = NonNullable<RolloutStatus['phase']> | WaveStatus['phase'];

const STYLES: Readonly<Record<Phase, Style>> = {
  Complete: 'green',
  Succeeded: 'green',
  Progressing: 'cyan',
  Soaking: 'cyan',
  AwaitingApproval: 'yellow',
  Paused: 'yellow',
  Halted: 'red',
  RolledBack: 'red',
  Invalid: 'red',
  Pending: 'dim',
};
const COUNTS = ['clusters', 'waiting', 'progressing', 'succeeded', 'failed'] as const;
const UNOBSERVED = 'The operator has yet to see the latest change to this rollout or its policies.';

const phaseText = (phase: Phase | undefined): string => (phase ? paint(STYLES[phase], phase) : 'Unknown');
const targetText = ({ target }: RolloutReport): string => plainText(`${target.kind}/${target.name}`);

function titled(headings: readonly string[], rows: readonly (readonly string[])[]): string {
  return rows.length > 0 ? table([headings.map((title) => paint('bold', title.toUpperCase())), ...rows]) : '';
}

function failuresText({ failed, failures = [] }: RolloutReport): string {
  const rows = failures.map(({ cluster, policy, reason, message }) =>
    [cluster, policy, reason, message].map(plainText),
  );
  const unlisted = failed - new Set(failures.map(({ cluster }) => cluster)).size;
  const more = unlisted > 0 ? `\nand ${unlisted} more` : '';
  return titled(['failed', 'policy', 'reason', 'message'], rows) + more;
}

function stepsText(report: RolloutReport): string {
  return nextSteps(report)
    .flatMap((step) => stepLines(step, report))
    .map(plainText)
    .join('\n');
}

export function rolloutText(report: RolloutReport): string {
  const { name, target, phase, revision, progress, message = '', observed, waves = [], policies } = report;
  const members = target.kind === 'PolicySet' ? `Policies: ${policies?.join(', ') ?? 'none'}` : '';
  const succeeded = progress ? `, ${plainText(progress)} succeeded` : '';
  const heading = `${plainText(name)} (${targetText(report)}): ${phaseText(phase)}, revision ${revision}${succeeded}`;
  return [
    [
      heading,
      plainText(members),
      plainText(message),
      ...rollbackLines(report).map(plainText),
      observed ? '' : UNOBSERVED,
    ]
      .filter(Boolean)
      .join('\n'),
    titled(
      ['wave', 'phase', ...COUNTS],
      waves.map((wave) => [
        plainText(wave.name),
        phaseText(wave.phase),
        ...COUNTS.map((field) => String(wave[field])),
      ]),
    ),
    failuresText(report),
    stepsText(report),
    leftoversText(report),
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function listText(reports: readonly RolloutReport[], namespace: string): string {
  const hasWindows = reports.some(({ shutClusters }) => shutClusters);
  const rows = reports.map((report) => [
    plainText(report.name),
    targetText(report),
    phaseText(report.phase),
    String(report.revision),
    plainText(report.currentWave ?? '-'),
    plainText(report.progress ?? '-'),
    String(report.failed),
    String(report.removals?.held ? report.removals.clusters : 0),
    ...(hasWindows ? [plainText(report.nextOpening ?? (report.shutClusters ? 'none in sight' : '-'))] : []),
  ]);
  return (
    titled(
      [
        'name',
        'target',
        'phase',
        'revision',
        'wave',
        'progress',
        'failed',
        'held removals',
        ...(hasWindows ? ['next opening'] : []),
      ],
      rows,
    ) || `The namespace ${plainText(namespace)} has no rollouts. Use -n for another.`
  );
}

/** One line for each step of a watch. */
export function progressText(report: RolloutReport): string {
  if (!report.observed) return UNOBSERVED;
  const { revision, phase, progress, failed, removals, message, soakEndsAt } = report;
  const wave = report.waves?.find(({ name }) => name === report.currentWave);
  const parts = [
    wave && `wave ${wave.name} ${wave.phase}${soakEndsAt ? ` until ${soakEndsAt}` : ''}`,
    progress && `${progress} succeeded`,
    failed > 0 && `${failed} failed`,
    report.rollback && rollbackSummary(report.rollback),
    windowSummary(report),
    report.rollbackError,
    removals?.held && `removals held for ${counted(removals.clusters, 'cluster')}`,
  ].filter((part) => typeof part === 'string');
  const summary = [`Revision ${revision}: ${phaseText(phase)}`, ...parts.map(plainText)].join(', ');
  // Any other message repeats the summary.
  return phase === 'Invalid' && message ? `${summary}. ${plainText(message)}` : summary;
}
