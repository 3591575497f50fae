// What can be told of a rollout from its object and the replicas, without the controller's own account.
import type { JsonObject } from '../api/json.js';
import { labelsOf } from '../api/object.js';
import type { PlacementDecision } from '../api/placement.js';
import { isStaged, type Rollout } from '../api/rollout.js';
import type { PlacementEntry } from '../placement/targets.js';
import { groupsByCluster, waveOf } from './wave-membership.js';

/** The rollout that governs a policy, and how it divides the clusters. */
export interface Staging {
  readonly rollout: Rollout;
  /** `undefined` for a rollout that has only brakes. */
  readonly waveOf: (cluster: string, managedCluster: JsonObject | undefined) => string | undefined;
}

export function placementNamesOf(entries: readonly PlacementEntry[]): string[] {
  return [...new Set(entries.flatMap(({ placement }) => placement ?? []))];
}

/** `decisions` are of the rollout's namespace, and `placements` are those that the policy is bound to. */
export function stagingOf(
  rollout: Rollout,
  decisions: readonly PlacementDecision[],
  placements: readonly string[],
): Staging {
  if (!isStaged(rollout)) return { rollout, waveOf: () => undefined };
  const groups = groupsByCluster(decisions, placements);
  return {
    rollout,
    waveOf: (cluster, managedCluster) =>
      waveOf(rollout, { labels: labelsOf(managedCluster), groups: groups.get(cluster) }),
  };
}
