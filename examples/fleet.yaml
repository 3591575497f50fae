# Each managed cluster has a namespace of the same name on the hub. Its replicas are written there.
apiVersion: v1
kind: Namespace
metadata:
  name: dublin
---
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata:
  name: dublin
  labels:
    app: storefront
    environment: prod
    region: eu-west
spec:
  hubAcceptsClient: true
---
apiVersion: v1
kind: Namespace
metadata:
  name: singapore
---
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata:
  name: singapore
  labels:
    app: storefront
    environment: prod
    region: ap-southeast
spec:
  hubAcceptsClient: true
---
apiVersion: v1
kind: Namespace
metadata:
  name: toronto
---
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata:
  name: toronto
  labels:
    app: storefront
    environment: staging
    region: ca-central
spec:
  hubAcceptsClient: true
