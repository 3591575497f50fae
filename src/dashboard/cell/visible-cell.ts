import { nameFromKey, type ObjectName } from '../../api/object.js';
import { replicaNameOf } from '../../api/policy.js';
import { MANAGED_CLUSTERS, POLICIES, type Resource } from '../../api/resources.js';
import { REFUSED } from '../refusals.js';
import type { RouteParts } from '../viewers.js';

/** A cell that the viewer may see. */
export interface VisibleCell {
  readonly root: ObjectName;
  readonly cluster: string;
  /** The history quotes the replica's reports, so it takes the same right. */
  readonly seesReplica: boolean;
}

/** A cell that is hidden and one that is missing take the same reviews, and get the same refusal. */
export async function visibleCell(
  { setting, reviewer }: RouteParts,
  token: string,
  { policy, cluster }: { readonly policy: string; readonly cluster: string },
  signal: AbortSignal,
): Promise<VisibleCell> {
  const { cache } = setting.hub;
  const root = nameFromKey(policy);
  const mayGet = (resource: Resource, name: Partial<ObjectName>): Promise<boolean> =>
    reviewer.isAllowed(token, { verb: 'get', resource, ...name }, signal);
  const [seesRoot, seesCluster, seesReplica] = await Promise.all([
    mayGet(POLICIES, root),
    mayGet(MANAGED_CLUSTERS, { name: cluster }),
    mayGet(POLICIES, { namespace: cluster, name: replicaNameOf(root) }),
  ]);
  if (!seesRoot || !seesCluster || !cache.root(policy) || !cache.isClusterNamespace(cluster))
    throw REFUSED.noCell;
  return { root, cluster, seesReplica };
}
