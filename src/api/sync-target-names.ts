import { clusterScoped, namespaced, OWN_GROUP } from './resources.js';

/** On everything that was made for a SyncTarget. The value is its name. */
export const OWNER_LABEL = `${OWN_GROUP}/sync-target`;
export const CLUSTER_NAME_LABEL = 'open-cluster-management.io/cluster-name';

/** On a ManagedCluster: the keys of the labels that came from `cells`, and the uid of its namespace. */
export const CELLS_ANNOTATION = `${OWN_GROUP}/cells`;
export const NAMESPACE_ANNOTATION = `${OWN_GROUP}/namespace-uid`;
/** On a ManagedCluster: the names of the claims that came from the member, as a JSON list. */
export const REPORTED_CLAIMS_ANNOTATION = `${OWN_GROUP}/reported-claims`;
/** On an agent's Lease: what the agent tells the hub, and the claims that the hub tells the agent. */
export const REPORT_ANNOTATION = `${OWN_GROUP}/report`;
export const KEPT_CLAIMS_ANNOTATION = `${OWN_GROUP}/claims`;
/** On an agent's Lease: which cluster the agent is on, and which one the operator has admitted under that name. */
export const MEMBER_ID_ANNOTATION = `${OWN_GROUP}/member-id`;
export const ADMITTED_ID_ANNOTATION = `${OWN_GROUP}/admitted-id`;

export const KUBECONFIG_KEY = 'kubeconfig';
export const HEARTBEAT_LEASE = 'managed-cluster-lease';
/** The ServiceAccount, Role and RoleBinding of an agent, in its cluster's namespace on the hub. */
export const AGENT_ACCOUNT = 'policy-propagator-agent';
/** On the member. It holds the agent's kubeconfig for the hub, and the cluster's name. */
export const AGENT_SECRET = 'policy-propagator-hub';

export const RBAC_GROUP = 'rbac.authorization.k8s.io';
export const ROLES = namespaced(`${RBAC_GROUP}/v1`, 'Role', 'roles');
export const ROLE_BINDINGS = namespaced(`${RBAC_GROUP}/v1`, 'RoleBinding', 'rolebindings');
export const CLUSTER_ROLE_BINDINGS = clusterScoped(
  `${RBAC_GROUP}/v1`,
  'ClusterRoleBinding',
  'clusterrolebindings',
);
