import { nameFromKey, type ObjectName } from '../../api/object.js';
import { replicaNameOf } from '../../api/policy.js';
import { MANAGED_CLUSTERS, POLICIES, type Resource } from '../../api/resources.js';
import { DatabaseUnavailableError } from '../../history/backend.js';
import { explainCell } from '../../inspect/explain/explain-cell.js';
import { hubSource } from '../../inspect/source/hub-source.js';
import type { TokenReviewer } from '../../kube/token-reviewer.js';
import { sharedTimeout } from '../../runtime/signals.js';
import { REFUSED } from '../refusals.js';
import type { DashboardSetting } from '../setting.js';
import { storedHistory } from './stored-history.js';
import type { CellDetail } from './wire.js';

const TIMEOUT_MS = 30_000;

/** A cell that is hidden and one that is missing take the same reviews, and get the same refusal. */
export async function cellDetail(
  { hub: { cache }, history, templates }: DashboardSetting,
  reviewer: TokenReviewer,
  token: string,
  { policy, cluster }: { readonly policy: string; readonly cluster: string },
): Promise<CellDetail> {
  const signal = sharedTimeout(TIMEOUT_MS);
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

  // What the viewer may not read, such as the replica with its messages, this client cannot read either.
  const client = reviewer.clientFor(token);
  const explanation = await explainCell({
    source: hubSource(client, signal),
    root,
    cluster,
    templates,
    signal,
  }).finally(() => client.close());
  if (!explanation) throw REFUSED.noCell;
  if (!seesReplica || !history.available) return { explanation };
  try {
    return { explanation, history: await history.read((reader) => storedHistory(reader, root, cluster)) };
  } catch (error) {
    if (error instanceof DatabaseUnavailableError) return { explanation };
    throw error;
  }
}
