import { CLUSTER_SETS, SET_BINDINGS } from '../../api/cluster-resources.js';
import { parseClusterSet, parseSetBinding } from '../../api/cluster-set.js';
import type { JsonObject } from '../../api/json.js';
import { labelsOf, versionOf, type ObjectName } from '../../api/object.js';
import { parseOverride } from '../../api/override.js';
import { parsePlacement } from '../../api/placement-spec.js';
import { parseBinding, parseDecided, parseDecision } from '../../api/placement.js';
import { parsePolicySet, type PolicySet } from '../../api/policy-set.js';
import {
  MANAGED_CLUSTERS,
  NAMESPACES,
  PLACEMENT_BINDINGS,
  PLACEMENT_DECISIONS,
  PLACEMENT_RULES,
  PLACEMENTS,
  POLICY_OVERRIDES,
  POLICY_ROLLOUTS,
  POLICY_SETS,
  type Resource,
} from '../../api/resources.js';
import { parseRollout, type Rollout } from '../../api/rollout.js';
import { unlessForbidden, unlessNotFound } from '../../kube/errors.js';
import type { OverrideInputs } from '../../placement/overrides/apply-to-targets.js';
import type { PlacementInputs } from '../../placement/resolve.js';
import { inputsOf, type PlacementSnapshot } from '../../placement/snapshot.js';
import { placementNamesOf, stagingOf } from '../../rollout/staging.js';
import {
  decisionsOf,
  overridesOf,
  rolloutFor,
  rolloutsListing,
  setsWith,
  snapshotFor,
} from '../source/indexes.js';
import type { ObjectSource } from '../source/object-source.js';
import type { RequirementSources } from '../source/requirements.js';
import type { PolicyFacts, Scheduling } from './facts.js';
import { parseAll, UnreadableError } from './unreadable.js';

type Clusters = ReadonlyMap<string, JsonObject>;

/**
 * Reads what bears on the policies of one namespace. Each kind is listed once, so that all answers rest on the same
 * objects. It does without what the caller may not read, and rejects for an object that cannot be parsed.
 */
export class NamespaceReader {
  readonly #source: Pick<ObjectSource, 'find'>;
  readonly #namespace: string;
  readonly #lists = new Map<Resource, Promise<readonly JsonObject[] | undefined>>();

  /** With an empty namespace, it reads all of them. */
  constructor(source: Pick<ObjectSource, 'find'>, namespace: string) {
    this.#source = source;
    this.#namespace = namespace;
  }

  /** Gives each policy the part that bears on it. `clusters` are the ManagedClusters, if the caller has them. */
  async placementInputs(clusters?: Clusters): Promise<(root: ObjectName) => PlacementInputs | 'forbidden'> {
    const [snapshot, overriding] = await Promise.all([
      unlessForbidden(this.#snapshot()),
      unlessForbidden(this.#overriding(clusters)),
    ]);
    return (root) => {
      if (!snapshot) return 'forbidden';
      const inputs = inputsOf(snapshotFor(snapshot, root));
      return overriding
        ? { ...inputs, overriding: { ...overriding, overrides: overridesOf(overriding.overrides, root) } }
        : { ...inputs, overridesHidden: true };
    };
  }

  async scheduling(): Promise<Scheduling> {
    const [placements, sets, setBindings] = await Promise.all([
      unlessForbidden(this.#list(PLACEMENTS, parsePlacement)),
      unlessForbidden(this.#list(CLUSTER_SETS, parseClusterSet)),
      unlessForbidden(this.#list(SET_BINDINGS, parseSetBinding)),
    ]);
    return { placements, sets, setBindings, now: Date.now() };
  }

  /** A hub without the CRD has none. `undefined` where the caller may not list them. */
  rollouts(): Promise<Rollout[] | undefined> {
    return unlessForbidden(this.#list(POLICY_ROLLOUTS, parseRollout).then((found = []) => found));
  }

  /** Gives each policy its rollout and waves. */
  async staging(): Promise<(policy: PolicyFacts) => PolicyFacts['staging']> {
    const all = await this.rollouts();
    if (!all?.length) return () => (all ? undefined : 'forbidden');
    const [sets, decisions = []] = await Promise.all([
      this.#sets(),
      unlessForbidden(this.#list(PLACEMENT_DECISIONS, parseDecision)),
    ]);
    return ({ root, routing }) => {
      const rollout =
        rolloutFor(all, sets ? setsWith(sets, root) : [], root) ??
        (sets ? undefined : rolloutsListing(all, root)[0]);
      const placements = routing === 'forbidden' ? [] : placementNamesOf(routing.placement.entries);
      return rollout && stagingOf(rollout, decisionsOf(decisions, this.#namespace, placements), placements);
    };
  }

  async requirementSources(): Promise<RequirementSources> {
    const [sets, found] = await Promise.all([
      this.#sets(),
      unlessForbidden(this.#source.find(NAMESPACES, { name: this.#namespace })),
    ]);
    return { sets, namespace: found && (found[0] ?? 'absent') };
  }

  #sets(): Promise<PolicySet[] | undefined> {
    return unlessForbidden(this.#list(POLICY_SETS, parsePolicySet));
  }

  async #snapshot(): Promise<PlacementSnapshot> {
    const required = async <T>(resource: Resource, parse: (object: JsonObject) => T): Promise<T[]> => {
      const listed = await this.#list(resource, parse);
      if (!listed) throw new UnreadableError(`The hub does not serve ${resource.plural}.`);
      return listed;
    };
    const [bindings, sets, placements, decisions, rules = []] = await Promise.all([
      required(PLACEMENT_BINDINGS, parseBinding),
      required(POLICY_SETS, parsePolicySet),
      required(PLACEMENTS, versionOf),
      required(PLACEMENT_DECISIONS, parseDecision),
      this.#list(PLACEMENT_RULES, parseDecided),
    ]);
    return { bindings, sets, placements, decisions, rules };
  }

  /** The clusters are read only where some override needs their labels. */
  async #overriding(known: Clusters | undefined): Promise<OverrideInputs> {
    const overrides = (await this.#list(POLICY_OVERRIDES, parseOverride)) ?? [];
    const mustList = !known && overrides.some(({ selector }) => selector.length > 0);
    const listed = mustList ? await this.#source.find(MANAGED_CLUSTERS, { metadataOnly: true }) : [];
    const clusters = known ?? new Map(listed.map((cluster) => [versionOf(cluster).name, cluster]));
    return {
      overrides,
      labelsOf: (name) => (clusters.has(name) ? labelsOf(clusters.get(name)) : undefined),
      now: Date.now(),
    };
  }

  /** `undefined` for a kind that the hub does not serve. */
  async #list<T>(resource: Resource, parse: (object: JsonObject) => T): Promise<T[] | undefined> {
    const listing =
      this.#lists.get(resource) ??
      unlessNotFound(this.#source.find(resource, { namespace: this.#namespace }));
    this.#lists.set(resource, listing);
    const objects = await listing;
    return objects && parseAll(resource, objects, parse);
  }
}
