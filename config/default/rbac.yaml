apiVersion: v1
kind: ServiceAccount
metadata:
  name: governance-policy-propagator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: governance-policy-propagator
rules:
  # A hub template can look up any kind, and is rendered again when what it read changes.
  # The operator itself confines a template to its policy's namespace.
  - apiGroups: ['*']
    resources: ['*']
    verbs: [get, list, watch]
  # Replicas, and the annotation on a root that announces a new key.
  - apiGroups: [policy.open-cluster-management.io]
    resources: [policies]
    verbs: [create, update, patch, delete]
  - apiGroups: [policy.open-cluster-management.io]
    resources: [policies/status, policysets/status]
    verbs: [patch]
  # A rollout lets nothing through until its status is stored. The Go propagator's role lacks this rule.
  - apiGroups: [policy-propagator.io]
    resources: [policyrollouts/status, policyoverrides/status, maintenancewindows/status]
    verbs: [patch]
  # What clusters had before a revision, for a rollback.
  - apiGroups: [policy-propagator.io]
    resources: [rolloutsnapshots]
    verbs: [create, delete]
  - apiGroups: [policy.open-cluster-management.io]
    resources: [policyautomations, policyautomations/status]
    verbs: [patch]
  # For owner references, where the API server enforces permissions on them. It then lets only those who
  # may delete an automation give it an owner.
  - apiGroups: [policy.open-cluster-management.io]
    resources: [policyautomations]
    verbs: [delete]
  - apiGroups: [policy.open-cluster-management.io]
    resources: [policies/finalizers, policyautomations/finalizers]
    verbs: [update]
  - apiGroups: [tower.ansible.com]
    resources: [ansiblejobs]
    verbs: [create]
  # Each cluster's key, and the key of a namespace's rollouts. RBAC cannot restrict a create by name.
  - apiGroups: ['']
    resources: [secrets]
    verbs: [create]
  - apiGroups: ['']
    resources: [secrets]
    resourceNames: [policy-encryption-key]
    verbs: [update]
  # For templates that read as the policy's own ServiceAccount.
  - apiGroups: ['']
    resources: [serviceaccounts/token]
    verbs: [create]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  # To keep the caBundle current when the operator makes its own certificate.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [propagator-webhook-validating-configuration]
    verbs: [update]
  # To check the callers of --secure-metrics.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: governance-policy-propagator-global
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: governance-policy-propagator
subjects:
  - kind: ServiceAccount
    name: governance-policy-propagator
---
# All that the operator writes in its own namespace. The name is the Go propagator's.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: governance-policy-propagator-leader-election-role
rules:
  # After the number of shards goes down, even to one, the leader reads the Leases of those that are gone.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create, get]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [policy-propagator.open-cluster-management.io]
    verbs: [get, update]
  - apiGroups: ['']
    resources: [secrets]
    resourceNames: [propagator-webhook-self-signed-cert]
    verbs: [update]
  # News of the history database's schema.
  - apiGroups: ['']
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: governance-policy-propagator-leader-election-rolebinding
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: governance-policy-propagator-leader-election-role
subjects:
  - kind: ServiceAccount
    name: governance-policy-propagator
