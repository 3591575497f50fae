import type { ObjectName } from '../../api/object.js';
import { ROLLOUT_ANNOTATIONS, type RolloutFailure } from '../../api/rollout-status.js';
import { shellWords } from '../../api/shell-words.js';
import type { RolloutReport } from './report.js';
import type { Step } from './step.js';

export function rolloutCommand(
  { namespace, name }: ObjectName,
  action: string,
  ...flags: readonly string[]
): string {
  return shellWords(['policy-propagator', 'rollout', action, name, '-n', namespace, ...flags]);
}

function undoWithdrawal({ namespace, name }: ObjectName): string {
  const { undo, undoNow } = ROLLOUT_ANNOTATIONS;
  return shellWords([
    'kubectl',
    'annotate',
    'policyrollout',
    name,
    '-n',
    namespace,
    `${undo}-`,
    `${undoNow}-`,
  ]);
}

/** What the clusters owe before the rollout can go on. */
function clusterStep(report: RolloutReport): Step | undefined {
  const { phase, rollback, currentWave, waves = [], failures = [] } = report;
  if (rollback) {
    const clusters = rollback.restored - rollback.compliant - rollback.nonCompliant;
    return clusters > 0 ? { kind: 'reports', clusters } : undefined;
  }
  const wave = waves.find(({ name }) => name === currentWave);
  if (!wave || phase === 'Invalid') return undefined;
  if (wave.progressing > 0) return { kind: 'reports', clusters: wave.progressing, wave: wave.name };
  const lost = failures.filter(({ reason }) => reason === 'Unreachable').length;
  const isEmptied =
    wave.phase === 'Progressing' && wave.waiting + wave.succeeded === 0 && wave.failed <= lost;
  return phase === 'Progressing' && isEmptied
    ? { kind: 'wave-emptied', wave: wave.name, command: rolloutCommand(report, 'retry') }
    : undefined;
}

/** What the rollout waits for, and the commands that give it. `rollout status` and the dashboard only word these. */
export function nextSteps(report: RolloutReport): Step[] {
  const { phase, observed, paused, timedOut, undoRefused, soakEndsAt, removals, rollback } = report;
  const { rollbackError, shutClusters, nextOpening, waves = [], failures = [] } = report;
  const command = (action: string, ...flags: readonly string[]): string =>
    rolloutCommand(report, action, ...flags);
  const has = (reason: RolloutFailure['reason']): boolean => failures.some((one) => one.reason === reason);
  const revision = ['--revision', String(report.revision)];
  const wave = waves.find((one) => one.phase === 'AwaitingApproval')?.name;
  const steps: readonly (Step | false | undefined)[] = [
    !observed && { kind: 'unobserved' },
    phase === 'Invalid' && { kind: 'invalid', command: command('status') },
    observed && phase !== 'Invalid' && !report.observedPolicies && { kind: 'no-policy' },
    rollbackError !== undefined && !undoRefused && { kind: 'snapshot-error', command: command('status') },
    soakEndsAt !== undefined && { kind: 'soak', until: soakEndsAt },
    rollback?.halted && { kind: 'undo-halted', command: command('undo', '--now') },
    rollback && rollback.nonCompliant > 0 && { kind: 'restored-violations' },
    rollback && { kind: 'rolled-back', command: command('retry') },
    !rollback && has('TemplateError') && { kind: 'template-errors' },
    phase === 'Halted' && has('NonCompliant') && { kind: 'violations' },
    undoRefused && { kind: 'undo-refused', command: undoWithdrawal(report) },
    !undoRefused && phase === 'Halted' && { kind: 'undo', command: command('undo', ...revision) },
    !rollback && timedOut && { kind: 'timed-out', command: command('retry') },
    // An invalid spec reads as paused, whatever is stored.
    paused &&
      (rollback !== undefined || phase !== 'Invalid') && {
        kind: 'paused',
        isRolledBack: rollback !== undefined,
        command: command('resume'),
      },
    wave !== undefined && {
      kind: 'approval',
      wave,
      command: command('approve', '--wave', wave, ...revision),
    },
    removals?.held && {
      kind: 'removals',
      clusters: removals.clusters,
      command: command('approve', '--removals'),
    },
    clusterStep(report),
    shutClusters ? { kind: 'window', clusters: shutClusters, opensAt: nextOpening } : undefined,
  ];
  return steps.filter((step) => typeof step === 'object');
}
