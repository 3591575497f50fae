import { expect, test } from 'vitest';
import type { JsonObject } from '../../../../src/api/json.js';
import {
  groupOf,
  POLICIES,
  POLICY_ROLLOUTS,
  POLICY_SETS,
  type Resource,
} from '../../../../src/api/resources.js';
import { ANNOTATIONS } from '../../../../src/api/well-known.js';
import { checkDependencies } from '../../../../src/inspect/lint/dependencies.js';
import { checkInventory, Inventory } from '../../../../src/inspect/lint/references.js';
import { checkRollouts } from '../../../../src/inspect/lint/rollouts.js';
import * as make from '../../../support/objects.js';
import { ReadCounter } from '../../../support/read-counter.js';
import { objectOf } from '../preview/command.js';

const namesOf = (count: number) => Array.from({ length: count }, (_, index) => `p${index}`);
const needing = ({ apiVersion, kind }: Resource, name: string): JsonObject => ({
  dependencies: [{ apiVersion, kind, name, compliance: 'Compliant' }],
});

function check(manifests: readonly make.Manifest[], counter?: ReadCounter): string[] {
  const subjects = manifests.map((one) => ({
    object: objectOf(one),
    file: 'f',
    locate: () => ({ line: 1, column: 1 }),
    group: groupOf(one.resource),
    kind: one.resource.kind,
    namespace: one.metadata.namespace ?? 'team',
    name: one.metadata.name,
    silences: [],
  }));
  const inventory = new Inventory(counter?.watch(subjects) ?? subjects);
  return [checkInventory, checkDependencies, checkRollouts]
    .flatMap((one) => one(inventory))
    .map(({ rule }) => rule);
}

test.each<[string, (names: string[]) => make.Manifest[]]>([
  [
    'the same names in many namespaces',
    (names) =>
      names.flatMap((namespace) => [
        make.policy('p', {}, { namespace }),
        make.policySet('s', ['p'], undefined, { namespace }),
      ]),
  ],
  [
    'many policies that depend on one large set',
    (names) => [
      make.policySet('s', names),
      ...names.flatMap((name) => [
        make.policy(name),
        make.policy(`after-${name}`, needing(POLICY_SETS, 's')),
      ]),
    ],
  ],
  [
    'a rollout for each member of a set that requires one',
    (names) => [
      make.policySet('s', names, undefined, { annotations: { [ANNOTATIONS.requireRollout]: 'true' } }),
      ...names.flatMap((name) => [
        make.policy(name),
        make.manifest(POLICY_ROLLOUTS, name, { spec: { targetRef: { kind: 'Policy', name } } }),
      ]),
    ],
  ],
])('four times the policies take four times the reads: %s', (_, layout) => {
  const [small = 0, large = 0] = [50, 200].map((count) => {
    const counter = new ReadCounter();
    expect(check(layout(namesOf(count)), counter)).toEqual([]);
    return counter.reads;
  });
  expect(large / small).toBeLessThan(4.2);
});

test('a chain of 10,000 dependencies is a cycle only once it is closed', () => {
  const chain = namesOf(10_000).map((name, index) => make.policy(name, needing(POLICIES, `p${index + 1}`)));
  expect(check(chain)).toEqual([]);
  expect(check([...chain, make.policy('p10000', needing(POLICIES, 'p0'))])).toEqual(['dependency-cycle']);
});

test('a large set whose members all depend on it has its cycles found', () => {
  const names = namesOf(300);
  const members = names.map((name) => make.policy(name, needing(POLICY_SETS, 's')));
  expect(new Set(check([make.policySet('s', names), ...members]))).toEqual(new Set(['dependency-cycle']));
});
