import { UserError } from '../../../api/errors.js';
import { stringAt, type JsonObject } from '../../../api/json.js';
import { isTerminating, keyOf, labelsOf, versionOf, type ObjectName } from '../../../api/object.js';
import { namespaced, SECRETS, type Resource } from '../../../api/resources.js';
import type { KubeClient } from '../../../kube/client.js';
import { unlessNotFound } from '../../../kube/errors.js';
import { parseStoredKubeconfig, RefusedFieldError } from '../../sync-target/stored-kubeconfig.js';
import { failed, needsMore, skipped, textAt, type Access, type Candidate } from './candidate.js';

const GROUP = 'cluster.x-k8s.io';
const SUFFIX = '-kubeconfig';
const KEY = 'value';

function accessOf(secret: JsonObject | undefined): Access {
  if (!secret) return skipped('It has no kubeconfig yet.');
  const text = textAt(secret, KEY);
  if (text === undefined) return failed(`Its Secret has no key "${KEY}".`);
  try {
    return { kind: 'usable', kubeconfig: parseStoredKubeconfig(text) };
  } catch (error) {
    if (error instanceof RefusedFieldError) {
      const isPlugIn = error.field === 'exec' || error.field === 'auth-provider';
      return needsMore(isPlugIn ? 'a credential plug-in' : 'a file or another user', error.field);
    }
    if (error instanceof UserError) return failed(error.message);
    throw error;
  }
}

function candidateOf({ namespace, name }: ObjectName, access: Access, cluster?: JsonObject): Candidate {
  const source = keyOf({ namespace, name: name + SUFFIX });
  return { tool: 'cluster-api', source, name, labels: labelsOf(cluster), access };
}

async function servedClusters(client: KubeClient, signal: AbortSignal): Promise<Resource | undefined> {
  const group = await unlessNotFound(client.request({ method: 'GET', path: `/apis/${GROUP}`, signal }));
  const apiVersion = stringAt(group, 'preferredVersion', 'groupVersion');
  return apiVersion === undefined ? undefined : namespaced(apiVersion, 'Cluster', 'clusters');
}

async function findByCluster(
  client: KubeClient,
  clusters: Resource,
  namespace: string | undefined,
  signal: AbortSignal,
): Promise<Candidate[]> {
  const candidates: Candidate[] = [];
  for (const cluster of await client.list(clusters, { namespace, metadataOnly: true, signal })) {
    const version = versionOf(cluster);
    const secret = { namespace: version.namespace, name: version.name + SUFFIX };
    const access = isTerminating(cluster)
      ? skipped('It is being deleted.')
      : accessOf(await client.get(SECRETS, secret, { signal }));
    candidates.push(candidateOf(version, access, cluster));
  }
  return candidates;
}

/** Anyone with a namespace can write such a Secret, so it is trusted only in one that the user has named. */
async function findBySecret(
  client: KubeClient,
  namespace: string | undefined,
  signal: AbortSignal,
): Promise<Candidate[]> {
  const candidates: Candidate[] = [];
  const listed = await client.list(SECRETS, { namespace, metadataOnly: true, signal });
  for (const version of listed.map(versionOf).filter(({ name }) => name.endsWith(SUFFIX))) {
    const secret = await client.get(SECRETS, version, { signal });
    if (!secret || textAt(secret, KEY) === undefined) continue;
    const access =
      namespace === undefined
        ? skipped(`It has no Cluster object. To trust it, pass --namespace ${version.namespace}.`)
        : accessOf(secret);
    candidates.push(candidateOf({ ...version, name: version.name.slice(0, -SUFFIX.length) }, access));
  }
  return candidates;
}

/** Goes by the Cluster objects where they are served, and else by the Secrets alone. */
export async function findInClusterApi(
  client: KubeClient,
  namespaces: readonly string[],
  signal: AbortSignal,
): Promise<Candidate[]> {
  const clusters = await servedClusters(client, signal);
  const found: Candidate[][] = [];
  for (const namespace of namespaces.length > 0 ? namespaces : [undefined]) {
    found.push(
      await (clusters
        ? findByCluster(client, clusters, namespace, signal)
        : findBySecret(client, namespace, signal)),
    );
  }
  return found.flat();
}
