import {
  CLUSTER_GROUP,
  CONFIG_MAPS,
  NAMESPACES,
  PLACEMENT_BINDINGS,
  PLACEMENTS,
  POLICIES,
  POLICY_GROUP,
} from '../../dist/api/resources.js';

/** The one real member. A tenant's Placement of the same name selects it. */
export const MEMBER = 'member';
/** Clusters with no server behind them. A tenant's Placement `fleet` selects them. */
export const FLEET = Array.from({ length: 20 }, (_, index) => `cluster-${index}`);

export const range = (length, make) => Array.from({ length }, (_, index) => make(index));

/** Without a namespace in its metadata, a namespaced object goes into the tenant's. */
export const object = (resource, name, body = {}) => ({
  resource,
  body: { ...body, metadata: { name, ...body.metadata } },
});

export const namespace = (name) => object(NAMESPACES, name);
export const configMap = (name, data, metadata) => object(CONFIG_MAPS, name, { data, metadata });

export const placement = (name, requiredClusterSelector, spec) =>
  object(PLACEMENTS, name, { spec: { predicates: [{ requiredClusterSelector }], ...spec } });

export const definition = (name, spec) => ({
  apiVersion: `${POLICY_GROUP}/v1`,
  kind: 'ConfigurationPolicy',
  metadata: { name },
  spec,
});

export const policy = (name, definitions, spec) =>
  object(POLICIES, name, {
    spec: {
      disabled: false,
      remediationAction: 'inform',
      'policy-templates': definitions.map((objectDefinition) => ({ objectDefinition })),
      ...spec,
    },
  });

export const binding = (placementName, ...policies) =>
  object(PLACEMENT_BINDINGS, policies[0], {
    placementRef: { apiGroup: CLUSTER_GROUP, kind: 'Placement', name: placementName },
    subjects: policies.map((name) => ({ apiGroup: POLICY_GROUP, kind: 'Policy', name })),
  });

/** The part of a ConfigurationPolicy's spec that wants these objects. */
export const musthave = (...objects) => ({
  'object-templates': objects.map((objectDefinition) => ({ complianceType: 'musthave', objectDefinition })),
});
