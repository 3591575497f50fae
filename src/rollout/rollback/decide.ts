import type { RollbackStatus, RolloutStatus } from '../../api/rollout-status.js';
import { requestedUndo, type Rollout } from '../../api/rollout.js';
import { formatTime } from '../../api/time.js';
import type { ClusterFacts, ReplicaFacts } from '../cluster-progress.js';
import { decideRollout } from '../decide.js';
import type { Violations } from '../violations.js';

const NO_CLUSTERS = { pending: 0, restored: 0, compliant: 0, nonCompliant: 0, unrestorable: 0, unserved: 0 };

/**
 * The rollback that the status or the annotations call for, if any. `storedRevision` is that of the snapshot, which
 * is what a completed revision goes back to. A revision that `isRepeat` has content that was rolled back before.
 */
export function rollbackToBegin(
  { spec, annotations }: Rollout,
  status: RolloutStatus,
  { storedRevision, isRepeat }: { readonly storedRevision: number | undefined; readonly isRepeat: boolean },
  now: number,
): RollbackStatus | undefined {
  const request = requestedUndo({ annotations, status });
  if (!request && !isRepeat && !(spec.onFailure === 'Rollback' && status.phase === 'Halted'))
    return undefined;
  const isComplete = status.completedRevision >= status.revision;
  return {
    cause: request ? 'Requested' : isRepeat ? 'Repeated' : 'Halted',
    toRevision: isComplete ? (storedRevision ?? status.revision) : status.completedRevision,
    startedAt: formatTime(now),
    staged: isComplete && request === 'staged',
    halted: false,
    ...NO_CLUSTERS,
  };
}

export interface RollbackFacts {
  /** Their receipts are those from after the revision that is restored. */
  readonly clusters: readonly ClusterFacts[];
  /** Whether it is known what the replica's cluster had before. */
  readonly isSaved: (replicaKey: string) => boolean;
  /** When the replica's restore was ordered, if it has been. */
  readonly orderedAt: (replicaKey: string) => number | undefined;
  readonly violations: Violations;
  readonly now: number;
}

interface RollbackDecision {
  readonly status: RolloutStatus;
  /** The keys of the replicas that are to be as they were before, and to stay so. */
  readonly restored: readonly string[];
  readonly validUntil: number;
}

export const hasRevision = ({ receipt }: ReplicaFacts): boolean => receipt !== undefined && !receipt.restored;

function countClusters({ clusters, isSaved }: RollbackFacts): typeof NO_CLUSTERS {
  const counts = { ...NO_CLUSTERS };
  for (const { replicas } of clusters) {
    const changed = replicas.filter(hasRevision);
    const verdicts = replicas.flatMap(({ receipt }) => (receipt?.restored ? [receipt.verdict] : []));
    if (replicas.some(({ key, state, receipt }) => state === 'waiting' && !receipt && !isSaved(key)))
      counts.unserved++;
    if (changed.some(({ key }) => isSaved(key))) counts.pending++;
    else if (changed.length > 0) counts.unrestorable++;
    else if (verdicts.length > 0) {
      counts.restored++;
      if (verdicts.includes('NonCompliant')) counts.nonCompliant++;
      else if (!verdicts.includes(undefined)) counts.compliant++;
    }
  }
  return counts;
}

/** The earlier content as a revision like any other. No window, pause or approval holds it. */
function throughWaves(rollout: Rollout, status: RolloutStatus, facts: RollbackFacts): RollbackDecision {
  const asChange = (replica: ReplicaFacts): ReplicaFacts => {
    const { key, cluster, policy, receipt } = replica;
    if (hasRevision(replica) && facts.isSaved(key))
      return { key, cluster, policy, state: 'waiting', grantedAt: facts.orderedAt(key) };
    return { key, cluster, policy, state: 'delivered', receipt: receipt?.restored && receipt };
  };
  const waves = rollout.spec.waves.map((wave) => ({ ...wave, approval: undefined }));
  const decision = decideRollout(
    { ...rollout, spec: { ...rollout.spec, waves, paused: false } },
    { ...status, completedRevision: status.revision - 1 },
    facts.clusters.map((cluster) => ({ ...cluster, replicas: cluster.replicas.map(asChange) })),
    facts.now,
    facts.violations,
  );
  const { completedRevision } = status;
  return {
    status: { ...decision.status, completedRevision },
    restored: decision.granted,
    validUntil: decision.validUntil,
  };
}

/** Which replicas go back now. Those that lack the revision are included, so that their drift is repaired. */
export function decideRollback(
  rollout: Rollout,
  before: RolloutStatus,
  rollback: RollbackStatus,
  facts: RollbackFacts,
): RollbackDecision {
  const saved = facts.clusters.flatMap(({ replicas }) => replicas.filter(({ key }) => facts.isSaved(key)));
  const [changed, others] = [saved.filter(hasRevision), saved.filter((replica) => !hasRevision(replica))];
  const staged = rollback.staged && requestedUndo({ ...rollout, status: before }) !== 'now';
  // The waves of the revision itself say nothing of its undoing.
  const status =
    staged && before.rollback
      ? before
      : { ...before, waves: undefined, currentWave: undefined, progress: undefined };
  const decision = staged
    ? throughWaves(rollout, status, facts)
    : { status, restored: changed.map(({ key }) => key), validUntil: Infinity };
  const counts = countClusters(facts);
  const halted = staged && decision.status.phase === 'Halted' && counts.pending > 0;
  return {
    status: {
      ...decision.status,
      phase: 'RolledBack',
      rollback: { ...rollback, staged, halted, ...counts },
      shutClusters: undefined,
      nextOpening: undefined,
    },
    restored: [...decision.restored, ...others.map(({ key }) => key)],
    validUntil: decision.validUntil,
  };
}
