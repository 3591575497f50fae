import { CLUSTER_SETS, SCORES, SET_BINDINGS } from '../../api/cluster-resources.js';
import type { JsonObject } from '../../api/json.js';
import { keyOf, nameFromKey, versionOf } from '../../api/object.js';
import { readsDetails, type Placement } from '../../api/placement-spec.js';
import { MANAGED_CLUSTERS } from '../../api/resources.js';
import type { StatusWrite } from '../../hub/write-status.js';
import { unlessNotFound } from '../../kube/errors.js';
import type { SchedulerPass } from './pass.js';

/** For more clusters than this, one list is cheaper than a read of each. */
const MAX_SINGLE_READS = 20;

async function adopt(
  informer: StatusWrite['informer'],
  listed: readonly JsonObject[],
  cachedKeys: () => Iterable<string>,
  signal: AbortSignal,
): Promise<void> {
  for (const object of listed) informer.record(object);
  const found = new Set(listed.map((object) => keyOf(versionOf(object))));
  for (const key of [...cachedKeys()]) if (!found.has(key)) await informer.refresh(nameFromKey(key), signal);
}

/**
 * Brings all that could keep these clusters in a Placement up to date from the server. Each kind has its own
 * watch, so the cache can show a state that never was: a cluster in its new set, say, before that set's binding.
 */
export async function catchUp(
  { client, cache, clusters, signal }: SchedulerPass,
  placement: Placement,
  names: readonly string[],
): Promise<void> {
  const { sets, bindings, scores, placements } = cache;
  const { namespace } = placement;
  if (names.length > MAX_SINGLE_READS) {
    await adopt(
      clusters,
      await client.list(MANAGED_CLUSTERS, { signal }),
      () => clusters.store.keys(),
      signal,
    );
  } else {
    await Promise.all(names.map((name) => clusters.refresh({ namespace: '', name }, signal)));
  }
  await adopt(sets, await client.list(CLUSTER_SETS, { signal }), () => sets.store.keys(), signal);
  const bound = await client.list(SET_BINDINGS, { namespace, signal });
  await adopt(bindings, bound, () => bindings.store.keysBy('namespace', namespace), signal);
  if (readsDetails(placement))
    await adopt(
      scores,
      (await unlessNotFound(client.list(SCORES, { signal }))) ?? [],
      () => scores.store.keys(),
      signal,
    );
  await placements.refresh(placement, signal);
}
