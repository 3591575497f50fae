import { isListed, oncePer } from '../api/memo.js';
import { compareText, unlessEmpty } from '../api/object.js';
import type { PlacementBinding, PlacementRef } from '../api/placement.js';
import { excludedClusters, type PolicySet } from '../api/policy-set.js';
import { withOverrides, type OverrideInputs } from './overrides/apply-to-targets.js';
import type { ResolvedTargets, PlacementEntry, ClusterTarget } from './targets.js';

/** One namespace's objects. */
export interface PlacementInputs {
  /** Any superset of the bindings that name the policy or one of its sets. */
  readonly bindings: readonly PlacementBinding[];
  readonly setNamed: (name: string) => PolicySet | undefined;
  /** Any superset of the sets that have the policy. Without it, each set that a binding names is looked at. */
  readonly setNames?: readonly string[];
  /** `undefined` where the Placement or PlacementRule does not exist. */
  readonly selectionOf: (ref: PlacementRef) => ReadonlySet<string> | undefined;
  readonly overriding?: OverrideInputs;
  /** The reader was refused the overrides, or the labels that they select by. */
  readonly overridesHidden?: boolean;
}

/** One way from a binding to the policy: directly, or through a set. */
interface BindingRoute {
  readonly policySet?: string;
  readonly excluded: ReadonlySet<string>;
}

interface Reach {
  readonly binding: PlacementBinding;
  readonly ref: PlacementRef;
  readonly routes: readonly BindingRoute[];
  readonly selection: ReadonlySet<string> | undefined;
}

const PLAIN: ClusterTarget = {};

/** Which clusters get the policy, with which override, and by way of which bindings. */
export function resolvePlacement(
  policy: { readonly name: string; readonly disabled: boolean },
  inputs: PlacementInputs,
): ResolvedTargets {
  const reaches = reachesOf(policy.name, inputs);
  const placing = reaches.filter(({ binding }) => !binding.restricted);
  const restricted = reaches.filter(({ binding }) => binding.restricted);

  const clusters = new Set(policy.disabled ? [] : placing.flatMap(reachedClusters));
  const targets = new Map([...clusters].sort().map((cluster) => [cluster, PLAIN]));
  for (const reach of [...placing, ...restricted]) {
    const { remediationAction } = reach.binding;
    if (!remediationAction) continue;
    const overridden = { remediationAction };
    for (const cluster of reachedClusters(reach))
      if (targets.get(cluster) === PLAIN) targets.set(cluster, overridden);
  }

  const listed = reaches.filter(
    ({ binding, selection }) =>
      !binding.restricted || [...(selection ?? [])].some((cluster) => targets.has(cluster)),
  );
  const excluded = new Set<string>();
  for (const ofOneSet of new Set(listed.flatMap(({ routes }) => routes.map((route) => route.excluded))))
    for (const cluster of ofOneSet) excluded.add(cluster);
  const remainingBindings = new Map(
    [...excluded]
      .filter((cluster) => targets.has(cluster))
      .map((cluster) => [
        cluster,
        placing.filter((reach) => reachesCluster(reach, cluster)).map(({ binding }) => binding.name),
      ]),
  );
  const placement = { targets, entries: listed.flatMap(entriesOf), remainingBindings };
  return inputs.overriding ? withOverrides(placement, policy.name, inputs.overriding) : placement;
}

/** In order of binding name. */
function reachesOf(policyName: string, inputs: PlacementInputs): Reach[] {
  const { bindings, selectionOf } = inputs;
  return bindings
    .flatMap((binding) => {
      const ref = binding.placementRef;
      const routes = routesOf(binding, policyName, inputs);
      return ref && routes.length > 0 ? [{ binding, ref, routes, selection: selectionOf(ref) }] : [];
    })
    .sort((left, right) => compareText(left.binding.name, right.binding.name));
}

const subjectNamesOf = oncePer(({ subjects }: PlacementBinding) => {
  const names = { Policy: new Set<string>(), PolicySet: new Set<string>() };
  for (const { kind, name } of subjects) names[kind].add(name);
  return names;
});

/** The direct route first, then sets by name. */
function routesOf(
  binding: PlacementBinding,
  policyName: string,
  { setNamed, setNames }: PlacementInputs,
): BindingRoute[] {
  const subjects = subjectNamesOf(binding);
  const direct = subjects.Policy.has(policyName);
  const candidates =
    setNames && setNames.length < subjects.PolicySet.size
      ? setNames.filter((name) => subjects.PolicySet.has(name))
      : [...subjects.PolicySet];
  const throughSets = candidates.sort().flatMap((policySet) => {
    const set = setNamed(policySet);
    return set && isListed(set.members, policyName)
      ? [{ policySet, excluded: excludedClusters(set, policyName) }]
      : [];
  });
  return direct ? [{ excluded: new Set() }, ...throughSets] : throughSets;
}

function reachesCluster({ selection, routes }: Reach, cluster: string): boolean {
  return selection?.has(cluster) === true && routes.some(({ excluded }) => !excluded.has(cluster));
}

function reachedClusters(reach: Reach): string[] {
  return [...(reach.selection ?? [])].filter((cluster) => reachesCluster(reach, cluster));
}

const exclusionsOf = oncePer((excluded: ReadonlySet<string>) =>
  [...excluded].sort().map((clusterName) => ({ clusterName })),
);

function entriesOf({ binding, ref, routes, selection }: Reach): PlacementEntry[] {
  return routes.map(({ policySet, excluded }) => ({
    placementBinding: binding.name,
    placement: selection && ref.kind === 'Placement' ? ref.name : undefined,
    placementRule: selection && ref.kind === 'PlacementRule' ? ref.name : undefined,
    policySet,
    exclusions: unlessEmpty(exclusionsOf(excluded)),
  }));
}
