apiVersion: v1
kind: Namespace
metadata:
  name: platform
---
# A Placement chooses only among the cluster sets bound to its namespace. `global` has every cluster.
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSetBinding
metadata:
  name: global
  namespace: platform
spec:
  clusterSet: global
---
# With no predicates, it chooses them all. The tolerations keep a cluster that is out of reach.
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: every-cluster
  namespace: platform
spec:
  tolerations:
    - key: cluster.open-cluster-management.io/unreachable
      operator: Exists
    - key: cluster.open-cluster-management.io/unavailable
      operator: Exists
