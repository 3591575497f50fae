# Clusters and placement, for a hub without Open Cluster Management, which brings its own.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - addonplacementscores.yaml
  - managedclusters.yaml
  - managedclustersetbindings.yaml
  - managedclustersets.yaml
  - placementdecisions.yaml
  - placements.yaml
