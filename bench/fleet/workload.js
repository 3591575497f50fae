import { CLUSTER_GROUP, POLICY_GROUP } from '../../dist/api/resources.js';

export const ROOT_NAMESPACE = 'policies';
export const SITES = { namespace: ROOT_NAMESPACE, name: 'sites' };
export const REGISTRY = { namespace: ROOT_NAMESPACE, name: 'registry' };
export const PLACEMENT = { namespace: ROOT_NAMESPACE, name: 'all' };
export const BINDING = { namespace: ROOT_NAMESPACE, name: 'all' };

/** Policies take these in turn. */
export const DATA_BY_KIND = {
  plain: { site: 'fixed' },
  lookup: {
    site: `{{hub fromConfigMap "" "${SITES.name}" .ManagedClusterName hub}}`,
    region: '{{hub .ManagedClusterLabels.region hub}}',
  },
  secret: { password: `{{hub fromSecret "" "${REGISTRY.name}" "password" hub}}` },
};
const KINDS = Object.keys(DATA_BY_KIND);
export const POLICY_KINDS = KINDS.length;

const times = (length, make) => Array.from({ length }, (_, index) => make(index));

export function createWorkload(sizes) {
  const clusters = times(sizes.clusters, (index) => `cluster-${index}`);
  const policies = times(sizes.policies, (index) => {
    const kind = KINDS[index % POLICY_KINDS];
    return { kind, root: rootPolicy(index, DATA_BY_KIND[kind]) };
  });
  const replicas = policies.flatMap(({ kind, root }) =>
    clusters.map((namespace) => ({ namespace, name: `${ROOT_NAMESPACE}.${root.metadata.name}`, kind, root })),
  );
  const replicasByCluster = clusters.flatMap((_, cluster) =>
    policies.map((_, policy) => replicas[policy * clusters.length + cluster]),
  );
  return { clusters, roots: policies.map(({ root }) => root), replicas, replicasByCluster };
}

export function bindingOf(roots, metadata = BINDING, placement = PLACEMENT) {
  return {
    metadata,
    placementRef: { apiGroup: CLUSTER_GROUP, kind: 'Placement', name: placement.name },
    subjects: roots.map(({ metadata }) => ({ apiGroup: POLICY_GROUP, kind: 'Policy', name: metadata.name })),
  };
}

export function rootPolicy(index, data, name = `policy-${index}`) {
  const filler = Object.fromEntries(times(8, (key) => [`key-${key}`, `value-${index}-${key}-`.repeat(3)]));
  const templates = times(3, (item) => ({
    complianceType: 'musthave',
    objectDefinition: {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { namespace: 'default', name: `settings-${index}-${item}` },
      data: { ...filler, ...data },
    },
  }));
  const objectDefinition = {
    apiVersion: `${POLICY_GROUP}/v1`,
    kind: 'ConfigurationPolicy',
    metadata: { name },
    spec: { severity: 'low', 'object-templates': templates },
  };
  return {
    metadata: { namespace: ROOT_NAMESPACE, name },
    spec: { disabled: false, remediationAction: 'inform', 'policy-templates': [{ objectDefinition }] },
  };
}
