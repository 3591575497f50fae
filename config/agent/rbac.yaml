apiVersion: v1
kind: ServiceAccount
metadata:
  name: policy-propagator-agent
---
# A policy can ask for any object.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: policy-propagator-agent
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cluster-admin
subjects:
  - kind: ServiceAccount
    name: policy-propagator-agent
