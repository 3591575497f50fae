import { setMaxListeners } from 'node:events';
import type { JsonObject } from '../api/json.js';
import type { ObjectName } from '../api/object.js';
import { replicaNameOf } from '../api/policy.js';
import { MANAGED_CLUSTERS, NAMESPACES, POLICIES, type Resource } from '../api/resources.js';
import type { KubeClient } from '../kube/client.js';
import type { Target } from '../kube/paths.js';
import { liveLookups } from '../preview/live-lookups.js';
import { draftBlueprint } from '../replicated-policy/blueprint.js';
import type { TemplateOptions } from '../templates/environment.js';
import { expectRendered } from './expectation.js';
import { explain } from './explain.js';
import type { Explanation } from './explanation.js';
import { isPlaced, type CellFacts, type Seen } from './facts.js';
import { destinationOf, readPolicyFacts, unlessForbidden } from './gather.js';
import { replicaFactsOf } from './unreadable.js';

export interface CellInput {
  readonly client: KubeClient;
  readonly root: ObjectName;
  readonly cluster: string;
  readonly templates: TemplateOptions;
  readonly signal: AbortSignal;
}

/** `undefined` for no such policy. It only reads, and says what the client was not allowed to see. */
export async function explainCell(input: CellInput): Promise<Explanation | undefined> {
  const { client, root, cluster, templates } = input;
  // A dozen requests listen at once, which is more than the caller's signal may allow.
  const signal = AbortSignal.any([input.signal]);
  setMaxListeners(0, signal);
  const see = async (resource: Resource, target: Target): Promise<Seen<JsonObject>> =>
    (await unlessForbidden(client.get(resource, target, { signal }))) ?? 'absent';
  const [policy, managedCluster, namespace, replica] = await Promise.all([
    readPolicyFacts({ client, signal }, root),
    see(MANAGED_CLUSTERS, { name: cluster }),
    see(NAMESPACES, { name: cluster }),
    see(POLICIES, { namespace: cluster, name: replicaNameOf(root) }),
  ]);
  if (!policy) return undefined;
  const facts: CellFacts = {
    ...policy,
    cluster,
    managedCluster,
    namespace: typeof namespace === 'object' ? 'present' : namespace,
    ...replicaFactsOf(replica),
  };
  const destination = destinationOf(policy, cluster, replica);
  if (!destination || !isPlaced(facts)) return explain(facts);

  // Lookups run as the caller, never as the policy's account, which may see more than the caller.
  const lookups = liveLookups(client, undefined, signal);
  const rendering = await expectRendered(
    draftBlueprint(policy.root, {}, templates),
    destination,
    lookups,
    signal,
  );
  signal.throwIfAborted();
  return explain({ ...facts, ...rendering });
}
