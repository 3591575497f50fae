// Which cells wait for a change. It answers as `explain` does, from what the caches have.
import { isStaged, type Rollout } from '../../api/rollout.js';
import type { Receipt } from '../../hub/rollout-receipt.js';
import type { ShutWindow } from '../../placement/windows/timetable.js';
import { holdReasons, type Gates } from '../../replicated-policy/decide/hold.js';
import type { Content } from './intent.js';

export interface HeldPolicy extends Omit<Gates, 'window'> {
  readonly name: string;
}

export interface HeldCell {
  readonly cluster: string;
  /** `absent` has no replica, and `unwanted` has one though the policy is no longer placed there. */
  readonly content: Content | 'absent' | 'unwanted';
  readonly wave?: string;
  readonly receipt?: Receipt;
  readonly window?: ShutWindow;
  readonly isResuming?: boolean;
}

/** A cell that is `rolled-back` is held too, since it gets nothing new until the rollback ends. */
export type Standing = 'free' | 'held' | 'rolled-back';

/** `doubtful` is held if it lacks the rollout's revision, which the cell alone does not tell. */
function standingOf({ name, rollout, requirement }: HeldPolicy, cell: HeldCell): Standing | 'doubtful' {
  const { cluster, content, wave, receipt, window, isResuming } = cell;
  const change =
    content === 'unwanted'
      ? ({ kind: 'removal', isLeaving: rollout?.status.leaving?.includes(name) } as const)
      : ({ kind: 'write', wave, receipt } as const);
  const reasons = holdReasons({ rollout, requirement, window, isResuming, change });
  if (rollout && reasons.some(({ kind }) => kind === 'RolledBack')) {
    if (content === 'absent' || isRestored(receipt, rollout)) return 'rolled-back';
    return content === 'behind' ? 'held' : 'free';
  }
  if (content === 'absent' || content === 'unwanted') return reasons.length > 0 ? 'held' : 'free';
  const keepsLastGood = rollout?.status.failures?.some(
    (failure) => failure.reason === 'TemplateError' && failure.cluster === cluster && failure.policy === name,
  );
  if (keepsLastGood) return 'held';
  if (content === 'current' || reasons.length === 0) return 'free';
  if (content === 'behind') return 'held';
  return rollout && !hasRevision(receipt, rollout) ? 'doubtful' : 'free';
}

function hasRevision(receipt: Receipt | undefined, { uid, status }: Rollout): boolean {
  return receipt?.rollout === uid && receipt.revision >= status.revision;
}

function isRestored(receipt: Receipt | undefined, rollout: Rollout): boolean {
  return receipt?.restored === true && hasRevision(receipt, rollout);
}

/**
 * A status counts the clusters that wait in each wave, and does not name them. Where that count takes in every
 * cluster that could be waiting, they all are. With several policies, it does not tell for which of them.
 */
function wavesThatWaitWhole(rollout: Rollout | undefined, candidates: readonly HeldCell[]): Set<string> {
  if (!rollout || !isStaged(rollout)) return new Set();
  const { waves = [], policies = [] } = rollout.status;
  if (policies.length > 1) return new Set();
  const counts = new Map<string | undefined, number>();
  for (const { wave, content } of candidates)
    if (content !== 'unwanted') counts.set(wave, (counts.get(wave) ?? 0) + 1);
  return new Set(
    waves.filter(({ name, waiting }) => waiting >= (counts.get(name) ?? 0)).map(({ name }) => name),
  );
}

/** `cells` are all those of one policy that something may hold. The answers are in their order. */
export function standingsOf(policy: HeldPolicy, cells: readonly HeldCell[]): Standing[] {
  const standings = cells.map((cell) => standingOf(policy, cell));
  const candidates = cells.filter((_, index) => standings[index] !== 'free');
  const waiting = wavesThatWaitWhole(policy.rollout, candidates);
  return standings.map((standing, index) => {
    if (standing !== 'doubtful') return standing;
    return waiting.has(cells[index]?.wave ?? '') ? 'held' : 'free';
  });
}
