import { ROLLOUT_ANNOTATIONS, type RolloutStatus, type WaveStatus } from '../api/rollout-status.js';
import { isApproved, owesApproval, type Rollout, type Wave } from '../api/rollout.js';

const NO_CLUSTERS = { clusters: 0, waiting: 0, progressing: 0, succeeded: 0, failed: 0 };

export function manualWavesOf({ spec }: Pick<Rollout, 'spec'>): Wave[] {
  return spec.waves.filter(({ approval }) => approval === 'Manual');
}

/** The highest of these annotation values. A counter that goes on from there never meets one of them. */
export function highestNumberOf(values: readonly (string | undefined)[]): number {
  return Math.max(0, ...values.flatMap((value = '') => (/^\d{1,15}$/.test(value) ? [Number(value)] : [])));
}

/** The highest revision that the annotations undo, or approve for any wave that the rollout has or once had. */
export function highestNamedRevision({ annotations }: Rollout): number {
  const prefix = ROLLOUT_ANNOTATIONS.approveWave('');
  const approvals = Object.entries(annotations).map(([key, value]) => (key.startsWith(prefix) ? value : ''));
  return highestNumberOf([
    ...approvals,
    annotations[ROLLOUT_ANNOTATIONS.undo],
    annotations[ROLLOUT_ANNOTATIONS.undoNow],
  ]);
}

interface ApprovalFacts {
  readonly isApproved: boolean;
  /** The wave is empty, or its clusters get the revision without waiting for it. */
  readonly isUnasked: boolean;
  /** A cluster of the wave waits for content that it has not had. */
  readonly isAwaited: boolean;
}

/** For a manual wave. Passing for want of clusters is no approval, so the wave goes on owing one. */
export function decideApproval(before: WaveStatus | undefined, facts: ApprovalFacts): WaveStatus['approval'] {
  if (facts.isApproved) return 'Given';
  if (facts.isAwaited || before?.approval === 'Due' || before?.phase === 'AwaitingApproval') return 'Due';
  if (before?.approval === 'Given') return 'Given';
  const passesUnasked = facts.isUnasked && before?.phase !== 'Succeeded';
  return passesUnasked || (before && owesApproval(before)) ? 'Owed' : 'NotNeeded';
}

/** The manual waves that have not approved the revision of `status`. One that was added or renamed since counts too. */
export function wavesOwingApproval(rollout: Rollout, status: RolloutStatus): string[] {
  return manualWavesOf(rollout)
    .map(({ name }) => name)
    .filter((name) => !isApproved({ ...rollout, status }, name))
    .filter((name) => owesApproval(status.waves?.find((wave) => wave.name === name)));
}

/** What a new revision inherits. With `owesAll`, every manual wave begins in debt. */
export function inheritedDebts(rollout: Rollout, owesAll: boolean): WaveStatus[] | undefined {
  const { status } = rollout;
  const earlier = status.revision > 0 ? wavesOwingApproval(rollout, status) : [];
  const debts = manualWavesOf(rollout).filter(({ name }) => owesAll || earlier.includes(name));
  return debts.length > 0
    ? debts.map(({ name }) => ({ name, phase: 'Pending', ...NO_CLUSTERS, approval: 'Owed' }))
    : undefined;
}

/** The waves of a revision that has completed, with the approvals that have come since. */
export function withLateApprovals(rollout: Rollout, status: RolloutStatus): RolloutStatus['waves'] {
  return status.waves?.map((wave) =>
    wave.approval && isApproved({ ...rollout, status }, wave.name) ? { ...wave, approval: 'Given' } : wave,
  );
}
