# A pod quota for every cluster, with the objects that control how it gets there.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - placement.yaml
  - policy.yaml
  - set.yaml
  - rollout.yaml
  - override.yaml
  - window.yaml
