import { DNSES } from '../api/automation.js';
import { stringAt, type JsonObject } from '../api/json.js';
import { versionOf } from '../api/object.js';
import { replicaNameOf } from '../api/policy.js';
import { POLICIES } from '../api/resources.js';
import { LABELS } from '../api/well-known.js';
import type { KubeClient } from '../kube/client.js';
import { hasStatus } from '../kube/errors.js';
import { byName } from '../kube/paths.js';
import type { JobFacts, JobRequest } from './job.js';
import { limitViolations, violationOf } from './violations.js';

/** For more clusters than this, one list by name is cheaper than a request each. */
const MAX_SINGLE_READS = 16;

export async function gatherFacts(
  client: KubeClient,
  request: JobRequest,
  signal: AbortSignal,
): Promise<JobFacts> {
  const [hubCluster, violations] = await Promise.all([
    readHubCluster(client, signal),
    readViolations(client, request, signal),
  ]);
  return { hubCluster, violations };
}

async function readHubCluster(client: KubeClient, signal: AbortSignal): Promise<string> {
  try {
    return stringAt(await client.get(DNSES, { name: 'cluster' }, { signal }), 'spec', 'baseDomain') ?? '';
  } catch (error) {
    if (hasStatus(error, 403)) return '';
    throw error;
  }
}

/** The cache keeps no replica's details, so they come from the server. */
async function readViolations(
  client: KubeClient,
  { automation, root, clusters }: JobRequest,
  signal: AbortSignal,
): Promise<JsonObject | null> {
  if (clusters.length === 0) return null;
  const name = replicaNameOf(root);
  const wanted = new Set(clusters);
  const found = new Map<string, JsonObject>();
  let replicas = 0;
  const take = (object: JsonObject | undefined): void => {
    if (!object || stringAt(object, 'metadata', 'labels', LABELS.rootPolicy) === undefined) return;
    replicas++;
    const { namespace } = versionOf(object);
    if (wanted.has(namespace)) found.set(namespace, violationOf(object, root.spec));
  };

  if (clusters.length <= MAX_SINGLE_READS) {
    const reads = clusters.map((namespace) => client.get(POLICIES, { namespace, name }, { signal }));
    (await Promise.all(reads)).forEach(take);
  }
  if (replicas === 0) {
    for await (const { items } of client.pages(POLICIES, { fieldSelector: byName(name), signal }))
      items.forEach(take);
  }
  const limit = automation.spec.automationDef.policyViolationsLimit;
  return replicas === 0 ? null : limitViolations(clusters, found, limit);
}
