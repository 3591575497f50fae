import type { ClusterSet, SetBinding } from '../../api/cluster-set.js';
import type { JsonObject } from '../../api/json.js';
import { oncePer } from '../../api/memo.js';
import type { Placement as PlacementObject } from '../../api/placement-spec.js';
import type { PlacementBinding, PlacementRef } from '../../api/placement.js';
import type { Policy, PolicySpec, RootStatus, StatusRow } from '../../api/policy.js';
import { resolvePlacement, type PlacementInputs } from '../../placement/resolve.js';
import type { ResolvedTargets } from '../../placement/targets.js';
import type { Staging } from '../../rollout/staging.js';
import type { RequirementSources } from '../source/requirements.js';
import type { Windows } from '../source/windows.js';
import type { TemplateRead } from './explanation.js';

/** An object, or why there is none to look at. */
export type Seen<T> = T | 'absent' | 'forbidden';

/** One way from a binding to the policy: directly, or through a set. */
export interface ExplainedRoute {
  readonly binding: PlacementBinding;
  readonly ref: PlacementRef;
  readonly policySet: string | undefined;
  readonly excluded: ReadonlySet<string>;
  /** `undefined` where the placement does not exist. */
  readonly selection: ReadonlySet<string> | undefined;
}

export interface Routing {
  readonly placement: ResolvedTargets;
  readonly routes: readonly ExplainedRoute[];
  readonly overridesHidden?: boolean;
}

/** What tells why a Placement passes a cluster over. A part that could not be read is absent. */
export interface Scheduling {
  readonly placements?: readonly PlacementObject[];
  readonly sets?: readonly ClusterSet[];
  readonly setBindings?: readonly SetBinding[];
  readonly now: number;
}

export interface PolicyFacts {
  readonly root: Policy;
  readonly status: RootStatus | undefined;
  readonly routing: Routing | 'forbidden';
  readonly scheduling?: Scheduling;
  /** Absent where no rollout governs the policy. */
  readonly staging?: Staging | 'forbidden';
  readonly requirementSources?: RequirementSources;
  readonly windows?: Windows;
}

/** What the replica should be. It holds looked-up values, so it is only ever compared. */
export interface Expectation {
  readonly spec: PolicySpec;
  /** The positions in `policy-templates` whose rendered form is not known. */
  readonly unknown: ReadonlySet<number>;
}

/** A lookup that ended a template's render here. */
export interface Obstacle {
  readonly template: string;
  readonly kind: string;
  readonly cause: 'forbidden' | 'unanswered';
}

export interface CellFacts extends PolicyFacts {
  readonly cluster: string;
  readonly managedCluster: Seen<JsonObject>;
  readonly namespace: Seen<'present'>;
  readonly replica: Seen<JsonObject>;
  /** Why the replica cannot be read. Only its name is then left of it. */
  readonly replicaError?: string;
  /** The operator holds a change from the replica, which a render with the caller's rights may not show. */
  readonly isKnownBehind?: boolean;
  readonly expected?: Expectation;
  readonly reads?: readonly TemplateRead[];
  readonly obstacles?: readonly Obstacle[];
}

/** Routes come from resolving each binding alone, as if nothing held it back. */
export function routingOf({ name, spec }: Policy, inputs: PlacementInputs): Routing {
  const routesOf = (binding: PlacementBinding): ExplainedRoute[] => {
    const ref = binding.placementRef;
    if (!ref) return [];
    const alone = { ...inputs, bindings: [{ ...binding, restricted: false }] };
    return resolvePlacement({ name, disabled: true }, alone).entries.map(
      ({ policySet, exclusions = [] }) => ({
        binding,
        ref,
        policySet,
        excluded: new Set(exclusions.map(({ clusterName }) => clusterName)),
        selection: inputs.selectionOf(ref),
      }),
    );
  };
  return {
    placement: resolvePlacement({ name, disabled: spec.disabled }, inputs),
    routes: inputs.bindings.flatMap(routesOf),
    overridesHidden: inputs.overridesHidden,
  };
}

const rowsByCluster = oncePer(
  ({ status = [] }: RootStatus) =>
    new Map(status.flatMap((row) => (row.clustername ? [[row.clustername, row] as const] : []))),
);

/** The rows of a root's status, by cluster. */
export function rowsOf(status: RootStatus | undefined): ReadonlyMap<string, StatusRow> {
  return status ? rowsByCluster(status) : new Map();
}

/** A status too large for one object leaves rows out, so without the bindings a replica also counts. */
export function isPlaced({ root, routing, status, cluster, replica }: CellFacts): boolean {
  if (routing !== 'forbidden') return routing.placement.targets.has(cluster);
  return !root.spec.disabled && (rowsOf(status).has(cluster) || typeof replica === 'object');
}
