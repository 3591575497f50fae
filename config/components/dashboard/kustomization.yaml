# Plain HTTP: put TLS in front of it, or use kubectl port-forward. See docs/dashboard.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - service.yaml
patches:
  - path: serve.yaml
    target:
      kind: Deployment
      name: governance-policy-propagator
