import { CLUSTER_SETS, DEFAULT_SET, SET_BINDINGS, SET_LABEL } from '../../api/cluster-resources.js';
import { boundCondition, emptyCondition, KEPT_SETS } from '../../api/cluster-set.js';
import { withConditions, type Condition } from '../../api/conditions.js';
import { isJsonArray, isJsonObject, jsonEqual, stringAt, valueAt } from '../../api/json.js';
import type { ObjectVersion } from '../../api/object.js';
import { MANAGED_CLUSTERS } from '../../api/resources.js';
import { formatTime } from '../../api/time.js';
import type { CachedObject } from '../../hub/cached-object.js';
import { writeStatus, type StatusWrite } from '../../hub/write-status.js';
import { clusterOf } from './cache.js';
import { send, type SchedulerPass } from './pass.js';

async function keepCondition(
  { client, clock, signal }: SchedulerPass,
  where: Pick<StatusWrite, 'resource' | 'informer'>,
  seen: ObjectVersion & { readonly conditions: readonly Condition[] },
  condition: Condition,
): Promise<void> {
  const conditions = withConditions(seen.conditions, [condition], clock.now());
  if (!jsonEqual(conditions, seen.conditions))
    await writeStatus({ ...where, client, signal }, seen, { conditions });
}

/** Keeps a set's condition, and `global` and `default` in being. */
export async function keepSet(pass: SchedulerPass, name: string): Promise<void> {
  const { client, cache, clusters, signal } = pass;
  const [set, target] = [cache.sets.store.get(name), { namespace: '', name }];
  if (!set) {
    const clusterSelector = KEPT_SETS.get(name);
    if (!clusterSelector) return;
    await send(
      cache.sets,
      target,
      client.create(CLUSTER_SETS, { metadata: { name }, spec: { clusterSelector } }, { signal }),
      signal,
    );
  } else if (set.kept && !jsonEqual(set.spec.clusterSelector, set.kept)) {
    const labelSelector = set.kept.labelSelector ? { matchLabels: null, matchExpressions: null } : null;
    const patch = {
      metadata: { resourceVersion: set.resourceVersion },
      spec: { clusterSelector: { ...set.kept, labelSelector } },
    };
    await send(cache.sets, target, client.patch(CLUSTER_SETS, target, patch, { signal }), signal);
  } else {
    const condition = emptyCondition(set, Array.from(clusters.store.values(), clusterOf));
    await keepCondition(pass, { resource: CLUSTER_SETS, informer: cache.sets }, set, condition);
  }
}

export async function keepBinding(pass: SchedulerPass, key: string): Promise<void> {
  const { bindings, sets } = pass.cache;
  const binding = bindings.store.get(key);
  if (!binding) return;
  const condition = boundCondition(binding, sets.store.has(binding.clusterSet));
  await keepCondition(pass, { resource: SET_BINDINGS, informer: bindings }, binding, condition);
}

function lacksSet({ object }: CachedObject): boolean {
  return !stringAt(object, 'metadata', 'labels', SET_LABEL);
}

function lacksTime(cached: CachedObject): boolean {
  return clusterOf(cached).taints.some(({ timeAdded }) => timeAdded === undefined);
}

export function needsDefaults(cached: CachedObject): boolean {
  return !clusterOf(cached).deleting && (lacksSet(cached) || lacksTime(cached));
}

/** Gives a cluster its set label, and each taint its time. */
export async function defaultCluster(
  { client, clusters, clock, signal }: SchedulerPass,
  name: string,
): Promise<void> {
  const cached = clusters.store.get(name);
  if (!cached || !needsDefaults(cached)) return;
  const taints = valueAt(cached.object, 'spec', 'taints');
  const stamped = (isJsonArray(taints) ? taints : [])
    .filter(isJsonObject)
    .map((taint) => ({ ...taint, timeAdded: taint.timeAdded ?? formatTime(clock.now()) }));
  const patch = {
    metadata: {
      resourceVersion: cached.resourceVersion,
      labels: lacksSet(cached) ? { [SET_LABEL]: DEFAULT_SET } : undefined,
    },
    spec: lacksTime(cached) ? { taints: stamped } : undefined,
  };
  await send(clusters, cached, client.patch(MANAGED_CLUSTERS, { name }, patch, { signal }), signal);
}
