# Optional: only for bindings that still name a PlacementRule.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - placementrules.yaml
