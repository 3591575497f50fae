import { unlessEmpty } from '../api/object.js';
import { ROLLOUT_ANNOTATIONS, type RemovalsStatus } from '../api/rollout-status.js';
import { countOf, type Rollout } from '../api/rollout.js';
import { MAX_LISTED } from './decide.js';

/** Removals this close together count as one withdrawal, as a Placement is emptied a page at a time. */
const WINDOW_MS = 60_000;

/** What this process has seen of one rollout's removals. */
export interface RemovalMemory {
  /** When each cluster was let go without an approval. */
  readonly recent: ReadonlyMap<string, number>;
  /** The clusters that the status's id stands for. Absent after a restart. */
  readonly listed?: ReadonlySet<string>;
}

export interface RemovalDecision {
  readonly status: RemovalsStatus | undefined;
  readonly mayRemove: boolean;
  readonly memory: RemovalMemory;
}

/** `leaving` are the clusters that would lose a replica, and `total` counts all that have one. */
export function decideRemovals(
  { spec, annotations, status: { removals: before } }: Rollout,
  { leaving, total }: { readonly leaving: readonly string[]; readonly total: number },
  memory: RemovalMemory,
  now: number,
): RemovalDecision {
  const recent = new Map([...memory.recent].filter(([, at]) => now - at < WINDOW_MS));
  const lost = new Set([...recent.keys(), ...leaving]).size;
  const isListed = before !== undefined && before.clusters > 0;
  const isMass =
    spec.maxRemovals !== undefined &&
    (isListed || lost > countOf(spec.maxRemovals, total + lost - leaving.length));
  if (leaving.length === 0 || !isMass) {
    for (const cluster of leaving) if (!recent.has(cluster)) recent.set(cluster, now);
    return {
      status: before && { id: before.id, held: false, clusters: 0 },
      mayRemove: true,
      memory: { recent },
    };
  }
  // An approval covers the clusters that were listed, and no further ones.
  const hasGrown =
    !isListed ||
    leaving.length > before.clusters ||
    leaving.some((name) => memory.listed?.has(name) === false);
  const id = (before?.id ?? 0) + Number(hasGrown);
  const isApproved = annotations[ROLLOUT_ANNOTATIONS.approveRemovals] === String(id);
  return {
    status: {
      id,
      held: !isApproved,
      clusters: leaving.length,
      sample: unlessEmpty(leaving.slice(0, MAX_LISTED)),
    },
    mayRemove: isApproved,
    memory: { recent: isApproved ? new Map() : recent, listed: new Set(leaving) },
  };
}
