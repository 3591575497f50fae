# For a member cluster, after "policy-propagator cluster join --agent" has made the namespace and the Secret.
# An overlay must keep the namespace, because the agent renews that Secret there.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: policy-propagator
resources:
  - rbac.yaml
  - deployment.yaml
