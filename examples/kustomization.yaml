# A fleet of three clusters, and one policy that gives each of them its own settings and password.
# The policy is placed once the Placement's decision has a status: see placement.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - fleet.yaml
  - inputs.yaml
  - policy.yaml
  - placement.yaml
