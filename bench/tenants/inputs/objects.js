import { POLICY_OVERRIDES } from '../../../dist/api/resources.js';
import { binding, configMap, definition, MEMBER, musthave, object, policy, range } from '../objects.js';

const DEEP = `{"n":12345678901234567,"d":${'['.repeat(6000)}${']'.repeat(6000)}}`;
const deepened = (given) => ({ ...given, rewrite: (text) => text.replace('"DEEP"', DEEP) });

/** 40 MB in all, and one has what looks like a 64-bit integer inside a string. */
const bulkyMaps = () =>
  range(40, (index) =>
    configMap(`map-${index}`, { bulk: 'x'.repeat(1e6), at: index ? '' : '{"ts":1700000000000000000}' }),
  );

/** Objects that are hard to read, or to hold. */
export const OBJECTS = [
  {
    name: 'an unbound policy, 6,000 levels deep, with a 17-digit number',
    create: (tenant) => tenant.onHub(deepened(policy('deep', [definition('deep', { value: 'DEEP' })]))),
    read: (tenant) => tenant.warnings(),
    outcome: /set aside.*: spec is nested more than 500 levels deep/,
  },
  {
    name: 'an override that is as deep',
    create: (tenant) => {
      const patches = [{ template: 'p', patch: [{ op: 'add', path: '/spec/value', value: 'DEEP' }] }];
      const spec = { policyName: 'p', reason: 'a trial', clusterSelector: {}, patches };
      return tenant.onHub(
        deepened(object(POLICY_OVERRIDES, 'deep', { spec })),
        policy('p', [definition('p', musthave())]),
        binding(MEMBER, 'p'),
      );
    },
    read: (tenant) => tenant.reports('p'),
    outcome: /template-error.*nested more than 500 levels deep/,
  },
  {
    name: '20 policies that each have 200,000 empty maps',
    create: (tenant) => {
      const value = range(200_000, () => ({}));
      return tenant.onHub(range(20, (index) => policy(`p${index}`, [definition(`p${index}`, { value })])));
    },
    read: (tenant) => tenant.warnings(),
    outcome: /set aside.*in its namespace would take more than \d+ MiB/,
  },
  {
    name: 'a Secret with 20,000 values to redact',
    create: (tenant) => {
      const stringData = Object.fromEntries(
        range(20_000, (index) => [`key-${index}`, `value-${index}-of-many`]),
      );
      const secret = {
        apiVersion: 'v1',
        kind: 'Secret',
        metadata: { namespace: tenant.name, name: 'many' },
        stringData,
      };
      return tenant.onHub(policy('p', [definition('secret', musthave(secret))]), binding(MEMBER, 'p'));
    },
    read: (tenant) => tenant.reports('p'),
    outcome: /^NonCompliant; violation - secrets \[many\] not found/,
  },
  {
    name: 'a lookup over 40 MB of ConfigMaps, one with a time in nanoseconds',
    create: (tenant) => {
      const count = `{{hub len (lookup "v1" "ConfigMap" "${tenant.name}" "").items hub}}`;
      return tenant.onHub(bulkyMaps(), policy('p', [definition('p', { count })]), binding('fleet', 'p'));
    },
    read: async (tenant) => JSON.stringify((await tenant.replica('p', 'cluster-0'))?.spec),
    outcome: /"count":"40"/,
  },
  {
    name: 'a search through as many on the member',
    create: async (tenant) => {
      const wanted = {
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { namespace: tenant.name },
        data: { at: '' },
      };
      await tenant.onMember(bulkyMaps());
      await tenant.onHub(policy('p', [definition('search', musthave(wanted))]), binding(MEMBER, 'p'));
    },
    read: (tenant) => tenant.reports('p'),
    outcome: /^Compliant; .* found as specified/,
  },
];
