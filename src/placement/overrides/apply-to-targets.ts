import { hash } from 'node:crypto';
import type { JsonObject } from '../../api/json.js';
import { matchesLabels } from '../../api/label-selector.js';
import { oncePer } from '../../api/memo.js';
import { compareText, metadataOf, type StringMap } from '../../api/object.js';
import { hasExpired, type Patching } from '../../api/override-spec.js';
import { parseOverride, type PolicyOverride } from '../../api/override.js';
import { POLICY_OVERRIDES } from '../../api/resources.js';
import type { KubeClient } from '../../kube/client.js';
import { unlessNotFound } from '../../kube/errors.js';
import { MultiMap } from '../../runtime/multi-map.js';
import type { ResolvedTargets, ClusterTarget } from '../targets.js';

export interface OverrideInputs {
  /** Any superset of the policy's overrides, from its namespace. */
  readonly overrides: readonly PolicyOverride[];
  /** `undefined` where there is no such ManagedCluster. */
  readonly labelsOf: (cluster: string) => StringMap | undefined;
  readonly now: number;
}

const LABELS_UNKNOWN = 'the cluster has no ManagedCluster, so the selector cannot be checked';

export function clusterLabels(cluster: JsonObject | undefined): StringMap | undefined {
  return cluster && (metadataOf(cluster).labels ?? {});
}

/** Asks the server and no cache. There are none where the CRD is not installed. */
export async function readOverrides(
  client: KubeClient,
  namespace: string,
  signal?: AbortSignal,
): Promise<PolicyOverride[]> {
  const objects = await unlessNotFound(client.list(POLICY_OVERRIDES, { namespace, signal }));
  return objects?.map(parseOverride) ?? [];
}

/** In the order in which they apply, so the highest priority has the last word. */
export function overridesInForce(
  policyName: string,
  { overrides, now }: Omit<OverrideInputs, 'labelsOf'>,
): PolicyOverride[] {
  return overrides
    .filter((override) => override.policyName === policyName && !hasExpired(override, now))
    .sort((left, right) => left.priority - right.priority || compareText(left.name, right.name));
}

/** `undefined` where that depends on labels that are not known. */
export function picks({ selector }: PolicyOverride, labels: StringMap | undefined): boolean | undefined {
  return labels || selector.length === 0 ? matchesLabels(selector, labels) : undefined;
}

export function exempts(override: PolicyOverride, labels: StringMap | undefined): boolean {
  return !override.patching && picks(override, labels) === true;
}

/** A decision can arrive before its cluster does. The cluster must not run what it may be exempt from. */
function patchingOf(override: PolicyOverride, labels: StringMap | undefined): Patching {
  return picks(override, labels) && override.patching
    ? override.patching
    : { override: override.name, patches: [], fault: LABELS_UNKNOWN };
}

/** Whether an override could not be matched with the cluster, for want of its ManagedCluster. */
export function awaitsLabels({ patchings = [] }: ClusterTarget): boolean {
  return patchings.some(({ fault }) => fault === LABELS_UNKNOWN);
}

/**
 * Finds the positions, in order, of the overrides that may pick a cluster. A fleet can have one for each cluster,
 * so those that need a label to have certain values are found by that label.
 */
function candidateFinder(overrides: readonly PolicyOverride[]): (labels: StringMap | undefined) => number[] {
  const [byLabel, others] = [new MultiMap<number>(), new Array<number>()];
  for (const [index, { selector }] of overrides.entries()) {
    const needed = selector.find(({ operator }) => operator === 'in');
    if (needed) for (const value of needed.values) byLabel.add(`${needed.key}=${value}`, index);
    else others.push(index);
  }
  return (labels) => {
    if (!labels) return [...overrides.keys()];
    const found = Object.entries(labels).flatMap(([key, value]) => [...byLabel.get(`${key}=${value}`)]);
    return found.length === 0 ? others : [...others, ...found].sort((left, right) => left - right);
  };
}

/** What the overrides that pick a cluster come to. It is exempt where there are no `patchings`. */
interface Effect {
  readonly overrides: readonly PolicyOverride[];
  readonly patchings?: readonly Patching[];
}

function effectOf(picking: readonly PolicyOverride[], labels: StringMap | undefined): Effect {
  const exempting = picking.filter((override) => exempts(override, labels));
  return exempting.length > 0
    ? { overrides: exempting }
    : { overrides: picking, patchings: picking.map((override) => patchingOf(override, labels)) };
}

/** Takes the exempt clusters out of the targets, and gives the others their patches. */
export function withOverrides(
  placement: ResolvedTargets,
  policyName: string,
  inputs: OverrideInputs,
): ResolvedTargets {
  const inForce = overridesInForce(policyName, inputs);
  if (inForce.length === 0) return placement;
  const targets = new Map<string, ClusterTarget>();
  const overrides = new Map<string, readonly PolicyOverride[]>();
  const candidatesFor = candidateFinder(inForce);
  // Clusters that the same overrides pick share one effect, so that a plan's size is not their product.
  const effects = new Map<string, Effect>();
  for (const [cluster, target] of placement.targets) {
    const labels = inputs.labelsOf(cluster);
    const picking = candidatesFor(labels).filter((index) => {
      const override = inForce[index];
      return override !== undefined && picks(override, labels) !== false;
    });
    if (picking.length === 0) {
      targets.set(cluster, target);
      continue;
    }
    const key = labels ? hash('sha256', Uint32Array.from(picking)) : '';
    const effect =
      effects.get(key) ??
      effectOf(
        picking.flatMap((index) => inForce[index] ?? []),
        labels,
      );
    effects.set(key, effect);
    overrides.set(cluster, effect.overrides);
    if (effect.patchings) targets.set(cluster, { ...target, patchings: effect.patchings });
  }
  const remainingBindings = new Map(
    [...placement.remainingBindings].filter(([cluster]) => targets.has(cluster)),
  );
  return { ...placement, targets, remainingBindings, overrides };
}

/** For each override's name, the groups of clusters that share a list of overrides with it in. */
const groupsByOverride = oncePer((placement: ResolvedTargets) => {
  const groups = new Map<readonly PolicyOverride[], string[]>();
  const byName = new MultiMap<readonly string[]>();
  for (const [cluster, overrides] of placement.overrides ?? []) {
    let group = groups.get(overrides);
    if (!group) {
      groups.set(overrides, (group = []));
      for (const { name } of overrides) byName.add(name, group);
    }
    group.push(cluster);
  }
  return byName;
});

/** The clusters that an override bears on, in order of name. */
export function clustersPickedBy(placement: ResolvedTargets, override: string): string[] {
  return [...groupsByOverride(placement).get(override)].flat().sort();
}
