# Every CRD. On a hub that already has the cluster and placement CRDs, apply only crds/policy and crds/propagator.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - cluster
  - placement-rule
  - policy
  - propagator
