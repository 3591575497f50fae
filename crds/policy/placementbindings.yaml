apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: placementbindings.policy.open-cluster-management.io
spec:
  group: policy.open-cluster-management.io
  scope: Namespaced
  names:
    kind: PlacementBinding
    listKind: PlacementBindingList
    plural: placementbindings
    singular: placementbinding
    shortNames: [pb]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          description: >-
            Sends policies and policy sets to the clusters that a Placement or PlacementRule selects.
            Everything it names is in its own namespace. It has no spec; the fields are at the top level.
          type: object
          required: [placementRef, subjects]
          properties:
            apiVersion:
              description: Always policy.open-cluster-management.io/v1.
              type: string
            kind:
              description: Always PlacementBinding.
              type: string
            metadata:
              type: object
            placementRef:
              description: >-
                The object whose decisions name the clusters. While it does not exist, the binding selects
                none.
              type: object
              required: [apiGroup, kind, name]
              properties:
                apiGroup:
                  description: >-
                    Use cluster.open-cluster-management.io for a Placement, and
                    apps.open-cluster-management.io for a PlacementRule.
                  type: string
                  minLength: 1
                  enum: [cluster.open-cluster-management.io, apps.open-cluster-management.io]
                kind:
                  description: Placement, or the deprecated PlacementRule.
                  type: string
                  minLength: 1
                  enum: [Placement, PlacementRule]
                name:
                  description: Name of the Placement or PlacementRule.
                  type: string
                  minLength: 1
              # Each kind goes with its own API group.
              oneOf:
                - properties:
                    apiGroup:
                      enum: [cluster.open-cluster-management.io]
                    kind:
                      enum: [Placement]
                - properties:
                    apiGroup:
                      enum: [apps.open-cluster-management.io]
                    kind:
                      enum: [PlacementRule]
            subjects:
              description: What to send. A subject that does not exist is skipped until it is created.
              type: array
              minItems: 1
              items:
                type: object
                required: [apiGroup, kind, name]
                properties:
                  apiGroup:
                    description: Always policy.open-cluster-management.io.
                    type: string
                    minLength: 1
                    enum: [policy.open-cluster-management.io]
                  kind:
                    description: Policy for one policy, or PolicySet for all the members of a set.
                    type: string
                    minLength: 1
                    enum: [Policy, PolicySet]
                  name:
                    description: Name of the Policy or PolicySet.
                    type: string
                    minLength: 1
            bindingOverrides:
              description: >-
                Changes made to the replicas on the clusters that this binding selects. The root policies stay
                as they are.
              type: object
              properties:
                remediationAction:
                  description: >-
                    Enforces the subjects on those clusters, whatever action the root has. A binding cannot
                    lower an action to inform.
                  type: string
                  enum: [Enforce, enforce]
            subFilter:
              description: >-
                With restricted, this binding adds no clusters. It only applies bindingOverrides where an
                unrestricted binding has already placed the policy.
              type: string
              enum: [restricted]
            status:
              description: Always empty. A binding's effect shows in status.placement of its subjects.
              type: object
