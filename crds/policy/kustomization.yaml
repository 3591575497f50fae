# The policy API.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - placementbindings.yaml
  - policies.yaml
  - policyautomations.yaml
  - policysets.yaml
