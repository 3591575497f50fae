// A policy that leaves a set may be one half of a rename. Under `onFailure: Rollback` its removal is therefore part of
// the revision that is under way: it goes with each cluster's turn, and a rollback brings the policy back.
import { isListed } from '../../api/memo.js';
import { keyOf, nameFromKey, type ObjectName } from '../../api/object.js';
import { replicaNameOf, rootNameOf } from '../../api/policy.js';
import type { Rollout } from '../../api/rollout.js';
import type { HubCache } from '../../hub/hub-cache.js';
import { isWithinRollback } from '../../hub/rollout-receipt.js';
import type { Plans } from '../../placement/plan.js';
import type { ClusterFacts, ReplicaFacts } from '../cluster-progress.js';
import type { Snapshot } from './snapshot.js';

/** `undefined` unless the rollout's target is a set, and that is there. */
function membersOf(
  cache: HubCache,
  { namespace, spec: { targetRef } }: Rollout,
): readonly string[] | undefined {
  if (targetRef.kind !== 'PolicySet') return undefined;
  return cache.sets.store.get(keyOf({ namespace, name: targetRef.name }))?.members;
}

export function isDropped(cache: HubCache, rollout: Rollout, policy: string): boolean {
  const members = membersOf(cache, rollout);
  return members !== undefined && !isListed(members, policy);
}

export function isLeaving(cache: HubCache, rollout: Rollout, root: ObjectName): boolean {
  if (rollout.spec.onFailure !== 'Rollback' || !membersOf(cache, rollout)) return false;
  return isDropped(cache, rollout, root.name) || !cache.root(keyOf(root));
}

/** A replica that no plan wants, of a policy that is leaving. It need not exist any more. */
export interface LeavingReplica {
  readonly key: string;
  readonly cluster: string;
  readonly policy: string;
}

/** Those that exist, and those that `snapshot` has content for, on clusters that the set is still placed on. */
export function leavingReplicas(
  { cache, plans }: { readonly cache: HubCache; readonly plans: Plans },
  rollout: Rollout,
  clusters: readonly ClusterFacts[],
  snapshot: Snapshot | undefined,
): LeavingReplica[] {
  if (rollout.spec.onFailure !== 'Rollback' || !membersOf(cache, rollout)) return [];
  const governed = new Set(cache.rootsOf(rollout).map(replicaNameOf));
  const present = [...governed].flatMap((name) => [...cache.policies.store.keysBy('name', name)]);
  const saved = [...(snapshot?.replicas ?? [])].flatMap(([key, earlier]) =>
    earlier === 'absent' ? [] : [key],
  );
  const placed = new Set(clusters.map(({ name }) => name));
  return [...new Set([...present, ...saved])].flatMap((key) => {
    const { namespace: cluster, name } = nameFromKey(key);
    const root = rootNameOf(name);
    if (!root || !placed.has(cluster) || !isLeaving(cache, rollout, root)) return [];
    const targets = plans.planOf(keyOf(root))?.placement.targets;
    // A policy that has found another use since is no longer this rollout's to bring back.
    const isInUse = governed.has(name) ? targets?.has(cluster) : (targets?.size ?? 0) > 0;
    return isInUse ? [] : [{ key, cluster, policy: root.name }];
  });
}

/** The clusters with those replicas added. One that is gone counts as having the revision, which removed it. */
export function withLeaving(
  cache: HubCache,
  rollout: Rollout,
  clusters: readonly ClusterFacts[],
  leaving: readonly LeavingReplica[],
): readonly ClusterFacts[] {
  if (leaving.length === 0) return clusters;
  const removal = {
    rollout: rollout.uid,
    revision: rollout.status.revision,
    at: '',
    after: {},
    verdict: undefined,
    message: '',
    lapses: '',
  };
  const added = new Map<string, ReplicaFacts[]>();
  for (const one of leaving) {
    const replica = cache.policies.store.get(one.key);
    const found = replica?.kind === 'replica' ? replica.receipt : undefined;
    const counts = found && isWithinRollback(found, rollout);
    const receipt = replica ? (counts ? { ...found, message: '' } : undefined) : removal;
    added.set(one.cluster, [...(added.get(one.cluster) ?? []), { ...one, state: 'delivered', receipt }]);
  }
  return clusters.map((cluster) => ({
    ...cluster,
    replicas: [...cluster.replicas, ...(added.get(cluster.name) ?? [])],
  }));
}
