import { MANAGED_CLUSTERS, POLICIES } from '../../api/resources.js';
import type { TokenReviewer } from '../../kube/token-reviewer.js';

const LONGEST_NAME = 253;

/** The names of the clusters whose events a caller may read. */
export type Visibility = readonly string[] | 'all';

/** Without a cluster, it asks about all of them. */
export async function mayRecord(reviewer: TokenReviewer, token: string, cluster?: string): Promise<boolean> {
  if (cluster !== undefined && cluster.length > LONGEST_NAME) return false;
  return reviewer.isAllowed(token, {
    verb: 'patch',
    resource: POLICIES,
    subresource: 'status',
    namespace: cluster,
  });
}

export async function visibilityOf(reviewer: TokenReviewer, token: string): Promise<Visibility> {
  const names = await reviewer.readableNames(token, MANAGED_CLUSTERS);
  return names === 'all' ? names : [...names];
}
