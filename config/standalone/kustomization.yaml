# All that a plain Kubernetes hub needs, with the CRDs. Read docs/standalone.md before deleting it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: open-cluster-management
resources:
  - ../../crds
  - ../default
  - namespace.yaml
  - rbac.yaml
  - removal-guard.yaml
  - rollout-signatures.yaml
  - tenancy.yaml
patches:
  - target:
      kind: Deployment
      name: governance-policy-propagator
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --standalone
  # Placements, but not what decides where a policy goes: decisions, set bindings and PlacementRule status.
  - target:
      kind: ClusterRole
      name: governance-policy-propagator-editor
    patch: |-
      - op: add
        path: /rules/-
        value:
          apiGroups: [cluster.open-cluster-management.io]
          resources: [placements]
          verbs: [create, update, patch, delete]
  - target:
      kind: ClusterRole
      name: governance-policy-propagator-(editor|viewer)
    patch: |-
      - op: add
        path: /rules/-
        value:
          apiGroups: [cluster.open-cluster-management.io]
          resources: [placements, placementdecisions, managedclustersetbindings]
          verbs: [get, list, watch]
