# Needs the Secret governance-policy-database, which you create: see docs/install.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - postgres.yaml
  - network-policy.yaml
