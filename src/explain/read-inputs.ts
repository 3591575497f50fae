import type { JsonObject } from '../api/json.js';
import { versionOf, type ObjectName } from '../api/object.js';
import { parseBinding, parseDecided, parseDecision } from '../api/placement.js';
import { parsePolicySet } from '../api/policy-set.js';
import {
  MANAGED_CLUSTERS,
  PLACEMENT_BINDINGS,
  PLACEMENT_DECISIONS,
  PLACEMENT_RULES,
  PLACEMENTS,
  POLICY_OVERRIDES,
  POLICY_SETS,
  type Resource,
} from '../api/resources.js';
import { parseOverride } from '../hub/cached-override.js';
import type { KubeClient } from '../kube/client.js';
import { unlessNotFound } from '../kube/errors.js';
import type { OverrideInputs } from '../placement/overrides.js';
import type { PlacementInputs } from '../placement/resolve.js';
import { inputsOf, type PlacementSnapshot } from '../placement/snapshot.js';
import { unlessForbidden } from '../preview/hub-access.js';
import { overridesOf, snapshotFor } from '../preview/indexes.js';
import { labelsOf } from '../preview/label-index.js';
import { parseAll } from './unreadable.js';

interface Scope {
  readonly client: KubeClient;
  readonly signal: AbortSignal;
  readonly namespace: string;
  /** The ManagedClusters by name, where the caller has them already. */
  readonly clusters?: ReadonlyMap<string, JsonObject>;
}

/** Unlike the operator's `readSnapshot`, it names an object that cannot be read. */
async function readObjects({ client, signal, namespace }: Scope): Promise<PlacementSnapshot> {
  const options = { namespace, signal };
  const list = async <T>(resource: Resource, parse: (object: JsonObject) => T): Promise<T[]> =>
    parseAll(resource, await client.list(resource, options), parse);
  const [bindings, sets, placements, decisions, rules = []] = await Promise.all([
    list(PLACEMENT_BINDINGS, parseBinding),
    list(POLICY_SETS, parsePolicySet),
    client.list(PLACEMENTS, { ...options, metadataOnly: true }),
    list(PLACEMENT_DECISIONS, parseDecision),
    unlessNotFound(list(PLACEMENT_RULES, parseDecided)),
  ]);
  return { bindings, sets, placements: placements.map(versionOf), decisions, rules };
}

/** The clusters are read only where some override needs their labels. */
async function readOverriding({
  client,
  signal,
  namespace,
  clusters: known,
}: Scope): Promise<OverrideInputs> {
  const objects = await unlessNotFound(client.list(POLICY_OVERRIDES, { namespace, signal }));
  const overrides = await parseAll(POLICY_OVERRIDES, objects ?? [], parseOverride);
  const mustList = !known && overrides.some(({ selector }) => selector.length > 0);
  const listed = mustList ? await client.list(MANAGED_CLUSTERS, { metadataOnly: true, signal }) : [];
  const clusters = known ?? new Map(listed.map((cluster) => [versionOf(cluster).name, cluster]));
  return {
    overrides,
    labelsOf: (name) => (clusters.has(name) ? labelsOf(clusters.get(name)) : undefined),
    now: Date.now(),
  };
}

/** Reads one namespace, and then gives each of its policies the part that bears on it. */
export async function readInputs(scope: Scope): Promise<(root: ObjectName) => PlacementInputs | 'forbidden'> {
  const [snapshot, overriding] = await Promise.all([
    unlessForbidden(readObjects(scope)),
    unlessForbidden(readOverriding(scope)),
  ]);
  return (root) => {
    if (!snapshot) return 'forbidden';
    const inputs = inputsOf(snapshotFor(snapshot, root));
    return overriding
      ? { ...inputs, overriding: { ...overriding, overrides: overridesOf(overriding.overrides, root) } }
      : { ...inputs, overridesHidden: true };
  };
}
