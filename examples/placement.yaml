apiVersion: policy.open-cluster-management.io/v1
kind: PlacementBinding
metadata:
  name: storefront
  namespace: policies
placementRef:
  apiGroup: cluster.open-cluster-management.io
  kind: Placement
  name: storefront
subjects:
  - apiGroup: policy.open-cluster-management.io
    kind: Policy
    name: storefront
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: storefront
  namespace: policies
spec:
  predicates:
    - requiredClusterSelector:
        labelSelector:
          matchLabels:
            app: storefront
  # Without these, Open Cluster Management withdraws the policy from a cluster that is out of reach.
  tolerations:
    - key: cluster.open-cluster-management.io/unreachable
      operator: Exists
    - key: cluster.open-cluster-management.io/unavailable
      operator: Exists
---
# A Placement chooses only among the cluster sets bound to its namespace. `global` has every cluster.
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSetBinding
metadata:
  name: global
  namespace: policies
spec:
  clusterSet: global
