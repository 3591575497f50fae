import { metadataOf } from '../../api/object.js';
import { NAMESPACES, POLICIES } from '../../api/resources.js';
import { byName } from '../../kube/paths.js';
import type { Inventory } from './inventory.js';
import type { SyncerOptions } from './options.js';
import type { Replica } from './replica.js';

/** The uid of the cluster's namespace on the hub, unless that is going or gone. */
export async function readMembership(
  { hub, cluster }: SyncerOptions,
  signal: AbortSignal,
): Promise<string | undefined> {
  const namespace = await hub.get(NAMESPACES, { name: cluster }, { signal });
  const metadata = namespace && metadataOf(namespace);
  return metadata?.deletionTimestamp === undefined ? metadata?.uid : undefined;
}

/**
 * Whether the hub, asked now, has the replica as it was seen, or lacks one that was seen to be gone. Replicas that
 * go with their namespace are no such answer: the cluster is leaving the hub, and keeps what it has.
 */
export async function hubAgrees(
  options: SyncerOptions,
  inventory: Inventory,
  name: string,
  seen: Replica | undefined,
  signal: AbortSignal,
): Promise<boolean> {
  const { hub, cluster } = options;
  // Another replica's check may be the first to notice a new membership.
  const known = inventory.membership;
  // Unlike a get, a list does not take a missing CRD for a missing object.
  const [found] = await hub.list(POLICIES, { namespace: cluster, fieldSelector: byName(name), signal });
  const live = found && metadataOf(found);
  if (live?.uid !== seen?.uid || live?.generation !== seen?.generation) return false;
  const membership = await readMembership(options, signal);
  return membership !== undefined && inventory.continues(membership) && membership === known;
}
