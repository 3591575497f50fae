import { matchesLabels } from '../api/label-selector.js';
import type { StringMap } from '../api/object.js';
import type { PlacementDecision } from '../api/placement.js';
import { REMAINING_WAVE } from '../api/rollout-status.js';
import type { Rollout } from '../api/rollout.js';

/** The name of the first wave that has the cluster. */
export function waveOf(
  { spec }: Rollout,
  cluster: { readonly labels: StringMap | undefined; readonly groups: ReadonlySet<string> | undefined },
): string {
  const wave = spec.waves.find(({ clusterSelector, decisionGroup = '' }) =>
    clusterSelector ? matchesLabels(clusterSelector, cluster.labels) : cluster.groups?.has(decisionGroup),
  );
  return wave?.name ?? REMAINING_WAVE;
}

/** The names of each cluster's decision groups in these Placements. */
export function groupsByCluster(
  decisions: Iterable<PlacementDecision>,
  placementNames: Iterable<string | undefined>,
): ReadonlyMap<string, ReadonlySet<string>> {
  const [placements, groups] = [new Set(placementNames), new Map<string, Set<string>>()];
  for (const { placement, group, clusters } of decisions) {
    if (!group || !placement || !placements.has(placement)) continue;
    for (const cluster of clusters)
      groups.set(cluster, (groups.get(cluster) ?? new Set<string>()).add(group));
  }
  return groups;
}
