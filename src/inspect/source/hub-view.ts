import { dependencySetKeys, type SetMembers } from '../../api/dependencies.js';
import { UserError } from '../../api/errors.js';
import type { JsonObject } from '../../api/json.js';
import { compareNames, keyOf, labelsOf, nameFromKey, versionOf, type ObjectName } from '../../api/object.js';
import { parseOverride, type PolicyOverride } from '../../api/override.js';
import { parsePlacement } from '../../api/placement-spec.js';
import { parseBinding, parseDecided, parseDecision } from '../../api/placement.js';
import { parsePolicySet } from '../../api/policy-set.js';
import { parsePolicy, type Policy } from '../../api/policy.js';
import {
  MANAGED_CLUSTERS,
  PLACEMENT_BINDINGS,
  PLACEMENT_DECISIONS,
  PLACEMENT_RULES,
  PLACEMENTS,
  POLICIES,
  POLICY_OVERRIDES,
  POLICY_SETS,
  type Resource,
} from '../../api/resources.js';
import { LABELS } from '../../api/well-known.js';
import { hasStatus, isNotFound } from '../../kube/errors.js';
import { withOverrides, type OverrideInputs } from '../../placement/overrides/apply-to-targets.js';
import { resolvePlacement } from '../../placement/resolve.js';
import { inputsOf, type PlacementSnapshot } from '../../placement/snapshot.js';
import type { ResolvedTargets, ClusterTarget } from '../../placement/targets.js';
import { Files } from './files.js';
import { hubAccess, type HubAccess, type ViewOptions } from './hub-access.js';
import { objectNamed, overridesOf, snapshotFor } from './indexes.js';
import type { Filter } from './object-source.js';
import { decidedRule, scheduled, type Scheduling } from './schedule.js';
import { SetAside } from './set-aside.js';

/** A hub at one moment, as the operator would find it. The placement objects are those of all namespaces. */
export interface HubView extends PlacementSnapshot, Pick<HubAccess, 'lookups' | 'source'> {
  readonly files: Files;
  /** In order of namespace and name. */
  readonly roots: readonly Policy[];
  /** The policies that cannot be read, or that need an object that cannot. They are not among the roots. */
  readonly setAside: Pick<SetAside, 'has'>;
  readonly overrides: readonly PolicyOverride[];
  /** The ManagedClusters, by name. */
  readonly clusters: ReadonlyMap<string, JsonObject>;
  /** Every Policy on the hub, or those of one name, a page at a time: replicas, strays and roots. */
  readonly replicas: (name?: string) => AsyncIterable<{ readonly items: readonly JsonObject[] }> | [];
  /** What had to be assumed. */
  readonly notes: readonly string[];
}

/** Reads the hub, the files, or the hub as it would be after `kubectl apply` of the files. It never writes. */
export async function readView(options: ViewOptions): Promise<HubView> {
  const { only } = options;
  const files = new Files(options.files ?? [], options.namespace ?? 'default', options);
  const { hub, source, lookups, clusters } = await hubAccess(files, options);
  const notes = new Set<string>();
  const setAside = new SetAside(files, (text) => notes.add(text));
  const find = async (resource: Resource, filter: Filter): Promise<readonly JsonObject[]> => {
    try {
      return await source.find(resource, filter);
    } catch (error) {
      const isOptional = [PLACEMENT_RULES, POLICY_OVERRIDES].includes(resource) && !files.has(resource);
      if (isOptional && resource === POLICY_OVERRIDES && hasStatus(error, 403)) {
        notes.add(`you may not list ${resource.plural}, so any that exist are left out`);
        return [];
      }
      if (isOptional && isNotFound(error)) return [];
      if (hasStatus(error, 404)) throw new UserError(`the hub does not serve ${resource.plural}`);
      throw error;
    }
  };
  const list = async <T>(
    resource: Resource,
    parse: (object: JsonObject) => T,
    selector = '',
  ): Promise<T[]> => {
    const namespaces = resource.namespaced && only ? [...new Set(only)] : [''];
    const found = await Promise.all(namespaces.map((namespace) => find(resource, { namespace, selector })));
    return setAside.parse(resource, found.flat(), parse);
  };

  const [policies, bindings, sets, placements, decisions, rules] = await Promise.all([
    readRoots(),
    list(PLACEMENT_BINDINGS, parseBinding),
    list(POLICY_SETS, parsePolicySet),
    list(PLACEMENTS, parsePlacement),
    list(PLACEMENT_DECISIONS, parseDecision),
    list(PLACEMENT_RULES, (object) => {
      parseDecided(object);
      return object;
    }),
  ]);

  /** The policies in the files are asked for by name, so that no list takes in the replicas. */
  async function readRoots(): Promise<Policy[]> {
    const selector = `!${LABELS.rootPolicy}`;
    const lists = (only ?? ['']).map(async (namespace) => hub?.find(POLICIES, { namespace, selector }));
    const named = files.of(POLICIES).map(({ object }) => find(POLICIES, { ...versionOf(object), selector }));
    const found = [...(await Promise.all(lists)), ...(await Promise.all(named))].flatMap(
      (some) => some ?? [],
    );
    const kept = found.filter((object) => !files.deletes(POLICIES, versionOf(object)));
    const byKey = new Map(kept.map((object) => [keyOf(versionOf(object)), object]));
    return setAside.parse(POLICIES, [...byKey.values()], parsePolicy);
  }

  const roots = policies.filter(({ namespace }) => !clusters?.has(namespace)).sort(compareNames);
  for (const policy of policies) {
    if (clusters?.has(policy.namespace) && files.has(POLICIES, policy))
      notes.add(`the Policy ${keyOf(policy)} is in a cluster's namespace, so the operator would delete it`);
  }
  const namespacesRead = only && new Set(only);
  for (const name of [...new Set(roots.flatMap(dependencySetKeys))].map(nameFromKey)) {
    if (namespacesRead?.has(name.namespace) === false)
      sets.push(...setAside.parse(POLICY_SETS, await find(POLICY_SETS, name), parsePolicySet));
  }
  const overrides = await list(POLICY_OVERRIDES, parseOverride);
  if (!clusters && overrides.some(({ selector }) => selector.length > 0))
    throw new UserError(`applying a PolicyOverride needs the right to list ${MANAGED_CLUSTERS.plural}`);
  const scheduling: Scheduling = {
    files,
    hub,
    list: (resource, parse) => list(resource, parse),
    note: (text) => notes.add(text),
    clusters() {
      if (!clusters)
        throw new UserError(`scheduling a placement needs the right to list ${MANAGED_CLUSTERS.plural}`);
      return [...clusters.values()];
    },
  };
  return {
    files,
    overrides,
    bindings,
    sets,
    placements,
    decisions: await scheduled(placements, decisions, scheduling),
    rules: await Promise.all(rules.map((rule) => decidedRule(rule, scheduling))),
    // Scheduling reads further objects, which may be set aside too.
    roots: setAside.foreseeable(roots),
    setAside,
    clusters: clusters ?? new Map(),
    replicas: (name) => hub?.pages(POLICIES, { name }) ?? [],
    source,
    lookups,
    notes: [...notes, ...files.doubts],
  };
}

/** The one step from a root to its targets. */
export function placementOf(view: HubView, root: Policy): ResolvedTargets {
  return resolvePlacement(
    { name: root.name, disabled: root.spec.disabled },
    { ...inputsOf(snapshotFor(view, root)), overriding: overridingOf(view, root) },
  );
}

/** For a cluster that the policy is taken to be placed on. `undefined` if it is exempt. */
export function assumedTarget(view: HubView, root: Policy, cluster: string): ClusterTarget | undefined {
  const placement = {
    targets: new Map([[cluster, {}]]),
    entries: [],
    remainingBindings: new Map<string, string[]>(),
  };
  return withOverrides(placement, root.name, overridingOf(view, root)).targets.get(cluster);
}

function overridingOf({ overrides, clusters }: HubView, root: ObjectName): OverrideInputs {
  return {
    overrides: overridesOf(overrides, root),
    labelsOf: (cluster) => (clusters.has(cluster) ? labelsOf(clusters.get(cluster)) : undefined),
    now: Date.now(),
  };
}

export function setMembersOf({ sets }: HubView, root: Policy): SetMembers {
  return Object.fromEntries(
    dependencySetKeys(root).map((key) => [key, objectNamed(sets, nameFromKey(key))?.members]),
  );
}
