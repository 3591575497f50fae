import { POLICIES } from '../api/resources.js';
import { LABELS } from '../api/well-known.js';
import type { CachedPolicy } from '../hub/cached-policy.js';
import { carriedTemplateIds, type CarriedIds } from '../hub/history-ids.js';
import type { HubCache } from '../hub/hub-cache.js';
import type { HubContext } from '../hub/hub-context.js';

function includes(ids: CarriedIds['templateIds'], policyId: number): boolean {
  return ids?.some((carried) => carried?.id === String(policyId)) ?? false;
}

/** The cached replica of this cluster that carries the id. */
export function replicaCarrying(
  { policies }: HubCache,
  cluster: string,
  policyId: number,
): CachedPolicy | undefined {
  return policies.store
    .by('namespace', cluster)
    .find((policy) => policy.kind === 'replica' && includes(policy.templateIds, policyId));
}

/** Whether a replica that this shard does not cache carries the id, which only the server can tell. */
export async function otherShardsCarryPolicyId(
  { cache, client }: Pick<HubContext, 'cache' | 'client'>,
  cluster: string,
  policyId: number,
): Promise<boolean> {
  if (cache.sharding.shards === 1 || !cache.namespaces.store.has(cluster)) return false;
  for await (const { items } of client.pages(POLICIES, {
    namespace: cluster,
    labelSelector: LABELS.rootPolicy,
  })) {
    if (items.some((replica) => includes(carriedTemplateIds(replica), policyId))) return true;
  }
  return false;
}
