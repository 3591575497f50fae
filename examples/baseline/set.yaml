# A set groups policies, so that one binding places them and one rollout stages them.
apiVersion: policy.open-cluster-management.io/v1beta1
kind: PolicySet
metadata:
  name: baseline
  namespace: platform
  annotations:
    # Nothing is delivered until rollout.yaml is applied too. Remove this if you copy the set without it.
    policy-propagator.io/require-rollout: 'true'
spec:
  description: What every cluster runs.
  # List more policies of the same namespace here. They need no binding of their own.
  policies:
    - batch-quota
---
apiVersion: policy.open-cluster-management.io/v1
kind: PlacementBinding
metadata:
  name: baseline
  namespace: platform
placementRef:
  apiGroup: cluster.open-cluster-management.io
  kind: Placement
  name: every-cluster
subjects:
  - apiGroup: policy.open-cluster-management.io
    kind: PolicySet
    name: baseline
