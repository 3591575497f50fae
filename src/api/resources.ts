/** Where a kind is served. */
export interface Resource {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
}

export const POLICY_GROUP = 'policy.open-cluster-management.io';
export const CLUSTER_GROUP = 'cluster.open-cluster-management.io';
export const APPS_GROUP = 'apps.open-cluster-management.io';

export function namespaced(apiVersion: string, kind: string, plural: string): Resource {
  return { apiVersion, kind, plural, namespaced: true };
}

export function clusterScoped(apiVersion: string, kind: string, plural: string): Resource {
  return { apiVersion, kind, plural, namespaced: false };
}

export function groupOf({ apiVersion }: Pick<Resource, 'apiVersion'>): string {
  return apiVersion.slice(0, Math.max(apiVersion.indexOf('/'), 0));
}

/** The name that `kubectl` and RBAC messages use, such as `policies.policy.open-cluster-management.io`. */
export function qualifiedName(resource: Resource): string {
  const group = groupOf(resource);
  return group ? `${resource.plural}.${group}` : resource.plural;
}

export const POLICIES = namespaced(`${POLICY_GROUP}/v1`, 'Policy', 'policies');
export const PLACEMENT_BINDINGS = namespaced(`${POLICY_GROUP}/v1`, 'PlacementBinding', 'placementbindings');
export const POLICY_SETS = namespaced(`${POLICY_GROUP}/v1beta1`, 'PolicySet', 'policysets');
export const MANAGED_CLUSTERS = clusterScoped(`${CLUSTER_GROUP}/v1`, 'ManagedCluster', 'managedclusters');
export const PLACEMENTS = namespaced(`${CLUSTER_GROUP}/v1beta1`, 'Placement', 'placements');
export const PLACEMENT_DECISIONS = namespaced(
  `${CLUSTER_GROUP}/v1beta1`,
  'PlacementDecision',
  'placementdecisions',
);
export const PLACEMENT_RULES = namespaced(`${APPS_GROUP}/v1`, 'PlacementRule', 'placementrules');

export const NAMESPACES = clusterScoped('v1', 'Namespace', 'namespaces');
export const CONFIG_MAPS = namespaced('v1', 'ConfigMap', 'configmaps');
export const SECRETS = namespaced('v1', 'Secret', 'secrets');
export const SERVICE_ACCOUNTS = namespaced('v1', 'ServiceAccount', 'serviceaccounts');
export const EVENTS = namespaced('events.k8s.io/v1', 'Event', 'events');
export const SELF_ACCESS_REVIEWS = clusterScoped(
  'authorization.k8s.io/v1',
  'SelfSubjectAccessReview',
  'selfsubjectaccessreviews',
);
export const LEASES = namespaced('coordination.k8s.io/v1', 'Lease', 'leases');
export const CRDS = clusterScoped(
  'apiextensions.k8s.io/v1',
  'CustomResourceDefinition',
  'customresourcedefinitions',
);

/** Our own kinds. The operator runs without their CRDs. */
export const OWN_GROUP = 'policy-propagator.io';
export const SYNC_TARGETS = clusterScoped(`${OWN_GROUP}/v1alpha1`, 'SyncTarget', 'synctargets');
export const POLICY_ROLLOUTS = namespaced(`${OWN_GROUP}/v1alpha1`, 'PolicyRollout', 'policyrollouts');
export const ROLLOUT_SNAPSHOTS = namespaced(`${OWN_GROUP}/v1alpha1`, 'RolloutSnapshot', 'rolloutsnapshots');
export const MAINTENANCE_WINDOWS = clusterScoped(
  `${OWN_GROUP}/v1alpha1`,
  'MaintenanceWindow',
  'maintenancewindows',
);
export const POLICY_PLANS = namespaced(`${OWN_GROUP}/v1alpha1`, 'PolicyPlan', 'policyplans');
export const POLICY_OVERRIDES = namespaced(`${OWN_GROUP}/v1alpha1`, 'PolicyOverride', 'policyoverrides');
