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
---
# The operator does not evaluate the selector above. It reads this object's status, which Open Cluster
# Management's scheduler writes (if a ManagedClusterSet is bound to the namespace). `kubectl apply` cannot
# write a status, so on a hub without that scheduler, stand in for it:
#
#   kubectl -n policies patch placementdecision storefront-decision-1 \
#     --subresource=status --type=merge --patch-file=examples/decision-status.yaml
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: PlacementDecision
metadata:
  name: storefront-decision-1
  namespace: policies
  labels:
    cluster.open-cluster-management.io/placement: storefront
