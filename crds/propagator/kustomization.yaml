# The kinds of standalone mode. The operator needs them only with --standalone.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - synctargets.yaml
