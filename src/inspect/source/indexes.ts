// Finds what bears on one policy without a pass over all objects. Each list is indexed when it is first asked about.
import { governingRollout } from '../../api/governing-rollout.js';
import { indexBy } from '../../api/index-by.js';
import { oncePer } from '../../api/memo.js';
import { keyOf, type ObjectName } from '../../api/object.js';
import type { PolicyOverride } from '../../api/override.js';
import { referenceKey, type PlacementBinding, type PlacementDecision } from '../../api/placement.js';
import type { PolicySet } from '../../api/policy-set.js';
import type { Rollout } from '../../api/rollout.js';
import type { PlacementSnapshot } from '../../placement/snapshot.js';

const byName = oncePer((objects: readonly ObjectName[]) =>
  indexBy(objects.keys(), (position) => keyOf(objects[position] ?? { namespace: '', name: '' })),
);
const setsByMember = oncePer((sets: readonly PolicySet[]) =>
  indexBy(sets, ({ namespace, members }) => members.map((name) => keyOf({ namespace, name }))),
);
const exclusionsByMember = oncePer((set: PolicySet) =>
  indexBy(set.exclusions, ({ policyName }) => policyName),
);
const bindingsBySubject = oncePer((bindings: readonly PlacementBinding[]) =>
  indexBy(bindings.entries(), ([, { namespace, subjects }]) =>
    subjects.map((subject) => referenceKey(namespace, subject)),
  ),
);
const pagesByPlacement = oncePer((pages: readonly PlacementDecision[]) =>
  indexBy(pages, ({ namespace, placement }) => (placement ? keyOf({ namespace, name: placement }) : [])),
);
const overridesByPolicy = oncePer((overrides: readonly PolicyOverride[]) =>
  indexBy(overrides, ({ rootKey }) => rootKey),
);
const rolloutsByTarget = oncePer((rollouts: readonly Rollout[]) =>
  indexBy(rollouts, ({ namespace, spec: { targetRef } }) =>
    referenceKey(namespace, { ...targetRef, kind: targetRef.kind === 'PolicySet' ? 'PolicySet' : 'Policy' }),
  ),
);
const rolloutsByStatus = oncePer((rollouts: readonly Rollout[]) =>
  indexBy(
    rollouts,
    ({ namespace, status }) => status.policies?.map((name) => keyOf({ namespace, name })) ?? [],
  ),
);

export function objectNamed<T extends ObjectName>(objects: readonly T[], name: ObjectName): T | undefined {
  const [position] = byName(objects)(keyOf(name));
  return position === undefined ? undefined : objects[position];
}

export function setsWith(sets: readonly PolicySet[], policy: ObjectName): readonly PolicySet[] {
  return setsByMember(sets)(keyOf(policy));
}

export function overridesOf(
  overrides: readonly PolicyOverride[],
  policy: ObjectName,
): readonly PolicyOverride[] {
  return overridesByPolicy(overrides)(keyOf(policy));
}

export function decisionsOf(
  pages: readonly PlacementDecision[],
  namespace: string,
  placements: readonly string[],
): PlacementDecision[] {
  return placements.flatMap((name) => pagesByPlacement(pages)(keyOf({ namespace, name })));
}

/** The objects that place one policy. The bindings keep their order, and they and the sets name no other policy. */
export function snapshotFor(all: PlacementSnapshot, policy: ObjectName): PlacementSnapshot {
  const { namespace, name } = policy;
  const sets = setsWith(all.sets, policy).map((set) => ({
    ...set,
    members: [name],
    exclusions: exclusionsByMember(set)(name),
  }));
  const subjects = [
    { kind: 'Policy', name } as const,
    ...sets.map((set) => ({ kind: 'PolicySet', name: set.name }) as const),
  ];
  const byPosition = new Map<number, PlacementBinding>();
  for (const subject of subjects)
    for (const [position, binding] of bindingsBySubject(all.bindings)(referenceKey(namespace, subject)))
      byPosition.set(position, {
        ...binding,
        subjects: [...(byPosition.get(position)?.subjects ?? []), subject],
      });
  const bindings = [...byPosition].sort(([left], [right]) => left - right).map(([, binding]) => binding);

  const referred = [...new Set(bindings.flatMap(({ placementRef }) => placementRef?.name ?? []))];
  const among = <T extends ObjectName>(objects: readonly T[]): T[] =>
    referred.flatMap((one) => objectNamed(objects, { namespace, name: one }) ?? []);
  return {
    bindings,
    sets,
    placements: among(all.placements),
    decisions: decisionsOf(all.decisions, namespace, referred),
    rules: among(all.rules),
  };
}

/** Those whose status lists the policy. */
export function rolloutsListing(rollouts: readonly Rollout[], policy: ObjectName): readonly Rollout[] {
  return rolloutsByStatus(rollouts)(keyOf(policy));
}

/** The rollout that governs a policy, which may have been deleted. `sets` are those that have the policy. */
export function rolloutFor(
  rollouts: readonly Rollout[],
  sets: readonly PolicySet[],
  policy: ObjectName,
): Rollout | undefined {
  const { namespace, name } = policy;
  const targeting = rolloutsByTarget(rollouts);
  const candidates = [
    ...targeting(referenceKey(namespace, { kind: 'Policy', name })),
    ...sets.flatMap((set) => targeting(referenceKey(namespace, { kind: 'PolicySet', name: set.name }))),
    ...rolloutsListing(rollouts, policy).filter(({ spec }) => spec.targetRef.kind === 'PolicySet'),
  ];
  if (candidates.length < 2) return candidates[0];
  // Each is known to speak for the policy, so their other policies need not be gone through.
  const narrowed = candidates.map((one) => ({ ...one, status: { ...one.status, policies: [name] } }));
  const governing = governingRollout(name, narrowed, () => undefined);
  return candidates.find((one) => one.name === governing?.name);
}
