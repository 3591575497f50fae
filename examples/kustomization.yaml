# One policy that gives each cluster labelled app=storefront its own settings and the database password.
# It expects the clusters dublin and toronto, each with a `region` and an `environment` label.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - inputs.yaml
  - policy.yaml
  - placement.yaml
