# Stands in for a hub's clusters, so that `render` works without one.
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata:
  name: dublin
  labels: { app: storefront, region: eu-west, environment: prod }
spec:
  hubAcceptsClient: true
