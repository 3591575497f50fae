import { UserError } from '../../api/errors.js';
import type { JsonObject } from '../../api/json.js';
import { versionOf } from '../../api/object.js';
import { MANAGED_CLUSTERS, SECRETS, SYNC_TARGETS } from '../../api/resources.js';
import { nameProblem, parseSyncTarget, type SyncTarget } from '../../api/sync-target.js';
import { formatTime } from '../../api/time.js';
import type { CallOptions, KubeClient } from '../../kube/client.js';
import { unlessNotFound } from '../../kube/errors.js';
import { memberIdOf, runsUnrecorded } from '../sync-target/duplicates.js';
import { explained, OwnedObjects, type Placed } from './objects.js';

export function kubeconfigSecretOf(
  cluster: string,
  namespace: string,
): Placed & { readonly namespace: string } {
  return { resource: SECRETS, namespace, name: `${cluster}-kubeconfig` };
}

export async function listClusters(hub: KubeClient, options: CallOptions = {}): Promise<SyncTarget[]> {
  const targets = await explained('read from the hub', unlessNotFound(hub.list(SYNC_TARGETS, options)));
  if (targets) return targets.map(parseSyncTarget);
  throw new UserError(
    `The server at ${hub.endpoint.server} lacks the SyncTarget CRD. If it is the hub, run "kubectl apply -k config/standalone".`,
  );
}

export interface JoinedCluster {
  readonly target: SyncTarget;
  /** Which cluster it is, if the hub knows. */
  readonly id: string | undefined;
}

export async function listJoined(hub: KubeClient, options: CallOptions): Promise<JoinedCluster[]> {
  const targets = await listClusters(hub, options);
  const clusters = targets.some(runsUnrecorded)
    ? await explained('read from the hub', hub.list(MANAGED_CLUSTERS, options))
    : [];
  const byName = new Map(clusters.map((cluster) => [versionOf(cluster).name, cluster]));
  return targets.map((target) => ({ target, id: memberIdOf(target, byName.get(target.name)) }));
}

/** The names, other than this one, under which a cluster has joined. */
export function otherNamesOf(joined: readonly JoinedCluster[], id: string, name: string): SyncTarget[] {
  return joined
    .filter((each) => each.id === id && each.target.name !== name && !each.target.deleting)
    .map(({ target }) => target);
}

async function findCluster(hub: KubeClient, name: string, options: CallOptions): Promise<SyncTarget> {
  const problem = nameProblem(name);
  if (problem) throw new UserError(problem);
  const target = await explained('read from the hub', hub.get(SYNC_TARGETS, { name }, options));
  if (target) return parseSyncTarget(target);
  throw new UserError(`No cluster named ${name} has joined. See "policy-propagator cluster list".`);
}

async function change(hub: KubeClient, name: string, spec: JsonObject, options: CallOptions): Promise<void> {
  await findCluster(hub, name, options);
  await explained('write to the hub', hub.patch(SYNC_TARGETS, { name }, { spec }, options));
}

export function cordonCluster(hub: KubeClient, name: string, options: CallOptions = {}): Promise<void> {
  return change(hub, name, { unschedulable: true }, options);
}

/** It also ends a drain. */
export function uncordonCluster(hub: KubeClient, name: string, options: CallOptions = {}): Promise<void> {
  return change(hub, name, { unschedulable: null, evictAfter: null }, options);
}

/** Cordons now, and evicts from `at`, in milliseconds since the Unix epoch. */
export function drainCluster(
  hub: KubeClient,
  name: string,
  at: number,
  options: CallOptions = {},
): Promise<void> {
  return change(hub, name, { unschedulable: true, evictAfter: formatTime(at) }, options);
}

/** Deletes the SyncTarget, and its stored kubeconfig unless another uses that. The operator removes the rest. */
export async function removeCluster(
  hub: KubeClient,
  name: string,
  { namespace, ...options }: CallOptions & { readonly namespace: string },
): Promise<void> {
  const { uid } = await findCluster(hub, name, options);
  const secret = kubeconfigSecretOf(name, namespace);
  const isShared = (await listClusters(hub, options)).some(
    (other) => other.name !== name && other.secretName === secret.name,
  );
  // The garbage collector would delete it with its owner.
  const orphan = { metadata: { ownerReferences: null } };
  if (isShared)
    await explained('write to the hub', unlessNotFound(hub.patch(SECRETS, secret, orphan, options)));
  await explained('write to the hub', hub.delete(SYNC_TARGETS, { name, uid }, options));
  if (!isShared) await explained('write to the hub', new OwnedObjects(hub, name, options).remove(secret));
}
