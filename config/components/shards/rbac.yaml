# Shard 0's Lease, and the right to create Leases, are in config/default.
# A subject names no namespace, because kustomize would then leave it behind when an overlay sets another.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: governance-policy-propagator-shards
  namespace: open-cluster-management
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames:
      - shard-1.policy-propagator.open-cluster-management.io
      - shard-2.policy-propagator.open-cluster-management.io
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: governance-policy-propagator-shards
  namespace: open-cluster-management
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: governance-policy-propagator-shards
subjects:
  - kind: ServiceAccount
    name: governance-policy-propagator
