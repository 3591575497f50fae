# No CRDs and no Namespace here: deleting either would take the fleet's policies with it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: open-cluster-management
resources:
  - rbac.yaml
  - user-roles.yaml
  - deployment.yaml
  - services.yaml
  - webhooks.yaml
