import { jsonEqual } from '../api/json.js';
import type { Patching } from '../api/override-spec.js';
import type { PolicyOverride } from '../api/override.js';

/** What sets one cluster's replica apart from the root, templates aside. */
export interface ClusterTarget {
  readonly remediationAction?: string;
  /** From its PolicyOverrides, in the order in which they apply. */
  readonly patchings?: readonly Patching[];
}

export function sameTarget(left: ClusterTarget | undefined, right: ClusterTarget | undefined): boolean {
  return (
    left !== undefined &&
    right !== undefined &&
    left.remediationAction === right.remediationAction &&
    samePatchings(left.patchings, right.patchings)
  );
}

/** Thousands of clusters can share two lists, which are then compared once. */
const lastEqual = new WeakMap<readonly Patching[], WeakRef<readonly Patching[]>>();

function samePatchings(left: ClusterTarget['patchings'], right: ClusterTarget['patchings']): boolean {
  if (left === right || !left || !right) return left === right;
  if (lastEqual.get(left)?.deref() === right) return true;
  if (!jsonEqual(left, right)) return false;
  lastEqual.set(left, new WeakRef(right));
  return true;
}

/** One item of a root's `status.placement`. */
export type PlacementEntry = Readonly<{
  placementBinding: string;
  placement?: string;
  placementRule?: string;
  policySet?: string;
  exclusions?: readonly Readonly<{ clusterName: string }>[];
}>;

export interface ResolvedTargets {
  /** By cluster name, in order. */
  readonly targets: ReadonlyMap<string, ClusterTarget>;
  readonly entries: readonly PlacementEntry[];
  /** For each target that some set excludes: the bindings that place the policy there all the same. */
  readonly remainingBindings: ReadonlyMap<string, readonly string[]>;
  /** The PolicyOverrides that bear on each cluster. One that is no target is exempt by those listed. */
  readonly overrides?: ReadonlyMap<string, readonly PolicyOverride[]>;
}
