import type { JsonObject } from '../../src/api/json.js';
import type { StringMap } from '../../src/api/object.js';
import {
  APPS_GROUP,
  CLUSTER_GROUP,
  CONFIG_MAPS,
  MANAGED_CLUSTERS,
  NAMESPACES,
  PLACEMENT_BINDINGS,
  PLACEMENT_DECISIONS,
  PLACEMENT_RULES,
  PLACEMENTS,
  POLICIES,
  POLICY_GROUP,
  POLICY_SETS,
  SECRETS,
  SERVICE_ACCOUNTS,
  namespaced,
  type Resource,
} from '../../src/api/resources.js';
import { LABELS } from '../../src/api/well-known.js';

export { CRDS } from '../../src/api/resources.js';

const RBAC_GROUP = 'rbac.authorization.k8s.io';
export const ROLES = namespaced(`${RBAC_GROUP}/v1`, 'Role', 'roles');
export const ROLE_BINDINGS = namespaced(`${RBAC_GROUP}/v1`, 'RoleBinding', 'rolebindings');

/** An object and where it is served. Without a namespace, it goes into that of the scene that creates it. */
export interface Manifest {
  readonly resource: Resource;
  readonly metadata: Meta & { readonly name: string };
  readonly body: JsonObject;
  /** Written through the subresource, once the object exists. */
  readonly status?: JsonObject;
}

export type Meta = Readonly<{
  namespace?: string;
  labels?: StringMap;
  annotations?: StringMap;
  finalizers?: readonly string[];
}>;

export function manifest(resource: Resource, name: string, body: JsonObject = {}, meta: Meta = {}): Manifest {
  return { resource, metadata: { ...meta, name }, body };
}

export const namespace = (name: string): Manifest => manifest(NAMESPACES, name);

export const managedCluster = (name: string, labels?: StringMap): Manifest =>
  manifest(MANAGED_CLUSTERS, name, { spec: { hubAcceptsClient: true } }, { labels });

/** A ConfigurationPolicy whose `spec` has the given fields, which may hold templates. */
export const definition = (spec: JsonObject = {}, name = 'settings'): JsonObject => ({
  apiVersion: `${POLICY_GROUP}/v1`,
  kind: 'ConfigurationPolicy',
  metadata: { name },
  spec,
});

/** The part of a policy's spec that carries these definitions. */
export const templates = (...definitions: readonly JsonObject[]): JsonObject => ({
  'policy-templates': definitions.map((objectDefinition) => ({ objectDefinition })),
});

/** An enabled policy that informs and has one plain definition, unless `spec` says otherwise. */
export const policy = (name: string, spec: JsonObject = {}, meta?: Meta): Manifest =>
  manifest(
    POLICIES,
    name,
    { spec: { disabled: false, remediationAction: 'inform', ...templates(definition()), ...spec } },
    meta,
  );

/** `exclusions` maps a member to the clusters that it is kept from. */
export const policySet = (
  name: string,
  policies: readonly string[],
  exclusions?: Readonly<Record<string, readonly string[]>>,
  meta?: Meta,
): Manifest =>
  manifest(
    POLICY_SETS,
    name,
    {
      spec: {
        policies,
        exclusions:
          exclusions &&
          Object.entries(exclusions).map(([policyName, clusterNames]) => ({ policyName, clusterNames })),
      },
    },
    meta,
  );

export const placement = (name: string): Manifest => manifest(PLACEMENTS, name, { spec: {} });

export const decisionStatus = (clusters: readonly string[]): JsonObject => ({
  decisions: clusters.map((clusterName) => ({ clusterName, reason: '' })),
});

/** One page of a Placement's decisions. By default it has the Placement's name. */
export const decision = (
  placementName: string,
  clusters: readonly string[],
  name = placementName,
): Manifest => ({
  ...manifest(PLACEMENT_DECISIONS, name, {}, { labels: { [LABELS.placement]: placementName } }),
  status: decisionStatus(clusters),
});

/** A Placement and its only page, under one name. */
export const selecting = (name: string, clusters: readonly string[]): Manifest[] => [
  placement(name),
  decision(name, clusters),
];

export const ruleStatus = (clusters: readonly string[]): JsonObject => ({
  decisions: clusters.map((clusterName) => ({ clusterName, clusterNamespace: 'ignored' })),
});

export const placementRule = (name: string, clusters: readonly string[]): Manifest => ({
  ...manifest(PLACEMENT_RULES, name, { spec: {} }),
  status: ruleStatus(clusters),
});

export const placementRef = (name: string): JsonObject => ({
  apiGroup: CLUSTER_GROUP,
  kind: 'Placement',
  name,
});
export const ruleRef = (name: string): JsonObject => ({ apiGroup: APPS_GROUP, kind: 'PlacementRule', name });
const policySubject = (name: string): JsonObject => ({ apiGroup: POLICY_GROUP, kind: 'Policy', name });
export const setSubject = (name: string): JsonObject => ({ apiGroup: POLICY_GROUP, kind: 'PolicySet', name });

export const ENFORCING: JsonObject = { bindingOverrides: { remediationAction: 'enforce' } };
export const RESTRICTED: JsonObject = { subFilter: 'restricted' };

/** A bare name stands for a Placement in `ref`, and for a Policy in `subjects`. */
export const binding = (
  name: string,
  ref: string | JsonObject,
  subjects: readonly (string | JsonObject)[],
  fields: JsonObject = {},
): Manifest =>
  manifest(PLACEMENT_BINDINGS, name, {
    placementRef: typeof ref === 'string' ? placementRef(ref) : ref,
    subjects: subjects.map((subject) => (typeof subject === 'string' ? policySubject(subject) : subject)),
    ...fields,
  });

export const configMap = (name: string, data: StringMap, meta?: Meta): Manifest =>
  manifest(CONFIG_MAPS, name, { data }, meta);

/** Takes the values in clear. */
export const secret = (name: string, stringData: StringMap, meta?: Meta): Manifest =>
  manifest(SECRETS, name, { stringData }, meta);

export const serviceAccount = (name: string): Manifest => manifest(SERVICE_ACCOUNTS, name);

/** A Role and a RoleBinding, both named after the account, for core resources. */
export function grant(
  account: { readonly namespace: string; readonly name: string },
  resources: readonly string[],
  {
    verbs = ['list', 'watch'],
    namespace = account.namespace,
  }: { verbs?: readonly string[]; namespace?: string } = {},
): Manifest[] {
  const { name } = account;
  const roleRef = { apiGroup: RBAC_GROUP, kind: 'Role', name };
  return [
    manifest(ROLES, name, { rules: [{ apiGroups: [''], resources, verbs }] }, { namespace }),
    manifest(
      ROLE_BINDINGS,
      name,
      { roleRef, subjects: [{ kind: 'ServiceAccount', ...account }] },
      { namespace },
    ),
  ];
}
