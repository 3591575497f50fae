import { dependencySetKeys } from '../api/dependencies.js';
import { governedPolicies, governingRollout } from '../api/governing-rollout.js';
import { stringAt, type JsonObject } from '../api/json.js';
import { parseWindow, type MaintenanceWindow } from '../api/maintenance-window.js';
import { keyOf, versionOf, type ObjectName, type ObjectVersion } from '../api/object.js';
import { parseOverride, type PolicyOverride } from '../api/override.js';
import {
  parseBinding,
  parseDecided,
  parseDecision,
  referenceKey,
  type Decided,
  type PlacementBinding,
  type PlacementDecision,
} from '../api/placement.js';
import { parsePolicySet, type PolicySet } from '../api/policy-set.js';
import { rootNameOf } from '../api/policy.js';
import {
  MAINTENANCE_WINDOWS,
  MANAGED_CLUSTERS,
  NAMESPACES,
  PLACEMENT_BINDINGS,
  PLACEMENT_DECISIONS,
  PLACEMENT_RULES,
  PLACEMENTS,
  POLICIES,
  POLICY_ROLLOUTS,
  POLICY_OVERRIDES,
  POLICY_SETS,
} from '../api/resources.js';
import { requirementOf, requiresRollout, type RolloutRequirement } from '../api/rollout-requirement.js';
import { parseRollout, type Rollout } from '../api/rollout.js';
import { LABELS } from '../api/well-known.js';
import type { KubeClient } from '../kube/client.js';
import type { InformerGroup } from '../runtime/cache/informer-group.js';
import type { Informer } from '../runtime/cache/informer.js';
import { cacheNamespace, type CachedNamespace } from './cached-namespace.js';
import { cacheObject, type CachedObject } from './cached-object.js';
import { cachePolicy, withStatusOf, type CachedPolicy, type CachedRoot } from './cached-policy.js';
import { RecordedRequirements } from './recorded-requirements.js';
import { Ownership } from './sharding/ownership.js';
import { isValidSharding, MAX_SHARDS, UNSHARDED, type Sharding } from './sharding/shard.js';

interface HubCacheOptions {
  /** Otherwise they are read whenever a root that one places is planned, and from time to time. */
  readonly watchPlacementRules: boolean;
  /** With it, the replicas of other shards' roots are not cached. */
  readonly sharding?: Sharding;
  /** Whether replicas get `partDigests`. */
  readonly withParts?: boolean;
}

/** The objects that decide what goes where, each kind watched once and shared by all controllers. */
export class HubCache {
  readonly policies: Informer<CachedPolicy, 'namespace' | 'name' | 'dependencySet'>;
  readonly bindings: Informer<PlacementBinding, 'subject' | 'placement'>;
  readonly sets: Informer<PolicySet, 'member'>;
  readonly placements: Informer<ObjectVersion>;
  readonly decisions: Informer<PlacementDecision, 'placement'>;
  readonly rules: Informer<Decided>;
  readonly overrides: Informer<PolicyOverride, 'root'>;
  readonly clusters: Informer<CachedObject>;
  /** Empty for as long as the hub lacks the CRD. */
  readonly rollouts: Informer<Rollout, 'namespace'>;
  /** Empty for as long as the hub lacks the CRD. */
  readonly windows: Informer<MaintenanceWindow>;
  readonly namespaces: Informer<CachedNamespace>;
  readonly recordedRequirements: RecordedRequirements;
  readonly sharding: Sharding;
  readonly ownership: Ownership;
  readonly #watchesRules: boolean;

  constructor(
    client: KubeClient,
    informers: InformerGroup,
    { watchPlacementRules, sharding = UNSHARDED, withParts }: HubCacheOptions,
  ) {
    if (!isValidSharding(sharding))
      throw new RangeError(`sharding needs whole numbers with 0 <= shard < shards <= ${MAX_SHARDS}`);
    this.sharding = sharding;
    this.ownership = new Ownership(sharding, (onListed) => this.policies.relist(onListed));
    this.#watchesRules = watchPlacementRules;
    this.policies = informers.add<CachedPolicy, 'namespace' | 'name' | 'dependencySet'>({
      client,
      resource: POLICIES,
      keep: sharding.shards > 1 ? (object) => this.#keeps(object) : undefined,
      transform: (object, previous) => cachePolicy(object, previous, { withParts }),
      salvage: withStatusOf,
      indexes: {
        namespace: (policy) => [policy.namespace],
        name: (policy) => [policy.name],
        dependencySet: (policy) => (policy.kind === 'root' ? dependencySetKeys(policy) : []),
      },
    });
    this.recordedRequirements = new RecordedRequirements(this.policies.store);
    this.bindings = informers.add({
      client,
      resource: PLACEMENT_BINDINGS,
      transform: parseBinding,
      indexes: {
        subject: ({ namespace, subjects }) => subjects.map((subject) => referenceKey(namespace, subject)),
        placement: ({ namespace, placementRef }) =>
          placementRef ? [referenceKey(namespace, placementRef)] : [],
      },
    });
    this.sets = informers.add({
      client,
      resource: POLICY_SETS,
      transform: parsePolicySet,
      indexes: { member: ({ namespace, members }) => members.map((name) => keyOf({ namespace, name })) },
    });
    this.decisions = informers.add({
      client,
      resource: PLACEMENT_DECISIONS,
      transform: parseDecision,
      indexes: {
        placement: ({ namespace, placement }) => (placement ? [keyOf({ namespace, name: placement })] : []),
      },
    });
    this.placements = informers.add({
      client,
      resource: PLACEMENTS,
      metadataOnly: true,
      transform: versionOf,
    });
    this.rules = informers.add({
      client,
      resource: PLACEMENT_RULES,
      optional: true,
      poll: !watchPlacementRules,
      transform: parseDecided,
    });
    this.overrides = informers.add({
      client,
      resource: POLICY_OVERRIDES,
      optional: true,
      transform: parseOverride,
      indexes: { root: ({ rootKey }) => [rootKey] },
    });
    this.clusters = informers.add({
      client,
      resource: MANAGED_CLUSTERS,
      transform: cacheObject(MANAGED_CLUSTERS),
    });
    this.rollouts = informers.add<Rollout, 'namespace'>({
      client,
      resource: POLICY_ROLLOUTS,
      optional: true,
      transform: parseRollout,
      indexes: { namespace: ({ namespace }) => [namespace] },
    });
    this.windows = informers.add({
      client,
      resource: MAINTENANCE_WINDOWS,
      optional: true,
      transform: parseWindow,
    });
    this.namespaces = informers.add({
      client,
      resource: NAMESPACES,
      metadataOnly: true,
      transform: cacheNamespace,
    });
    if (sharding.shards > 1) {
      this.rollouts.store.subscribe(({ latest }) => this.#pinSets(latest.namespace));
      this.sets.store.subscribe(({ latest }) => this.#pinSets(latest.namespace));
    }
  }

  /** Has the rules listed again unless a watch follows this one. A missing rule may be under a new CRD. */
  refreshRule(key: string): void {
    if (!this.#watchesRules || !this.rules.store.has(key)) this.rules.wake();
  }

  /** Whether this shard does the work that is not per policy. */
  get ownsHubWork(): boolean {
    return this.sharding.shard === 0;
  }

  /** Whether this shard builds, records and reports the root. What has no root belongs to shard 0. */
  owns(root: ObjectName | undefined): boolean {
    return this.ownership.owns(root);
  }

  /** The rollout that governs the root, which need not exist any more. */
  rolloutOf({ namespace, name }: ObjectName): Rollout | undefined {
    const rollouts = this.rollouts.store.by('namespace', namespace);
    return rollouts.length > 0 ? governingRollout(name, rollouts, this.#setsIn(namespace)) : undefined;
  }

  requirementOf(root: ObjectName): RolloutRequirement | undefined {
    const policy = this.root(keyOf(root));
    return requirementOf({
      policy: policy && { requiresRollout: requiresRollout(policy.annotations) },
      namespace: this.namespaces.store.get(root.namespace),
      sets: this.sets.store.by('member', keyOf(root)),
      setNamed: this.#setsIn(root.namespace),
      recorded: this.recordedRequirements.of(root),
    });
  }

  rootsOf(rollout: Rollout): ObjectName[] {
    const { namespace } = rollout;
    const rollouts = this.rollouts.store.by('namespace', namespace);
    return governedPolicies(rollout, rollouts, this.#setsIn(namespace)).map((name) => ({ namespace, name }));
  }

  isClusterNamespace(namespace: string): boolean {
    return this.clusters.store.has(namespace);
  }

  /** A root has no root-policy label, and is not in a cluster's namespace. */
  root(key: string): CachedRoot | undefined {
    const policy = this.policies.store.get(key);
    return policy?.kind === 'root' && !this.isClusterNamespace(policy.namespace) ? policy : undefined;
  }

  #keeps(policy: JsonObject): boolean {
    const isLabelled = stringAt(policy, 'metadata', 'labels', LABELS.rootPolicy) !== undefined;
    return !isLabelled || this.ownership.caches(rootNameOf(versionOf(policy).name));
  }

  #setsIn(namespace: string): (name: string) => PolicySet | undefined {
    return (name) => this.sets.store.get(keyOf({ namespace, name }));
  }

  #pinSets(namespace: string): void {
    const roots = this.rollouts.store
      .by('namespace', namespace)
      .filter(({ spec }) => spec.targetRef.kind === 'PolicySet')
      .flatMap((rollout) => this.rootsOf(rollout));
    this.ownership.pin(namespace, new Set(roots.map(({ name }) => name)));
  }
}
