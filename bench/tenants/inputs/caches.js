import { CONFIG_MAPS, namespaced, SERVICE_ACCOUNTS } from '../../../dist/api/resources.js';
import {
  binding,
  configMap,
  definition,
  MEMBER,
  musthave,
  namespace,
  object,
  policy,
  range,
} from '../objects.js';

const ROLES = namespaced('rbac.authorization.k8s.io/v1', 'Role', 'roles');
const ROLE_BINDINGS = namespaced('rbac.authorization.k8s.io/v1', 'RoleBinding', 'rolebindings');

/** Each takes about 1 MB. */
const bulkyMaps = (count, metadata) =>
  range(count, (index) => configMap(`bulk-${index}`, { bulk: 'x'.repeat(1e6) }, metadata));

const wantedMap = (metadata) => ({ apiVersion: CONFIG_MAPS.apiVersion, kind: CONFIG_MAPS.kind, metadata });

const replicaText = async (tenant) => JSON.stringify((await tenant.replica('p', 'cluster-0'))?.spec);

/** Policies and lookups that would make a cache hold much more than they need, or than there is room for. */
export const CACHES = [
  {
    name: 'a policy that names one ConfigMap in 20 namespaces, beside 100 MB of others',
    create: async (tenant) => {
      const names = range(20, (index) => `${tenant.name}-${index}`);
      await tenant.onMember(
        names.flatMap((name) => [namespace(name), configMap('wanted', {}, { namespace: name })]),
        bulkyMaps(100),
      );
      const wanted = names.map((name) => wantedMap({ namespace: name, name: 'wanted' }));
      await tenant.onHub(policy('p', [definition('named', musthave(...wanted))]), binding(MEMBER, 'p'));
    },
    read: (tenant) => tenant.reports('p'),
    outcome: /^Compliant; .* found as specified/,
  },
  {
    name: 'a search through 140 MB of ConfigMaps on the member',
    create: async (tenant) => {
      await tenant.onMember(bulkyMaps(140));
      const search = musthave(wantedMap({ namespace: tenant.name }));
      await tenant.onHub(policy('p', [definition('search', search)]), binding(MEMBER, 'p'));
    },
    read: (tenant) => tenant.reports('p'),
    outcome: /^NonCompliant; .*the list of configmaps is larger than the limit of 128 MiB/,
  },
  {
    name: 'lookups of 40 ConfigMaps by name, beside 100 MB of others',
    create: (tenant) => {
      const values = range(40, (index) => `{{hub fromConfigMap "" "small-${index}" "key" hub}}`);
      return tenant.onHub(
        bulkyMaps(100),
        range(40, (index) => configMap(`small-${index}`, { key: `value-${index}` })),
        policy('p', [definition('p', { values })]),
        binding('fleet', 'p'),
      );
    },
    read: replicaText,
    outcome: /"value-39"/,
  },
  {
    name: '50 lookups, each of the same 10 MB under another selector',
    create: (tenant) => {
      const list = (index) => `(lookup "v1" "ConfigMap" "${tenant.name}" "" "!label-${index}")`;
      const counts = range(50, (index) => `{{hub len ${list(index)}.items hub}}`);
      return tenant.onHub(bulkyMaps(10), policy('p', [definition('p', { counts })]), binding('fleet', 'p'));
    },
    read: replicaText,
    outcome: /lookups would hold more than the limit of 64 MiB/,
  },
  {
    name: "an account's lookups of 1,100 ConfigMaps, which it may only watch one by one",
    create: (tenant) => {
      const names = (cluster) => range(55, (index) => `cluster-${cluster}-${index}`);
      const resourceNames = range(20, names).flat();
      const rule = { apiGroups: [''], resources: ['configmaps'], verbs: ['list', 'watch'], resourceNames };
      const values = range(
        55,
        (index) =>
          `{{hub len (lookup "v1" "ConfigMap" "${tenant.name}" (print .ManagedClusterName "-${index}")) hub}}`,
      );
      return tenant.onHub(
        object(SERVICE_ACCOUNTS, 'reader'),
        object(ROLES, 'reader', { rules: [rule] }),
        object(ROLE_BINDINGS, 'reader', {
          roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'reader' },
          subjects: [{ kind: 'ServiceAccount', namespace: tenant.name, name: 'reader' }],
        }),
        policy('p', [definition('p', { values })], { hubTemplateOptions: { serviceAccountName: 'reader' } }),
        binding('fleet', 'p'),
      );
    },
    read: (tenant) => tenant.warnings(),
    outcome: /more than the limit of 1000 watches/,
  },
];
