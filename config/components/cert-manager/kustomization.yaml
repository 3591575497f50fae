apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - certificate.yaml
patches:
  - path: mount-certificate.yaml
  - path: inject-authority.yaml
