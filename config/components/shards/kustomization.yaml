# List this component last: it turns the Deployment, with other components' patches, into a StatefulSet.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
patches:
  - path: pod-index.yaml
  - path: stateful-set.yaml
    target:
      kind: Deployment
      name: governance-policy-propagator
    options:
      allowKindChange: true
