import { matchesLabels } from '../api/label-selector.js';
import { compareText, type StringMap } from '../api/object.js';
import type { PlacementDecision } from '../api/placement.js';
import type { PolicySet } from '../api/policy-set.js';
import { REMAINING_WAVE } from '../api/rollout-status.js';
import type { Rollout } from '../api/rollout.js';

type SetNamed = (name: string) => PolicySet | undefined;

/**
 * The policies that a rollout speaks for. One that has left its set, or whose set is gone, stays in the status
 * until its replicas have been dealt with.
 */
export function policiesOf({ spec: { targetRef }, status }: Rollout, setNamed: SetNamed): readonly string[] {
  if (targetRef.kind !== 'PolicySet') return [targetRef.name];
  return [...new Set([...(setNamed(targetRef.name)?.members ?? []), ...(status.policies ?? [])])].sort();
}

/** Of one namespace's rollouts: one that names the policy comes before one that names its set, and then the oldest. */
export function governingRollout(
  policy: string,
  rollouts: readonly Rollout[],
  setNamed: SetNamed,
): Rollout | undefined {
  return rollouts
    .filter((rollout) => policiesOf(rollout, setNamed).includes(policy))
    .sort(
      (left, right) =>
        compareText(left.spec.targetRef.kind, right.spec.targetRef.kind) ||
        compareText(left.createdAt, right.createdAt) ||
        compareText(left.name, right.name),
    )[0];
}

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
