import { nameFromKey, unlessEmpty } from '../api/object.js';
import { ROLLOUT_ANNOTATIONS, type RemovalsStatus } from '../api/rollout-status.js';
import { countOf, type Rollout } from '../api/rollout.js';
import { digestOf } from '../hub/cached-policy.js';
import { highestNumberOf } from './approval.js';
import { MAX_LISTED } from './decide.js';

/** Removals this close together count as one withdrawal, as a Placement is emptied a page at a time. */
const WINDOW_MS = 60_000;

/** What this process has seen of one rollout's removals. */
export interface RemovalMemory {
  /** When each cluster was let go without an approval. */
  readonly recent: ReadonlyMap<string, number>;
  /** The replicas that an id stands for. Absent after a restart. */
  readonly listed?: { readonly id: number; readonly keys: ReadonlySet<string> };
}

interface RemovalDecision {
  readonly status: RemovalsStatus | undefined;
  readonly mayRemove: boolean;
  readonly memory: RemovalMemory;
}

/** `unwanted` are the keys of the replicas that would go, and `total` counts the clusters that have any replica. */
export function decideRemovals(
  { spec, annotations, status: { removals: before } }: Rollout,
  { unwanted, total }: { readonly unwanted: readonly string[]; readonly total: number },
  memory: RemovalMemory,
  now: number,
): RemovalDecision {
  const leaving = [...new Set(unwanted.map((key) => nameFromKey(key).namespace))].sort();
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
  // An approval covers the replicas that were listed, and no further ones.
  const [fingerprint, { listed }] = [digestOf(unwanted.toSorted()).slice(0, 16), memory];
  const isCovered =
    isListed &&
    (listed?.id === before.id
      ? unwanted.every((key) => listed.keys.has(key))
      : fingerprint === before.fingerprint);
  // A rollout that was recreated has lost its count, and may still have the annotation.
  const approved = annotations[ROLLOUT_ANNOTATIONS.approveRemovals];
  const id = isCovered
    ? before.id
    : Math.max(before?.id ?? 0, listed?.id ?? 0, highestNumberOf([approved])) + 1;
  const isApproved = approved === String(id);
  return {
    status: {
      id,
      held: !isApproved,
      clusters: leaving.length,
      sample: unlessEmpty(leaving.slice(0, MAX_LISTED)),
      fingerprint,
    },
    mayRemove: isApproved,
    memory: { recent: isApproved ? new Map() : recent, listed: { id, keys: new Set(unwanted) } },
  };
}

/**
 * `kubectl delete` and `kubectl replace --force` take a policy and its rollout away one after the other. Where a
 * rollout is required, a removal waits this long, so that it does not slip through between the two. So does that of a
 * policy which leaves a set, since the edit that goes with it may come next.
 */
const REQUIRED_DELAY_MS = 5000;

/** By replica key: when each of these unwanted replicas may go. `earlier` is the last pass's result. */
export function removalTimes(
  unwanted: readonly { readonly key: string; readonly isDelayed: boolean }[],
  earlier: ReadonlyMap<string, number>,
  now: number,
): ReadonlyMap<string, number> {
  return new Map(
    unwanted.map(({ key, isDelayed }) => [
      key,
      isDelayed ? (earlier.get(key) ?? now + REQUIRED_DELAY_MS) : now,
    ]),
  );
}
