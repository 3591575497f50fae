import type { JsonObject } from '../../api/json.js';
import { versionOf, type ObjectName } from '../../api/object.js';
import { parsePolicy, parseRootStatus } from '../../api/policy.js';
import { POLICIES, type Resource } from '../../api/resources.js';
import { isReplica } from '../../api/validate.js';
import { unlessForbidden } from '../../kube/errors.js';
import type { PlacementInputs } from '../../placement/resolve.js';
import type { Destination } from '../../replicated-policy/render/build.js';
import type { ObjectSource } from '../source/object-source.js';
import { readWindows } from '../source/windows.js';
import { routingOf, type PolicyFacts, type Seen } from './facts.js';
import { NamespaceReader } from './namespace-reader.js';
import { renderedActionOf } from './staleness.js';
import { parseNamed } from './unreadable.js';

/** One object, or why there is none to look at. */
export async function see(
  source: ObjectSource,
  resource: Resource,
  name: Partial<ObjectName>,
): Promise<Seen<JsonObject>> {
  const found = await unlessForbidden(source.find(resource, name));
  return found ? (found[0] ?? 'absent') : 'forbidden';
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
export async function readPolicyFacts(
  source: ObjectSource,
  root: ObjectName,
): Promise<PolicyFacts | undefined> {
  const [object] = await source.find(POLICIES, root);
  if (!object || isReplica(object)) return undefined;
  const reader = new NamespaceReader(source, root.namespace);
  const [inputs, scheduling, stagingOf, requirementSources, windows] = await Promise.all([
    reader.placementInputs(),
    reader.scheduling(),
    reader.staging(),
    reader.requirementSources(),
    readWindows(source),
  ]);
  const facts = policyFactsOf(object, inputs(versionOf(object)));
  const named = new Set(facts.routing === 'forbidden' ? [] : facts.routing.routes.map(({ ref }) => ref.name));
  const placements = scheduling.placements?.filter(({ name }) => named.has(name));
  return {
    ...facts,
    scheduling: { ...scheduling, placements },
    staging: stagingOf(facts),
    requirementSources,
    windows,
  };
}

/** `undefined` for a cluster that is not a target. Without the bindings, the replica tells the override. */
export function destinationOf(
  { routing }: PolicyFacts,
  cluster: string,
  replica: JsonObject | string,
): Destination | undefined {
  if (routing === 'forbidden') {
    const action = renderedActionOf(replica);
    return { cluster, remediationAction: action?.toLowerCase() === 'enforce' ? action : undefined };
  }
  const target = routing.placement.targets.get(cluster);
  return target && { ...target, cluster };
}
