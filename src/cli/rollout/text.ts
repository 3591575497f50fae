import type { RemovalsStatus, RolloutFailure, RolloutStatus, WaveStatus } from '../../api/rollout-status.js';
import type { Rollout } from '../../api/rollout.js';
import { formatTime, parseTime } from '../../api/time.js';
import { millisOf } from '../../rollout/wave-progress.js';
import { paint, plainText, table, type Style } from '../terminal.js';
import { counted } from '../words.js';
import { leftoversText } from './leftovers.js';
import { isObserved, isUndoRefused, type ObservedRollout } from './observed-rollout.js';
import {
  commandFor,
  rollbackLines,
  rollbackSummary,
  stepsAfterRollback,
  undoSteps,
  windowSummary,
} from './rollback-text.js';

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

export interface RolloutReport extends RolloutStatus {
  readonly namespace: string;
  readonly name: string;
  readonly target: Rollout['spec']['targetRef'];
  readonly paused: boolean;
  readonly observed: boolean;
  /** An annotation asks for an undo, and `rollbackError` says why there is none. */
  readonly undoRefused?: true;
  /** When the wave that is soaking succeeds, unless a cluster relapses. */
  readonly soakEndsAt?: string;
}

function soakEndOf({ spec, status }: Rollout): string | undefined {
  const soaking = status.waves?.find(({ phase }) => phase === 'Soaking');
  const since = parseTime(soaking?.soakingSince);
  const soakMs = millisOf(spec.waves.find(({ name }) => name === soaking?.name)?.minSuccessTime, Infinity);
  return since === undefined || soakMs === Infinity ? undefined : formatTime(since + soakMs);
}

export function reportOf(rollout: ObservedRollout): RolloutReport {
  const { namespace, name, spec, status } = rollout;
  return {
    namespace,
    name,
    target: spec.targetRef,
    paused: spec.paused,
    observed: isObserved(rollout),
    ...(isUndoRefused(rollout) && { undoRefused: true }),
    ...status,
    soakEndsAt: soakEndOf(rollout),
  };
}

const phaseText = (phase: Phase | undefined): string => (phase ? paint(STYLES[phase], phase) : 'Unknown');
const targetText = ({ target }: RolloutReport): string => plainText(`${target.kind}/${target.name}`);

function titled(headings: readonly string[], rows: readonly (readonly string[])[]): string {
  return rows.length > 0 ? table([headings.map((title) => paint('bold', title.toUpperCase())), ...rows]) : '';
}

/** Such as `25 clusters: a, b and 23 more`. It is not escaped. */
export function sampleText({ clusters, sample = [] }: RemovalsStatus): string {
  const more = clusters > sample.length ? ` and ${clusters - sample.length} more` : '';
  return counted(clusters, 'cluster') + (sample.length > 0 ? `: ${sample.join(', ')}${more}` : '');
}

function failuresText({ failed, failures = [] }: RolloutReport): string {
  const rows = failures.map(({ cluster, policy, reason, message }) =>
    [cluster, policy, reason, message].map(plainText),
  );
  const unlisted = failed - new Set(failures.map(({ cluster }) => cluster)).size;
  const more = unlisted > 0 ? `\nand ${unlisted} more` : '';
  return titled(['failed', 'policy', 'reason', 'message'], rows) + more;
}

/** What the rollout waits for, and the command that gives it. */
function nextSteps(report: RolloutReport): string {
  const { phase, paused, revision, timedOut, soakEndsAt, removals, rollback } = report;
  const { waves = [], failures = [] } = report;
  const command = (action: string, flags = ''): string => commandFor(report, action, flags);
  const wave = waves.find((one) => one.phase === 'AwaitingApproval')?.name;
  const has = (reason: RolloutFailure['reason']): boolean => failures.some((one) => one.reason === reason);
  const isIdle = report.observed && phase !== 'Invalid' && !report.observedPolicies;
  return [
    isIdle && 'It governs no policy: its target does not exist or is empty, or another rollout comes first.',
    soakEndsAt && `The soak ends at ${soakEndsAt}, unless a cluster relapses.`,
    rollback && stepsAfterRollback(report, rollback),
    !rollback &&
      has('TemplateError') &&
      'Clusters with a template error keep their last good replica until the template renders.',
    phase === 'Halted' &&
      has('NonCompliant') &&
      'Fix the clusters that do not comply, or edit or revert the policy.',
    undoSteps(report),
    !rollback && timedOut && ['To restart the deadlines, and go on without lost clusters:', command('retry')],
    paused &&
      !rollback &&
      phase !== 'Invalid' && ['It is paused, so no change is delivered. To go on:', command('resume')],
    wave && [`To approve the wave ${wave}:`, command('approve', ` --wave ${wave} --revision ${revision}`)],
    removals?.held && [
      `Removals are held for ${sampleText(removals)}. To approve them:`,
      command('approve', ' --removals'),
    ],
  ]
    .flat()
    .filter((line) => typeof line === 'string')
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
    nextSteps(report),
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
