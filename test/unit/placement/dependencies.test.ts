import { expect, it } from 'vitest';
import { rewriteDependency } from '../../../src/api/dependencies.js';
import { rootNameOf, type Dependency } from '../../../src/api/policy.js';
import { POLICIES, POLICY_SETS, type Resource } from '../../../src/api/resources.js';

const on =
  ({ apiVersion, kind }: Resource) =>
  (name: string, namespace?: string): Dependency => ({
    apiVersion,
    kind,
    name,
    namespace,
    compliance: 'Pending',
  });
const [policy, set] = [on(POLICIES), on(POLICY_SETS)];
const otherVersion = on({ ...POLICIES, apiVersion: POLICY_SETS.apiVersion });
const SETS = { 'ns/pair': ['z', 'a.b', 'z'], 'far/pair': ['q'], 'ns/empty': [] };

it.each<[string, Dependency, Dependency[]]>([
  ['a plain name', policy('p'), [policy('ns.p')]],
  ['an empty namespace', policy('p', ''), [policy('ns.p')]],
  ['another namespace', policy('p', 'far'), [policy('far.p')]],
  ['a qualified name', policy('a.b', ''), [policy('a.b')]],
  ['a dotted name with a namespace', policy('a.b', 'ns'), [policy('ns.a.b')]],
  ['a set, in member order', set('pair'), [policy('ns.z'), policy('ns.a.b'), policy('ns.z')]],
  ['a set in another namespace', set('pair', 'far'), [policy('far.q')]],
  ['an empty set', set('empty'), []],
  ['a missing set', set('none'), [set('none', 'ns')]],
  ['another API version', otherVersion('p', 'far'), [otherVersion('p', 'far')]],
  ['another API version with an empty namespace', otherVersion('p', ''), [otherVersion('p')]],
])('rewrites a dependency on %s', (_, dependency, expected) => {
  expect(rewriteDependency(dependency, 'ns', SETS)).toEqual(expected);
});

it.each([
  ['ns.a.b', { namespace: 'ns', name: 'a.b' }],
  ['undotted', undefined],
])('finds the root of %s at the first dot', (name, root) => {
  expect(rootNameOf(name)).toEqual(root);
});
