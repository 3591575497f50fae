import type { SetMembers } from '../api/dependencies.js';
import { keyOf, type ObjectName } from '../api/object.js';
import { replicaKeyOf, replicaNameOf, type Policy } from '../api/policy.js';
import type { HubCache } from '../hub/hub-cache.js';
import { sameTarget, type ResolvedTargets } from './targets.js';

/** All that goes into every replica of a root. It keeps its identity for as long as none of that changes. */
export interface RootContent {
  readonly root: Policy & { readonly uid: string };
  readonly setMembers: SetMembers;
}

/** What one root wants of the fleet. */
export interface Plan {
  readonly content: RootContent;
  readonly placement: ResolvedTargets;
  /** Monotonic. Only a read that began later can confirm a delete that this plan proposes. */
  readonly madeAt: number;
}

/** No `before` for a new root, and no `after` for one that is gone. */
export interface PlanChange {
  readonly rootKey: string;
  readonly before: Plan | undefined;
  readonly after: Plan | undefined;
  readonly priority: number;
}

/** The plans of all roots. */
export interface Plans {
  /** The latest plan that was made. It may lag the cache by one turn of the planner's queue. */
  planOf(rootKey: string): Plan | undefined;
  /** Makes the plan anew if the cache has changed since. That tells subscribers, and may record an Event. */
  replanIfStale(rootKey: string): Plan | undefined;
  all(): Iterable<Plan>;
  /** Monotonic time at which a root last went away. */
  readonly lastRemovalAt: number;
  /** The subscriber first hears of each plan that has been made, so it does not matter when it comes. */
  subscribe(subscriber: (change: PlanChange) => void): () => void;
}

/** The clusters whose replica may differ between two plans. */
export function affectedClusters({ before, after }: Pick<PlanChange, 'before' | 'after'>): string[] {
  const [old, current] = [before?.placement.targets, after?.placement.targets];
  const sameContent = before?.content === after?.content;
  const affected: string[] = [];
  for (const [cluster, target] of current ?? []) {
    const was = old?.get(cluster);
    if (!sameContent || !sameTarget(was, target)) affected.push(cluster);
  }
  for (const cluster of old?.keys() ?? []) if (!current?.has(cluster)) affected.push(cluster);
  return affected;
}

/** The keys of a root's replicas: those that are wanted, and those that exist. */
export function replicaKeysOf(root: ObjectName, plans: Plans, { policies }: HubCache): ReadonlySet<string> {
  const clusters = [...(plans.planOf(keyOf(root))?.placement.targets.keys() ?? [])];
  return new Set([
    ...clusters.map((cluster) => replicaKeyOf(root, cluster)),
    ...policies.store.keysBy('name', replicaNameOf(root)),
  ]);
}
