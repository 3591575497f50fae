import { countOfLeftovers, leftoverPhrases, mergeLeftovers } from '../api/leftovers.js';
import type { RolloutStatus } from '../api/rollout-status.js';
import type { ClusterFacts } from './cluster-progress.js';

const MAX_BYTES = 4000;
const MAX_IN_MESSAGE = 3;

/** The status, with the leftovers of its clusters' receipts while it is halted or rolled back. */
export function withLeftovers(
  { status, clusters }: { readonly status: RolloutStatus; readonly clusters: readonly ClusterFacts[] },
  stored: RolloutStatus,
): RolloutStatus {
  if (status.phase !== 'Halted' && status.phase !== 'RolledBack') return { ...status, leftovers: undefined };
  const parts = clusters.flatMap(({ replicas }) =>
    replicas.flatMap(({ receipt }) => receipt?.leftovers ?? []),
  );
  const earlier = stored.revision === status.revision ? stored.leftovers : undefined;
  // A replica that is deleted takes its receipt along, and not what it has left on its cluster.
  const kept = earlier && earlier.replicas > parts.length ? earlier : undefined;
  const merged = mergeLeftovers(kept ? [kept, ...parts] : parts, MAX_BYTES);
  const replicas = kept?.replicas ?? parts.length;
  return { ...status, leftovers: countOfLeftovers(merged) > 0 ? { ...merged, replicas } : undefined };
}

/** One sentence for the status's message. */
export function describeLeftovers({ phase, leftovers }: RolloutStatus): string | undefined {
  const lead =
    phase === 'RolledBack' ? 'The rollback leaves behind' : 'A revert or an undo would leave behind';
  return leftovers && `${lead}: ${leftoverPhrases(leftovers, MAX_IN_MESSAGE).join('; ')}.`;
}

/** For an Event, when a new revision takes the list out of the status. Whoever reverts in Git may not have seen it. */
export function describeDroppedLeftovers(before: RolloutStatus, after: RolloutStatus): string | undefined {
  if (!before.leftovers || after.revision === before.revision) return undefined;
  const lead = `Unless revision ${after.revision} sets or removes them, these stay from revision ${before.revision}`;
  return `${lead}: ${leftoverPhrases(before.leftovers).join('; ')}.`;
}
