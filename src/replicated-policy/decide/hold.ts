import type { RolloutRequirement } from '../../api/rollout-requirement.js';
import { isApproved, isStaged, owesApproval, type Rollout } from '../../api/rollout.js';
import type { Receipt } from '../../hub/rollout-receipt.js';
import type { ShutWindow } from '../../placement/windows/timetable.js';

/** Why a cluster keeps what it has. */
export type HoldReason =
  | { readonly kind: 'RolloutRequired'; readonly requirement: RolloutRequirement }
  /** The rollout's spec or status cannot be read. */
  | { readonly kind: 'Invalid' }
  /** The new content has a template error, so the last good replica stays. */
  | { readonly kind: 'TemplateError' }
  | { readonly kind: 'Paused' }
  | { readonly kind: 'Halted' }
  /** The cluster has, or is about to get, its content from before the revision. */
  | { readonly kind: 'RolledBack' }
  | { readonly kind: 'AwaitingApproval' }
  /** `after` names an earlier wave that has yet to succeed. */
  | { readonly kind: 'AwaitingTurn'; readonly after?: string }
  | { readonly kind: 'MaxRemovals' }
  | { readonly kind: 'WindowShut'; readonly window: ShutWindow }
  /** An agent prunes only under `enforce`, so it must see enforcement resume before it loses a template. */
  | { readonly kind: 'EnforcementResuming' };

/** What stands between one policy and its clusters. */
export interface Gates {
  readonly rollout?: Rollout;
  readonly requirement?: RolloutRequirement;
  /** Present while the cluster's maintenance windows let no change of the policy through. */
  readonly window?: ShutWindow;
}

interface ReplicaWrite {
  readonly kind: 'write';
  /** The cluster's wave, where the caller knows it. */
  readonly wave?: string;
  /** The receipt on the replica that is there now. */
  readonly receipt?: Receipt;
  /** It would replace a replica that has no template error with one that has. */
  readonly breaksTemplate?: boolean;
  /** It would begin a revision, which the present one's approvals and halt do not bind. */
  readonly isNewRevision?: boolean;
  /** It is one of a new cluster's first policies. */
  readonly isFirst?: boolean;
  /** It puts back what was last delivered, after someone else changed or deleted the replica. */
  readonly isRepair?: boolean;
}

interface ReplicaRemoval {
  readonly kind: 'removal';
  /** It undoes the policy's first delivery to the cluster. */
  readonly isRollback?: boolean;
  /** The policy has left a set whose rollout would bring it back with a rollback. */
  readonly isLeaving?: boolean;
}

export interface HoldFacts extends Gates {
  /** A `restore` writes the content that a rollback has ordered. */
  readonly change: ReplicaWrite | ReplicaRemoval | { readonly kind: 'restore' };
  /** A template that prunes is about to go, from this replica or one beside it, and has yet to enforce for long enough. */
  readonly isResuming?: boolean;
  /** Whether the rollout has permitted this very change. Only the operator knows, and others go by the status. */
  readonly isPermitted?: boolean;
}

function waveReasons(rollout: Rollout, { wave, receipt, isNewRevision }: ReplicaWrite): HoldReason[] {
  const { uid, spec, status } = rollout;
  const isManual = spec.waves.some(({ name, approval }) => name === wave && approval === 'Manual');
  const approval: HoldReason[] = isManual ? [{ kind: 'AwaitingApproval' }] : [];
  if (isNewRevision) return [...approval, { kind: 'AwaitingTurn' }];
  // A cluster that has had this revision is repaired at once.
  if (receipt?.rollout === uid && receipt.revision >= status.revision) return [];

  const own = status.waves?.find(({ name }) => name === wave);
  const isGiven = wave !== undefined && isApproved(rollout, wave);
  if (status.revision <= status.completedRevision) return !isGiven && owesApproval(own) ? approval : [];
  const halt: HoldReason[] = status.phase === 'Halted' ? [{ kind: 'Halted' }] : [];
  if (own?.phase === 'AwaitingApproval' && !isGiven) return [...halt, { kind: 'AwaitingApproval' }];
  const after = status.currentWave === wave ? undefined : status.currentWave;
  const isQueued = own?.phase === 'Pending' || (own?.waiting ?? 0) > 0;
  const renderPermit: HoldReason[] = isQueued ? [{ kind: 'AwaitingTurn', after }] : [];
  return [...halt, ...renderPermit, ...(isGiven ? [] : approval)];
}

function writeReasons(rollout: Rollout, write: ReplicaWrite, isPermitted: boolean | undefined): HoldReason[] {
  const { spec, errorMessage, statusError } = rollout;
  if (write.breaksTemplate && spec.onTemplateError === 'KeepLastGood') return [{ kind: 'TemplateError' }];
  const invalid: HoldReason[] =
    (errorMessage ?? (statusError && !write.isNewRevision)) ? [{ kind: 'Invalid' }] : [];
  if (!isStaged(rollout)) return invalid;
  const stops: HoldReason[] = [...invalid, ...(spec.paused ? [{ kind: 'Paused' } as const] : [])];
  if (isPermitted) return stops;
  if (rollout.status.rollback && !write.isNewRevision) return [...invalid, { kind: 'RolledBack' }];
  const reasons = [...stops, ...waveReasons(rollout, write)];
  return isPermitted === false && reasons.length === 0 ? [{ kind: 'AwaitingTurn' }] : reasons;
}

function rolloutReasons({ rollout, requirement, change, isPermitted }: HoldFacts): HoldReason[] {
  if (!rollout) return requirement ? [{ kind: 'RolloutRequired', requirement }] : [];
  if (change.kind === 'write') return writeReasons(rollout, change, isPermitted);
  if (rollout.errorMessage ?? rollout.statusError) return [{ kind: 'Invalid' }];
  if (change.kind === 'restore') return [];
  const turn: HoldReason[] = change.isLeaving ? [{ kind: 'AwaitingTurn' }] : [];
  if (isPermitted === undefined) return rollout.status.removals?.held ? [{ kind: 'MaxRemovals' }] : turn;
  if (isPermitted) return [];
  if (rollout.spec.maxRemovals !== undefined) return [{ kind: 'MaxRemovals' }];
  return requirement ? [{ kind: 'AwaitingTurn' }] : turn;
}

function windowReasons({ window, change, isResuming }: HoldFacts): HoldReason[] {
  const isRollback = change.kind === 'restore' || (change.kind === 'removal' && change.isRollback === true);
  if (!window || isRollback) return isResuming ? [{ kind: 'EnforcementResuming' }] : [];
  const passes =
    change.kind === 'write' &&
    (change.isRepair === true || (change.isFirst === true && window.admitsNewCluster));
  return passes ? [] : [{ kind: 'WindowShut', window }];
}

/** All that keeps one change from one cluster, with the rollout's most pressing reason first. Empty if it may pass. */
export function holdReasons(facts: HoldFacts): HoldReason[] {
  return [...rolloutReasons(facts), ...windowReasons(facts)];
}
