import { z } from 'zod';
import { AUTOUPDATE_ANNOTATION, DEFAULT_SET, SET_LABEL } from './cluster-resources.js';
import { conditionsOf, type Condition } from './conditions.js';
import { messageOf } from './errors.js';
import { objectAt, stringAt, type JsonObject } from './json.js';
import { matchesLabels, type LabelSelector } from './label-selector.js';
import type { Cluster } from './managed-cluster.js';
import { parseWith, versionOf, type ObjectVersion } from './object.js';
import { selectorFrom, selectorSpecSchema } from './selector-spec.js';

const selectorSchema = z.object({
  selectorType: z.enum(['ExclusiveClusterSetLabel', 'LabelSelector']).default('ExclusiveClusterSetLabel'),
  labelSelector: selectorSpecSchema.nullish(),
});

/** The `clusterSelector` of each set that the hub keeps in being. */
export const KEPT_SETS: ReadonlyMap<string, JsonObject> = new Map([
  ['global', { selectorType: 'LabelSelector', labelSelector: {} }],
  [DEFAULT_SET, { selectorType: 'ExclusiveClusterSetLabel' }],
]);

interface Membership {
  /** Without one, the set has no members. */
  readonly selector?: LabelSelector;
  /** Why its selector cannot be read. */
  readonly errorMessage?: string;
}

export interface ClusterSet extends ObjectVersion, Membership {
  /** The `clusterSelector` that a kept set must have. Its members follow that one already. */
  readonly kept: JsonObject | undefined;
  readonly spec: JsonObject;
  readonly conditions: readonly Condition[];
}

export interface SetBinding extends ObjectVersion {
  /** A binding opens the set only if this is also its name. */
  readonly clusterSet: string;
  readonly conditions: readonly Condition[];
}

function membership(name: string, clusterSelector: JsonObject): Membership {
  try {
    const { selectorType, labelSelector } = parseWith(selectorSchema, clusterSelector, 'clusterSelector');
    if (selectorType === 'LabelSelector')
      return labelSelector ? { selector: selectorFrom(labelSelector) } : {};
    return { selector: [{ key: SET_LABEL, operator: 'in', values: [name] }] };
  } catch (error) {
    return { errorMessage: messageOf(error) };
  }
}

export function parseClusterSet(object: JsonObject): ClusterSet {
  const version = versionOf(object);
  const spec = objectAt(object, 'spec') ?? {};
  const released = stringAt(object, 'metadata', 'annotations', AUTOUPDATE_ANNOTATION) === 'false';
  const kept = released ? undefined : KEPT_SETS.get(version.name);
  return {
    ...version,
    ...membership(version.name, kept ?? objectAt(spec, 'clusterSelector') ?? {}),
    kept,
    spec,
    conditions: conditionsOf(object),
  };
}

export function parseSetBinding(object: JsonObject): SetBinding {
  return {
    ...versionOf(object),
    clusterSet: stringAt(object, 'spec', 'clusterSet') ?? '',
    conditions: conditionsOf(object),
  };
}

/** The existing sets that a namespace may use. A kept set exists even while it is being put back. */
export function boundSets(
  namespace: string,
  sets: readonly ClusterSet[],
  bindings: readonly SetBinding[],
): ClusterSet[] {
  const byName = new Map(sets.map((set) => [set.name, set]));
  return bindings
    .filter((binding) => binding.namespace === namespace && binding.name === binding.clusterSet)
    .flatMap(
      ({ name }) => byName.get(name) ?? (KEPT_SETS.has(name) ? parseClusterSet({ metadata: { name } }) : []),
    );
}

export function isMember({ selector }: ClusterSet, { labels }: Cluster): boolean {
  return selector !== undefined && matchesLabels(selector, labels);
}

export function emptyCondition(set: ClusterSet, clusters: readonly Cluster[]): Condition {
  const type = 'ClusterSetEmpty';
  if (set.errorMessage)
    return { type, status: 'Unknown', reason: 'InvalidSelector', message: set.errorMessage };
  const count = clusters.filter((cluster) => isMember(set, cluster)).length;
  return count === 0
    ? { type, status: 'True', reason: 'NoClusterMatched', message: 'No ManagedCluster selected' }
    : { type, status: 'False', reason: 'ClustersSelected', message: `${count} ManagedClusters selected` };
}

export function boundCondition({ name, clusterSet }: SetBinding, setExists: boolean): Condition {
  const type = 'Bound';
  if (name !== clusterSet) {
    const message = 'The ManagedClusterSetBinding must have the same name as the target ManagedClusterSet';
    return { type, status: 'False', reason: 'NameMismatch', message };
  }
  return setExists
    ? { type, status: 'True', reason: 'ClusterSetBound', message: '' }
    : { type, status: 'False', reason: 'ClusterSetNotFound', message: '' };
}
