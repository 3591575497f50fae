# Bound to nobody, and not aggregated into view or edit: who may write a policy may change whole clusters.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: governance-policy-propagator-viewer
rules:
  - apiGroups: [policy.open-cluster-management.io]
    resources: [policies, policysets, placementbindings, policyautomations]
    verbs: [get, list, watch]
  - apiGroups: [policy-propagator.io]
    resources: [policyrollouts, policyoverrides, maintenancewindows]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: governance-policy-propagator-editor
rules:
  - apiGroups: [policy.open-cluster-management.io]
    resources: [policies, policysets, placementbindings, policyautomations]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [policy-propagator.io]
    resources: [policyrollouts, policyoverrides]
    verbs: [get, list, watch, create, update, patch, delete]
  # Whoever may edit a window can let any change through it.
  - apiGroups: [policy-propagator.io]
    resources: [maintenancewindows]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: governance-policy-propagator-metrics-reader
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
