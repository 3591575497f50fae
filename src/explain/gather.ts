import { stringAt, type JsonObject } from '../api/json.js';
import { versionOf, type ObjectName } from '../api/object.js';
import { parsePolicy, parseRootStatus } from '../api/policy.js';
import { PLACEMENTS, POLICIES, type Resource } from '../api/resources.js';
import { isReplica } from '../api/validate.js';
import type { KubeClient } from '../kube/client.js';
import { hasStatus, unlessNotFound } from '../kube/errors.js';
import type { PlacementInputs } from '../placement/resolve.js';
import type { Destination } from '../replicated-policy/build.js';
import { parseClusterSet, parseSetBinding } from '../standalone/scheduler/cluster-set.js';
import { parsePlacement } from '../standalone/scheduler/placement.js';
import { CLUSTER_SETS, SET_BINDINGS } from '../standalone/scheduler/resources.js';
import { routingOf, type PolicyFacts, type Scheduling } from './facts.js';
import { readInputs } from './read-inputs.js';
import { readRequirementSources } from './read-requirements.js';
import { readRollouts } from './read-rollouts.js';
import { parseAll, parseNamed } from './unreadable.js';

export interface Reader {
  readonly client: KubeClient;
  readonly signal: AbortSignal;
}

export async function unlessForbidden<T>(request: Promise<T>): Promise<T | 'forbidden'> {
  try {
    return await request;
  } catch (error) {
    if (hasStatus(error, 403)) return 'forbidden';
    throw error;
  }
}

async function readScheduling({ client, signal }: Reader, namespace: string): Promise<Scheduling> {
  const list = async <T>(resource: Resource, parse: (object: JsonObject) => T): Promise<T[] | undefined> => {
    const objects = await unlessForbidden(unlessNotFound(client.list(resource, { namespace, signal })));
    return typeof objects === 'object' ? parseAll(resource, objects, parse) : undefined;
  };
  const [placements, sets, setBindings] = await Promise.all([
    list(PLACEMENTS, parsePlacement),
    list(CLUSTER_SETS, parseClusterSet),
    list(SET_BINDINGS, parseSetBinding),
  ]);
  return { placements, sets, setBindings, now: Date.now() };
}

export function policyFactsOf(object: JsonObject, inputs: PlacementInputs | 'forbidden'): PolicyFacts {
  const root = parseNamed(POLICIES, object, parsePolicy);
  return {
    root,
    status: parseRootStatus(object),
    routing: inputs === 'forbidden' ? inputs : routingOf(root, inputs),
  };
}

/** `undefined` where there is no such root. It rejects if the caller may not read the root, or nobody can. */
export async function readPolicyFacts(reader: Reader, root: ObjectName): Promise<PolicyFacts | undefined> {
  const object = await reader.client.get(POLICIES, root, { signal: reader.signal });
  if (!object || isReplica(object)) return undefined;
  const [inputs, scheduling, rollouts, requirementSources] = await Promise.all([
    readInputs({ ...reader, namespace: root.namespace }),
    readScheduling(reader, root.namespace),
    readRollouts(reader, root.namespace),
    readRequirementSources(reader, root.namespace),
  ]);
  const facts = policyFactsOf(object, inputs(versionOf(object)));
  const named = new Set(facts.routing === 'forbidden' ? [] : facts.routing.routes.map(({ ref }) => ref.name));
  const placements = scheduling.placements?.filter(({ name }) => named.has(name));
  return {
    ...facts,
    scheduling: { ...scheduling, placements },
    staging: rollouts.stagingOf(facts),
    requirementSources,
  };
}

/** `undefined` for a cluster that is not a target. Without the bindings, the replica tells the override. */
export function destinationOf(
  { routing }: PolicyFacts,
  cluster: string,
  replica: JsonObject | string,
): Destination | undefined {
  if (routing === 'forbidden') {
    const action = stringAt(replica, 'spec', 'remediationAction');
    return { cluster, remediationAction: action?.toLowerCase() === 'enforce' ? action : undefined };
  }
  const target = routing.placement.targets.get(cluster);
  return target && { ...target, cluster };
}
