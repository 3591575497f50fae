import type { JsonObject } from '../../src/api/json.js';

export const POLICY_NAMES = ['p0', 'p1', 'p2', 'p3'];
export const SET_NAMES = ['s0', 's1'];
export const BINDING_NAMES = ['b0', 'b1', 'b2', 'b3'];
export const OVERRIDE_NAMES = ['o0', 'o1', 'o2'];
export const PLACEMENT_NAMES = ['x0', 'x1'];
export const PAGE_NAMES = PLACEMENT_NAMES.flatMap((name) => [0, 1, 2].map((page) => `${name}-${page}`));

export type Source = 'configMap' | 'secret';

export interface ModelPolicy {
  readonly reads: Source | 'nothing';
  readonly dialect: 'go' | 'handlebars';
  /** No two edits have the same, so it shows which one a replica came from. */
  readonly revision: number;
  /** Whether it has a template that draws a random value, and whether that goes through `protect`. */
  readonly random?: 'clear' | 'protected';
  readonly action: 'inform' | 'enforce';
  readonly disabled: boolean;
  /** The value of `require-rollout`, if it has that annotation. */
  readonly requires?: boolean;
}

export interface ModelBinding {
  readonly placement: string;
  /** Names of policies and of sets. */
  readonly subjects: readonly string[];
  readonly enforces: boolean;
  readonly restricted: boolean;
}

export interface ModelSet {
  readonly members: readonly string[];
  readonly exclusions: Readonly<Record<string, readonly string[]>>;
  readonly requires?: boolean;
}

export interface ModelOverride {
  readonly policy: string;
  readonly clusters: readonly string[];
  /** The value that it adds to the definition's spec, under its own name. Without one, it is an exemption. */
  readonly patch?: string;
}

/** Governs the policy or the set of its name. */
export interface ModelRollout {
  /** The clusters of a first wave, which needs no approval. */
  readonly canaries: readonly string[];
  /** The clusters of a second wave, which does. */
  readonly gated: readonly string[];
  readonly paused: boolean;
  readonly maxRemovals?: number;
}

export const isSet = (name: string): boolean => /^s\d/.test(name);

export const placementOf = (page: string): string => page.split('-')[0]!;

/** What users have asked for, and what must follow from it. It shares no logic with the operator. */
export class Model {
  readonly policies = new Map<string, ModelPolicy>();
  readonly bindings = new Map<string, ModelBinding>();
  readonly sets = new Map<string, ModelSet>();
  readonly rollouts = new Map<string, ModelRollout>();
  readonly overrides = new Map<string, ModelOverride>();
  readonly placements = new Set<string>();
  readonly pages = new Map<string, readonly string[]>();
  readonly sources = new Map<Source, string>();
  namespaceRequires = false;

  constructor(
    readonly namespace: string,
    readonly clusters: readonly string[],
  ) {}

  copy(): Model {
    return Object.assign(new Model(this.namespace, this.clusters), structuredClone({ ...this }));
  }

  targets(root: string): string[] {
    return this.#placed(root).filter((cluster) => !this.isExempt(root, cluster));
  }

  overridesOf(root: string, cluster: string): [string, ModelOverride][] {
    return [...this.overrides].filter(([, one]) => one.policy === root && one.clusters.includes(cluster));
  }

  isExempt(root: string, cluster: string): boolean {
    return this.overridesOf(root, cluster).some(([, { patch }]) => patch === undefined);
  }

  /** By the name of the override. */
  patches(root: string, cluster: string): Record<string, string | undefined> {
    return Object.fromEntries(this.overridesOf(root, cluster).map(([name, { patch }]) => [name, patch]));
  }

  /** Each replica that should exist, as "cluster/root". */
  wanted(): string[] {
    return [...this.policies.keys()].flatMap((root) =>
      this.targets(root).map((cluster) => `${cluster}/${root}`),
    );
  }

  action(root: string, cluster: string): string | undefined {
    const enforced = this.#reaching(root, cluster).some(([, { enforces }]) => enforces);
    return enforced ? 'enforce' : this.policies.get(root)?.action;
  }

  rootStatus(root: string, reported: (cluster: string) => string | undefined): JsonObject {
    const placement = this.#placementEntries(root);
    const excluded = placement.flatMap(({ exclusions = [] }) => exclusions.map((one) => one.clusterName));
    const rows = this.targets(root).map((cluster) => ({
      clustername: cluster,
      clusternamespace: cluster,
      compliant: reported(cluster),
      remainingBindings: excluded.includes(cluster)
        ? this.#placing(root, cluster).map((placementBinding) => ({ placementBinding }))
        : undefined,
    }));
    const states = rows.map(({ compliant }) => compliant);
    const compliant = ['NonCompliant', 'Pending', undefined, 'Compliant'].find((one) => states.includes(one));
    return { placement: unlessEmpty(placement), status: unlessEmpty(rows), compliant };
  }

  /** The verdict and the placement. Only clusters that the set brings a member to count, silent ones aside. */
  setStatus(name: string, reported: (root: string, cluster: string) => string | undefined): JsonObject {
    const { members = [], exclusions = {} }: Partial<ModelSet> = this.sets.get(name) ?? {};
    const present = members.filter((root) => this.policies.has(root));
    const entries = present.flatMap((root) => this.#placementEntries(root));
    const bindings = this.#sortedBindings().filter(([binding]) =>
      entries.some(({ placementBinding, policySet }) => placementBinding === binding && policySet === name),
    );
    const selected = this.clusters.filter((one) => bindings.some(([, by]) => this.#selects(by, one)));
    const verdicts = present.flatMap((root) => {
      const reached = selected.filter((cluster) => !exclusions[root]?.includes(cluster));
      if (this.policies.get(root)?.disabled || (selected.length > 0 && reached.length === 0)) return [];
      const states = this.targets(root).map((one) => reached.includes(one) && reported(root, one));
      return [['NonCompliant', 'Pending', 'Compliant'].find((one) => states.includes(one))];
    });
    const placement = bindings.map(([placementBinding, { placement }]) => ({
      placementBinding,
      placement: this.placements.has(placement) ? placement : undefined,
    }));
    return {
      compliant: ['NonCompliant', undefined, 'Pending', 'Compliant'].find((one) => verdicts.includes(one)),
      placement: unlessEmpty(placement),
    };
  }

  /** Exempt clusters included. */
  #placed(root: string): string[] {
    if (this.policies.get(root)?.disabled !== false) return [];
    return this.clusters.filter((cluster) => this.#placing(root, cluster).length > 0);
  }

  #placementEntries(root: string) {
    const placed = this.#placed(root);
    return this.#sortedBindings()
      .filter(([, one]) => !one.restricted || placed.some((cluster) => this.#selects(one, cluster)))
      .flatMap(([placementBinding, binding]) =>
        this.#routes(binding, root).map(({ policySet, excluded }) => ({
          placementBinding,
          placement: this.placements.has(binding.placement) ? binding.placement : undefined,
          policySet,
          exclusions: unlessEmpty(excluded.toSorted().map((clusterName) => ({ clusterName }))),
        })),
      );
  }

  /** The direct route first, then one through each set. */
  #routes({ subjects }: ModelBinding, root: string): { policySet?: string; excluded: readonly string[] }[] {
    const throughSets = subjects.toSorted().flatMap((policySet) => {
      const set = this.sets.get(policySet);
      return set?.members.includes(root) ? [{ policySet, excluded: set.exclusions[root] ?? [] }] : [];
    });
    return subjects.includes(root) ? [{ excluded: [] }, ...throughSets] : throughSets;
  }

  #selects({ placement }: ModelBinding, cluster: string): boolean {
    return (
      this.placements.has(placement) &&
      [...this.pages].some(
        ([page, clusters]) => placementOf(page) === placement && clusters.includes(cluster),
      )
    );
  }

  #reaching(root: string, cluster: string): [string, ModelBinding][] {
    return this.#sortedBindings().filter(
      ([, binding]) =>
        this.#selects(binding, cluster) &&
        this.#routes(binding, root).some(({ excluded }) => !excluded.includes(cluster)),
    );
  }

  #placing(root: string, cluster: string): string[] {
    return this.#reaching(root, cluster).flatMap(([name, { restricted }]) => (restricted ? [] : [name]));
  }

  #sortedBindings(): [string, ModelBinding][] {
    return [...this.bindings].sort(([left], [right]) => (left < right ? -1 : 1));
  }
}

const unlessEmpty = <T>(items: T[]): T[] | undefined => (items.length > 0 ? items : undefined);
