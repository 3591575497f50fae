import { metadataOf } from '../../api/object.js';
import { NAMESPACES, POLICIES } from '../../api/resources.js';
import { byName } from '../../kube/paths.js';
import type { SyncerOptions } from './options.js';
import type { Replica } from './replica.js';

/**
 * Whether the hub, asked now, has the replica as it was seen, or lacks one that was seen to be gone. Replicas that
 * go with their namespace are no such answer: the cluster is leaving the hub, and keeps what it has.
 */
export async function hubAgrees(
  { hub, cluster }: SyncerOptions,
  name: string,
  seen: Replica | undefined,
  signal: AbortSignal,
): Promise<boolean> {
  // Unlike a get, a list does not take a missing CRD for a missing object.
  const [found] = await hub.list(POLICIES, { namespace: cluster, fieldSelector: byName(name), signal });
  const live = found && metadataOf(found);
  if (live?.uid !== seen?.uid || live?.generation !== seen?.generation) return false;
  const namespace = await hub.get(NAMESPACES, { name: cluster }, { signal });
  return namespace !== undefined && metadataOf(namespace).deletionTimestamp === undefined;
}
