import fc from 'fast-check';
import { expect, it } from 'vitest';
import type { PlacementBinding } from '../../../src/api/placement.js';
import { resolvePlacement } from '../../../src/placement/resolve.js';
import { inputsOf, type PlacementSnapshot } from '../../../src/placement/snapshot.js';

const CLUSTERS = ['c1', 'c10', 'c2', 'd'];
const SETS = ['p', 's1', 's2'];
const ROOT = 'p';

const version = (name: string) => ({ namespace: 'ns', name, uid: name, resourceVersion: '1' });
const clusters = fc.array(fc.constantFrom(...CLUSTERS), { maxLength: 5 });
const policyName = fc.constantFrom(ROOT, ROOT, 'other');
const placementName = fc.constantFrom('x', 'y');

/** Some of the names, in any order, each with its own fields. */
const named = <T extends object>(names: string[], fields: fc.Arbitrary<T>) =>
  fc
    .shuffledSubarray(names, { minLength: 1 })
    .chain((chosen) =>
      fc.tuple(...chosen.map((name) => fields.map((rest) => ({ ...version(name), ...rest })))),
    );

const snapshots: fc.Arbitrary<PlacementSnapshot> = fc.record({
  bindings: named(
    ['b1', 'b10', 'b2', 'b3'],
    fc.record({
      placementRef: fc.option(
        fc.record({ kind: fc.constantFrom('Placement', 'PlacementRule'), name: placementName }),
        { nil: undefined, freq: 10 },
      ),
      subjects: fc.array(
        fc.oneof(
          fc.record({ kind: fc.constant('Policy'), name: policyName }),
          fc.record({ kind: fc.constant('PolicySet'), name: fc.constantFrom(...SETS) }),
        ),
        { minLength: 1, maxLength: 4 },
      ),
      restricted: fc.constantFrom(false, false, true),
      remediationAction: fc.constantFrom(undefined, 'enforce', 'Enforce'),
    }),
  ),
  sets: named(
    SETS,
    fc.record({
      members: fc.array(policyName, { maxLength: 3 }),
      exclusions: fc.array(fc.record({ policyName, clusterNames: clusters }), { maxLength: 2 }),
    }),
  ),
  placements: named(['x', 'y'], fc.constant({})),
  decisions: named(['d1', 'd2', 'd3'], fc.record({ placement: placementName, clusters })),
  rules: named(['x', 'y'], fc.record({ clusters })),
});

/** Asks each question of each binding and cluster, with no thought for cost. */
function naivePlacement(world: PlacementSnapshot, disabled: boolean) {
  const bindings = world.bindings.filter((b) => b.placementRef).sort((l, r) => (l.name < r.name ? -1 : 1));
  const exists = ({ placementRef: ref }: PlacementBinding) =>
    (ref?.kind === 'Placement' ? world.placements : world.rules).some(({ name }) => name === ref?.name);
  const selects = (b: PlacementBinding, cluster: string) =>
    exists(b) &&
    (b.placementRef?.kind === 'Placement'
      ? world.decisions.some((d) => d.placement === b.placementRef?.name && d.clusters.includes(cluster))
      : world.rules.some((r) => r.name === b.placementRef?.name && r.clusters.includes(cluster)));
  const names = (b: PlacementBinding, kind: string, name: string) =>
    b.subjects.some((s) => s.kind === kind && s.name === name);
  const setsOf = (b: PlacementBinding) =>
    SETS.filter(
      (name) =>
        names(b, 'PolicySet', name) && world.sets.some((s) => s.name === name && s.members.includes(ROOT)),
    );
  const excludes = (set: string, cluster: string) =>
    world.sets.some(
      (s) =>
        s.name === set && s.exclusions.some((e) => e.policyName === ROOT && e.clusterNames.includes(cluster)),
    );
  const reaching = (cluster: string, restricted: boolean) =>
    bindings.filter(
      (b) =>
        b.restricted === restricted &&
        selects(b, cluster) &&
        (names(b, 'Policy', ROOT) || setsOf(b).some((set) => !excludes(set, cluster))),
    );

  const targets = CLUSTERS.filter((cluster) => !disabled && reaching(cluster, false).length > 0);
  const listed = bindings.filter((b) => !b.restricted || targets.some((cluster) => selects(b, cluster)));
  return {
    targets: targets.map((cluster) => {
      const winner = [...reaching(cluster, false), ...reaching(cluster, true)].find(
        (b) => b.remediationAction,
      );
      return [cluster, { remediationAction: winner?.remediationAction }];
    }),
    entries: listed.flatMap((b) => {
      const key = b.placementRef?.kind === 'Placement' ? 'placement' : 'placementRule';
      const direct = { placementBinding: b.name, [key]: exists(b) ? b.placementRef?.name : undefined };
      const throughSets = setsOf(b).map((policySet) => {
        const exclusions = CLUSTERS.filter((c) => excludes(policySet, c)).map((clusterName) => ({
          clusterName,
        }));
        return { ...direct, policySet, exclusions: exclusions.length > 0 ? exclusions : undefined };
      });
      return names(b, 'Policy', ROOT) ? [direct, ...throughSets] : throughSets;
    }),
    remainingBindings: new Map(
      targets
        .filter((cluster) => listed.some((b) => setsOf(b).some((set) => excludes(set, cluster))))
        .map((cluster) => [cluster, reaching(cluster, false).map((b) => b.name)]),
    ),
  };
}

it('agrees with a naive model on targets, overrides, entries and remaining bindings', () => {
  let intricate = 0;
  fc.assert(
    fc.property(snapshots, fc.constantFrom(false, false, false, true), (snapshot, disabled) => {
      const placement = resolvePlacement({ name: ROOT, disabled }, inputsOf(snapshot));
      expect({ ...placement, targets: [...placement.targets] }).toEqual(naivePlacement(snapshot, disabled));
      if (placement.remainingBindings.size > 0) intricate++;
    }),
    { seed: 20_240_611, numRuns: 2000 },
  );
  expect(intricate).toBeGreaterThan(100);
});
