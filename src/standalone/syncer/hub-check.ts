import { metadataOf } from '../../api/object.js';
import { NAMESPACES, POLICIES } from '../../api/resources.js';
import { LABELS } from '../../api/well-known.js';
import { byName } from '../../kube/paths.js';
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

/** Whether the hub, asked now, has the replica as it was seen, in a namespace that is not being deleted. */
export async function hubHasReplica(
  options: SyncerOptions,
  seen: Replica,
  signal: AbortSignal,
): Promise<boolean> {
  return (
    (await hubHasOnly(options, [seen], signal, byName(seen.name))) &&
    (await readMembership(options, signal)) !== undefined
  );
}

/** Whether the hub, asked now, has these replicas as they were seen, and no others. */
export async function hubHasOnly(
  { hub, cluster }: SyncerOptions,
  seen: readonly Replica[],
  signal: AbortSignal,
  fieldSelector?: string,
): Promise<boolean> {
  // Unlike a get, a list does not take a missing CRD for a missing object.
  const selection = { namespace: cluster, labelSelector: LABELS.rootPolicy, fieldSelector };
  const live = await hub.list(POLICIES, { ...selection, metadataOnly: true, signal });
  const generations = new Map<string | undefined, number>(
    seen.map(({ uid, generation }) => [uid, generation]),
  );
  return (
    live.length === seen.length &&
    live.map(metadataOf).every(({ uid, generation }) => generations.get(uid) === generation)
  );
}
