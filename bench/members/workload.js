import { SET_BINDINGS } from '../../dist/api/cluster-resources.js';
import {
  CLUSTER_GROUP,
  NAMESPACES,
  PLACEMENT_BINDINGS,
  PLACEMENTS,
  POLICIES,
  POLICY_GROUP,
} from '../../dist/api/resources.js';

export const ROOT_NAMESPACE = 'policies';

const named = (name) => ({ namespace: ROOT_NAMESPACE, name });

/** The ConfigMap that a policy keeps for a member. Members share servers, so each has a namespace there. */
export const objectOf = (policy, member) => ({ namespace: member, name: policy });

function rootPolicy(name, value) {
  const configMap = {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: objectOf(name, '{{hub .ManagedClusterName hub}}'),
    data: { value },
  };
  const objectDefinition = {
    apiVersion: `${POLICY_GROUP}/v1`,
    kind: 'ConfigurationPolicy',
    metadata: { name },
    spec: { 'object-templates': [{ complianceType: 'musthave', objectDefinition: configMap }] },
  };
  return {
    metadata: named(name),
    spec: { disabled: false, remediationAction: 'enforce', 'policy-templates': [{ objectDefinition }] },
  };
}

/** Places the policies on every member that joins. */
export async function placeEverywhere(client, policies) {
  await client.create(NAMESPACES, { metadata: { name: ROOT_NAMESPACE } });
  await client.create(SET_BINDINGS, { metadata: named('global'), spec: { clusterSet: 'global' } });
  await client.create(PLACEMENTS, { metadata: named('everywhere'), spec: {} });
  for (const name of policies) await client.create(POLICIES, rootPolicy(name, 'wanted'));
  await client.create(PLACEMENT_BINDINGS, {
    metadata: named('everywhere'),
    placementRef: { apiGroup: CLUSTER_GROUP, kind: 'Placement', name: 'everywhere' },
    subjects: policies.map((name) => ({ apiGroup: POLICY_GROUP, kind: 'Policy', name })),
  });
}

export function editPolicy(client, name, value) {
  return client.patch(POLICIES, named(name), { spec: rootPolicy(name, value).spec });
}
