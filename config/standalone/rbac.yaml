# What --standalone needs beyond config/default.
# A subject names no namespace, because kustomize would then leave it behind when an overlay sets another.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: governance-policy-propagator-standalone
rules:
  - apiGroups: [policy-propagator.io]
    resources: [synctargets/status]
    verbs: [patch]
  # What enforcing would change on each member in push mode.
  - apiGroups: [policy-propagator.io]
    resources: [policyplans]
    verbs: [list, create, update, delete]
  # Each cluster's namespace. The operator deletes only those that it made.
  - apiGroups: ['']
    resources: [namespaces]
    verbs: [create, delete]
  # Each agent's heartbeat. RBAC cannot restrict a create by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [managed-cluster-lease]
    verbs: [patch]
  # The agent of a removed cluster loses its rights before its replicas go.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    resourceNames: [policy-propagator-agent]
    verbs: [delete]
  - apiGroups: [cluster.open-cluster-management.io]
    resources:
      - managedclusters
      - managedclusters/status
      - managedclustersets
      - managedclustersets/status
      - placementdecisions
      - placementdecisions/status
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [cluster.open-cluster-management.io]
    resources: [placements/status, managedclustersetbindings/status]
    verbs: [update, patch]
  - apiGroups: [cluster.open-cluster-management.io]
    resources: [placements/finalizers]
    verbs: [update]
  - apiGroups: [cluster.open-cluster-management.io]
    resources: [managedclustersets/join]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: governance-policy-propagator-standalone
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: governance-policy-propagator-standalone
subjects:
  - kind: ServiceAccount
    name: governance-policy-propagator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: governance-policy-propagator-standalone
rules:
  # To renew the tokens in the members' kubeconfigs.
  - apiGroups: ['']
    resources: [secrets]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: governance-policy-propagator-standalone
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: governance-policy-propagator-standalone
subjects:
  - kind: ServiceAccount
    name: governance-policy-propagator
---
# Bound to nobody. It is apart from the viewer's role, because a plan shows parts of the members' own objects.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: governance-policy-propagator-plan-reader
rules:
  - apiGroups: [policy-propagator.io]
    resources: [policyplans]
    verbs: [get, list, watch]
