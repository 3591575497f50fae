import { stringAt } from '../../api/json.js';
import { formatTime } from '../../api/time.js';
import type { Reason } from './explanation.js';
import { isPlaced, type CellFacts, type ExplainedRoute } from './facts.js';
import { leftoverReasons } from './leftovers.js';
import { holdOn, rolloutReasons } from './rollout.js';
import { whyPassedOver } from './why-not-selected.js';
import { windowHoldOn, windowReasons } from './windows.js';

/** No text names the cluster, so that clusters with the same answer can be grouped, nor any other cluster. */
type Rule = (facts: CellFacts) => Reason[];

function reason(topic: Reason['topic'], effect: Reason['effect'], text: string): Reason {
  return { topic, effect, text };
}

function routesOf({ routing }: CellFacts): readonly ExplainedRoute[] {
  return routing === 'forbidden' ? [] : routing.routes;
}

function reaching(facts: CellFacts): ExplainedRoute[] {
  const { cluster } = facts;
  return routesOf(facts).filter(
    ({ selection, excluded }) => selection?.has(cluster) && !excluded.has(cluster),
  );
}

const disabled: Rule = ({ root }) =>
  root.spec.disabled ? [reason('policy', 'withholds', 'The policy is disabled, so no cluster gets it.')] : [];

const unknownCluster: Rule = ({ managedCluster }) =>
  managedCluster === 'absent'
    ? [reason('placement', 'none', 'The hub has no ManagedCluster of this name.')]
    : [];

const unbound: Rule = ({ routing }) =>
  routing !== 'forbidden' && routing.routes.length === 0
    ? [reason('binding', 'withholds', 'No PlacementBinding names the policy, or a PolicySet that has it.')]
    : [];

const bound: Rule = (facts) =>
  reaching(facts).map(({ binding, ref, policySet }) => {
    const what = policySet === undefined ? 'the policy' : `PolicySet ${policySet}, which has the policy,`;
    const text = `PlacementBinding ${binding.name} binds ${what} to ${ref.kind} ${ref.name}, which chooses the cluster.`;
    const topic = policySet === undefined ? 'binding' : 'set';
    return binding.restricted
      ? reason(topic, 'none', `${text} The binding is restricted, so it places nothing by itself.`)
      : reason(topic, 'places', text);
  });

const excluded: Rule = (facts) =>
  routesOf(facts)
    .filter((route) => route.selection?.has(facts.cluster) && route.excluded.has(facts.cluster))
    .map(({ binding, policySet = '' }) => {
      const text = `PolicySet ${policySet}, bound by PlacementBinding ${binding.name}, excludes the cluster from this policy.`;
      return isPlaced(facts)
        ? reason('exclusion', 'none', `${text} An exclusion holds only for its own set.`)
        : reason('exclusion', 'withholds', text);
    });

const notChosen: Rule = (facts) =>
  routesOf(facts)
    .filter(({ selection }) => !selection?.has(facts.cluster))
    .map(({ binding, ref, selection }) => {
      const lead = `PlacementBinding ${binding.name} names ${ref.kind} ${ref.name}, which`;
      const causes = ref.kind === 'Placement' ? whyPassedOver(ref.name, facts) : [];
      return reason(
        'placement',
        binding.restricted || isPlaced(facts) ? 'none' : 'withholds',
        selection ? [`${lead} does not choose the cluster.`, ...causes].join(' ') : `${lead} does not exist.`,
      );
    });

const overridden: Rule = (facts) =>
  reaching(facts)
    .filter(({ binding }) => binding.remediationAction !== undefined && isPlaced(facts))
    .map(({ binding }) => {
      const text = `PlacementBinding ${binding.name} overrides the remediation action with enforce.`;
      return facts.root.spec.remediationAction?.toLowerCase() === 'enforce'
        ? reason('override', 'none', `${text} The policy enforces already.`)
        : reason('override', 'modifies', text);
    });

const policyOverrides: Rule = ({ routing, cluster }) => {
  if (routing === 'forbidden') return [];
  if (routing.overridesHidden)
    return [
      reason(
        'override',
        'none',
        "You may not list the PolicyOverrides or the clusters' labels, so overrides are not taken into account.",
      ),
    ];
  const { overrides, targets } = routing.placement;
  return (overrides?.get(cluster) ?? []).map(({ name, expiresAt, reason: why }) => {
    const patching = targets.get(cluster)?.patchings?.find(({ override }) => override === name);
    const tail = `${expiresAt === undefined ? '' : ` until ${formatTime(expiresAt)}`}. Its reason: ${JSON.stringify(why)}.`;
    if (!patching)
      return reason('override', 'withholds', `PolicyOverride ${name} exempts the cluster${tail}`);
    const templates = [...new Set(patching.patches.map(({ template }) => template))].join(', ');
    const does =
      patching.fault === undefined ? `patches ${templates}${tail}` : `does not apply: ${patching.fault}.`;
    return reason('override', 'modifies', `PolicyOverride ${name} ${does}`);
  });
};

const fromStatus: Rule = (facts) => {
  if (facts.routing !== 'forbidden') return [];
  const names = new Set(
    facts.status?.placement?.flatMap((entry) => stringAt(entry, 'placementBinding') ?? []),
  );
  const text = `You may not read all of the bindings, sets, placements and decisions in ${facts.root.namespace}, so this comes from the policy's status.`;
  const listed = names.size > 0 ? `these bindings: ${[...names].join(', ')}` : 'no binding';
  return [reason('binding', isPlaced(facts) ? 'places' : 'withholds', `${text} It lists ${listed}.`)];
};

const leftOver: Rule = (facts) =>
  !isPlaced(facts) && typeof facts.replica === 'object' && !holdOn(facts) && !windowHoldOn(facts)
    ? [reason('policy', 'none', 'A replica is still there, and has yet to be removed.')]
    : [];

const outOfSight: Rule = ({ replica, managedCluster, obstacles = [] }) =>
  [
    replica === 'forbidden' && "You may not read the replica, so any verdict comes from the policy's status.",
    managedCluster === 'forbidden' &&
      'You may not read the ManagedCluster, so its labels, taints and availability are not taken into account.',
    ...obstacles.map(({ template, kind, cause }) =>
      cause === 'forbidden'
        ? `You may not read a ${kind} that template ${template} looks up, so its reads are not all listed.`
        : `The hub does not answer a lookup of ${kind} by template ${template}. The operator writes no replica while its own lookup goes unanswered.`,
    ),
  ].flatMap((text) => (text ? [reason('policy', 'none', text)] : []));

const RULES: readonly Rule[] = [
  disabled,
  unknownCluster,
  unbound,
  bound,
  excluded,
  notChosen,
  overridden,
  policyOverrides,
  fromStatus,
  rolloutReasons,
  leftoverReasons,
  windowReasons,
  leftOver,
  outOfSight,
];

/** A binding with several routes to the policy says each thing once. */
export function reasonsFor(facts: CellFacts): Reason[] {
  return [...new Map(RULES.flatMap((rule) => rule(facts)).map((item) => [item.text, item])).values()];
}
