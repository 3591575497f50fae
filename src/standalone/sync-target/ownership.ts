import { stringAt, valueAt, type JsonObject } from '../../api/json.js';
import { groupOf, MANAGED_CLUSTERS, NAMESPACES, POLICIES } from '../../api/resources.js';
import {
  AGENT_ACCOUNT,
  CLUSTER_NAME_LABEL,
  NAMESPACE_ANNOTATION,
  OWNER_LABEL,
  ROLE_BINDINGS,
} from '../../api/sync-target-names.js';
import type { CallOptions, KubeClient } from '../../kube/client.js';
import { isConflict } from '../../kube/errors.js';
import { ACCESS_REVIEWS } from '../../kube/token-reviewer.js';
import { parseOwned, type Owned } from './cache.js';
import type { Observation } from './observation.js';

/** What has a cluster's name on the hub. */
export interface Holdings {
  readonly cluster?: Owned & { readonly ours: boolean };
  readonly namespace?: Owned & { readonly ours: boolean };
}

export function holdingsOf(
  name: string,
  cluster: JsonObject | undefined,
  namespace: Owned | undefined,
): Holdings {
  const owned = cluster && parseOwned(cluster);
  const ours = owned?.owner === name;
  // A namespace that has lost its label is still the one that our ManagedCluster was made with.
  const known = ours ? stringAt(cluster, 'metadata', 'annotations', NAMESPACE_ANNOTATION) : undefined;
  return {
    cluster: owned && { ...owned, ours },
    namespace: namespace && { ...namespace, ours: namespace.owner === name || namespace.uid === known },
  };
}

export async function readHoldings(
  client: KubeClient,
  name: string,
  options: CallOptions,
): Promise<Holdings> {
  const [cluster, namespace] = await Promise.all([
    client.get(MANAGED_CLUSTERS, { name }, options),
    client.get(NAMESPACES, { name }, options),
  ]);
  return holdingsOf(name, cluster, namespace && parseOwned(namespace));
}

export function refusalOf(name: string, { cluster, namespace }: Holdings): Observation | undefined {
  if (cluster?.ours === false)
    return {
      state: 'NameTaken',
      message: `The hub has a ManagedCluster ${name} that no SyncTarget made. Choose another name.`,
    };
  if (namespace?.ours === false) {
    return {
      state: 'NameTaken',
      message: `The hub has a namespace ${name} that no SyncTarget made, and any policies in it would be deleted. Choose another name.`,
    };
  }
  if (namespace?.deleting)
    return {
      state: 'NamespaceTerminating',
      message: `The namespace ${name} is still being deleted from the hub.`,
    };
  return undefined;
}

/** Makes the namespace if the name is free. The server decides who was first, and the loser reads what won. */
export async function claimName(client: KubeClient, name: string, options: CallOptions): Promise<Holdings> {
  const holdings = await readHoldings(client, name, options);
  if (holdings.namespace ?? refusalOf(name, holdings)) return holdings;
  const labels = { [OWNER_LABEL]: name, [CLUSTER_NAME_LABEL]: name };
  await client.create(NAMESPACES, { metadata: { name, labels } }, options).catch((error: unknown) => {
    if (!isConflict(error)) throw error;
  });
  return readHoldings(client, name, options);
}

/** Resolves to whether the server has taken it in: an agent that could still see its replicas go would prune. */
async function revokeAgent(client: KubeClient, namespace: string, options: CallOptions): Promise<boolean> {
  const binding = await client.get(ROLE_BINDINGS, { namespace, name: AGENT_ACCOUNT }, options);
  if (binding) await client.delete(ROLE_BINDINGS, parseOwned(binding), options);
  const spec = {
    user: `system:serviceaccount:${namespace}:${AGENT_ACCOUNT}`,
    resourceAttributes: { namespace, verb: 'get', group: groupOf(POLICIES), resource: POLICIES.plural },
  };
  return valueAt(await client.create(ACCESS_REVIEWS, { spec }, options), 'status', 'allowed') !== true;
}

/** Deletes what is ours, by uid. The namespace goes first, while the ManagedCluster still vouches for it. */
export async function release(
  client: KubeClient,
  { cluster, namespace }: Holdings,
  options: CallOptions,
): Promise<void> {
  if (namespace?.ours && !namespace.deleting && cluster?.ours !== false) {
    const { name, uid } = namespace;
    if (!(await revokeAgent(client, name, options)))
      throw new Error(`the agent of ${name} can still read its policies`);
    await client.delete(NAMESPACES, { name, uid }, options);
  }
  if (cluster?.ours && !cluster.deleting)
    await client.delete(MANAGED_CLUSTERS, { name: cluster.name, uid: cluster.uid }, options);
}
