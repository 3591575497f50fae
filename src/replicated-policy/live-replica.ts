import { parsePolicy } from '../api/policy.js';
import { parseReplicaStatus } from '../api/replica-status.js';
import { POLICIES } from '../api/resources.js';
import { ANNOTATIONS } from '../api/well-known.js';
import { cachePolicy, type CachedPolicy } from '../hub/cached-policy.js';
import type { HubContext } from '../hub/hub-context.js';
import { parseReceipt } from '../hub/rollout-receipt.js';
import type { Delivered } from './decide/report-marks.js';
import type { ListedReplicas } from './listed-replicas.js';

/** A whole replica, as the server has just given it. */
export interface LiveReplica extends Delivered {
  readonly cached: CachedPolicy;
}

/** The cache has only digests. A write that follows holds for this very version, so what it records is exact. */
export async function readLiveReplica(
  { cache, client }: HubContext,
  seen: CachedPolicy,
  signal: AbortSignal,
  listed?: ListedReplicas,
): Promise<LiveReplica | undefined> {
  const object =
    (await listed?.take(seen)) ??
    (await client.get(POLICIES, { namespace: seen.namespace, name: seen.name }, { signal }));
  if (!object) {
    cache.policies.recordDeletion(seen);
    return undefined;
  }
  const replica = parsePolicy(object);
  return {
    cached: cache.policies.record(object) ?? cachePolicy(object),
    replica,
    status: parseReplicaStatus(object),
    receipt: parseReceipt(replica.annotations?.[ANNOTATIONS.receipt]),
  };
}
