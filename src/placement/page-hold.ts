/**
 * The scheduler moves a cluster between a Placement's decision pages one write at a time, so for a moment
 * it can be on none. Its replica would go, and the agent would prune what the policy had created.
 */
export const PAGE_HOLD_MS = 5000;

export interface HeldSelection {
  /** The clusters on some page, and those that are held. */
  readonly clusters: ReadonlySet<string>;
  readonly heldUntil: ReadonlyMap<string, number>;
  readonly pageCount: number;
}

/** Keeps a cluster that has dropped out of a Placement with several pages until its hold runs out. */
export function holdSelection(
  previous: HeldSelection | undefined,
  pages: readonly (readonly string[])[],
  now: number,
): HeldSelection {
  const clusters = new Set(pages.flat());
  const heldUntil = new Map<string, number>();
  const paged = Math.max(pages.length, previous?.pageCount ?? 0) > 1;
  for (const cluster of previous?.clusters ?? []) {
    if (clusters.has(cluster)) continue;
    const until = previous?.heldUntil.get(cluster) ?? (paged ? now + PAGE_HOLD_MS : now);
    if (until <= now) continue;
    heldUntil.set(cluster, until);
    clusters.add(cluster);
  }
  return { clusters, heldUntil, pageCount: pages.length };
}
