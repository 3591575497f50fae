import type { JsonObject } from '../api/json.js';
import { compareText, metadataOf, type StringMap } from '../api/object.js';
import { hasExpired, type Patching } from '../api/override.js';
import { POLICY_OVERRIDES } from '../api/resources.js';
import { parseOverride, type PolicyOverride } from '../hub/cached-override.js';
import type { KubeClient } from '../kube/client.js';
import { unlessNotFound } from '../kube/errors.js';
import { matchesLabels } from '../api/label-selector.js';
import type { Placement, Target } from './resolve.js';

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

/** Takes the exempt clusters out of the targets, and gives the others their patches. */
export function withOverrides(placement: Placement, policyName: string, inputs: OverrideInputs): Placement {
  const inForce = overridesInForce(policyName, inputs);
  if (inForce.length === 0) return placement;
  const targets = new Map<string, Target>();
  const overrides = new Map<string, readonly PolicyOverride[]>();
  for (const [cluster, target] of placement.targets) {
    const labels = inputs.labelsOf(cluster);
    const picking = inForce.filter((override) => picks(override, labels) !== false);
    const exempting = picking.filter((override) => exempts(override, labels));
    if (exempting.length > 0) {
      overrides.set(cluster, exempting);
    } else if (picking.length > 0) {
      overrides.set(cluster, picking);
      targets.set(cluster, { ...target, patchings: picking.map((override) => patchingOf(override, labels)) });
    } else {
      targets.set(cluster, target);
    }
  }
  const remainingBindings = new Map(
    [...placement.remainingBindings].filter(([cluster]) => targets.has(cluster)),
  );
  return { ...placement, targets, remainingBindings, overrides };
}
