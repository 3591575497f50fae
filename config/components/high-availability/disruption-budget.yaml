apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: governance-policy-propagator
  namespace: open-cluster-management
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      name: governance-policy-propagator
