import { PLACEMENTS, POLICY_OVERRIDES, POLICY_SETS } from '../../../dist/api/resources.js';
import { waitFor } from '../../../dist/sandbox/wait-for.js';
import { binding, definition, object, policy, range } from '../objects.js';

const repeated = (count) => `<<hub repeat ${count} "x" hub>>`;
const bound = (definitions, spec) => [policy('p', definitions, spec), binding('fleet', 'p')];
const many = (count, make) => {
  const names = range(count, (index) => `p${index}`);
  return [...names.map((name) => policy(name, make(name))), binding('fleet', ...names)];
};
const firstMark = (name) => async (tenant) =>
  JSON.stringify(
    (await tenant.replica(name, 'cluster-0'))?.spec['policy-templates'][0].objectDefinition.metadata,
  );

const overrides = (count, operations) =>
  range(count, (index) => {
    const patches = range(32, () => ({ template: 'p', patch: operations }));
    const spec = { policyName: 'p', reason: 'a trial', clusterSelector: {}, patches };
    return object(POLICY_OVERRIDES, `o${index}`, { spec });
  });
const moves = range(64, (index) => {
  const [from, path] = index % 2 ? ['/spec/b', '/spec/a'] : ['/spec/a', '/spec/b'];
  return { op: 'move', from, path };
});
const large = () => [definition('p', { a: range(20_000, (index) => ({ index })) })];

/** Policies and overrides that are costly to build. */
export const RENDERS = [
  {
    name: '600 definitions that each render 2 MB',
    create: (tenant) =>
      tenant.onHub(bound(range(600, (index) => definition(`t${index}`, { text: repeated(2e6) + index })))),
    read: firstMark('p'),
    outcome: /more than 6 MiB of output in one policy/,
  },
  {
    name: '30 policies of 600 definitions that each take most of their steps',
    create: (tenant) => {
      const text = '{{hub range until 300 hub}}{{hub range until 300 hub}}{{hub end hub}}{{hub end hub}}x';
      return tenant.onHub(many(30, () => range(600, (index) => definition(`t${index}`, { text }))));
    },
    read: (tenant) => tenant.warnings(),
    outcome: /more than 20000000 steps in one policy/,
  },
  {
    name: '30 policies that each render 1.4 MB on 20 clusters',
    create: (tenant) => tenant.onHub(many(30, (name) => [definition(name, { text: repeated(1.4e6) })])),
    read: firstMark('p0'),
    outcome: /^{"name":"p0"}$/,
  },
  {
    name: '30 policies that each render 2.5 MB, which the hub refuses, on 20 clusters',
    create: (tenant) => tenant.onHub(many(30, (name) => [definition(name, { text: repeated(2.5e6) })])),
    read: (tenant) => tenant.warnings(),
    outcome: /more than the hub stores in one object/,
  },
  {
    name: '4 policies of 1.4 MB without templates, placed on 20 clusters and taken off 19',
    create: async (tenant) => {
      await tenant.onHub(many(4, (name) => [definition(name, { text: 'x'.repeat(1.4e6) })]));
      await waitFor('the replicas', async () => (await tenant.replicaCount()) === 80);
      await tenant.hub.patch(
        PLACEMENTS,
        { namespace: tenant.name, name: 'fleet' },
        { spec: { numberOfClusters: 1 } },
      );
    },
    read: async (tenant) => `${await tenant.replicaCount()} replicas`,
    outcome: /^4 replicas$/,
  },
  {
    name: 'a policy with 1.2 MB of template actions',
    create: (tenant) => {
      const text = `{{hub print ${'1 '.repeat(3000)}hub}}`;
      return tenant.onHub(bound(range(200, (index) => definition(`t${index}`, { text }))));
    },
    read: firstMark('p'),
    outcome: /failed to parse the templates: .*more than 20000000 steps in one policy/,
  },
  {
    name: '2,000 dependencies on a set of 10,000 policies',
    create: (tenant) => {
      const set = {
        apiVersion: POLICY_SETS.apiVersion,
        kind: 'PolicySet',
        name: 's',
        compliance: 'Compliant',
      };
      return tenant.onHub(
        object(POLICY_SETS, 's', { spec: { policies: range(10_000, (index) => `m${index}`) } }),
        bound([definition('p', {})], { dependencies: range(2000, () => set) }),
      );
    },
    read: (tenant) => tenant.warnings(),
    outcome: /its dependencies.* more than 16 MiB/,
  },
  {
    name: '20 overrides that each move a large value 2,000 times',
    create: (tenant) => tenant.onHub(overrides(20, moves), bound(large())),
    read: (tenant) => tenant.conditions(POLICY_OVERRIDES, 'o19'),
    outcome: /the overrides of one replica take more than 1000000 steps/,
  },
  {
    name: '200 overrides that each copy a large value 32 times',
    create: (tenant) =>
      tenant.onHub(overrides(200, [{ op: 'copy', from: '/spec/a', path: '/spec/b' }]), bound(large())),
    read: (tenant) => tenant.conditions(POLICY_OVERRIDES, 'o199'),
    outcome: /the overrides of one replica take more than 1000000 steps/,
  },
];
