apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: policysets.policy.open-cluster-management.io
spec:
  group: policy.open-cluster-management.io
  scope: Namespaced
  names:
    kind: PolicySet
    listKind: PolicySetList
    plural: policysets
    singular: policyset
    shortNames: [plcset]
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Compliance state
          type: string
          jsonPath: .status.compliant
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: A named group of policies in one namespace, to bind, depend on and report on as a unit.
          type: object
          required: [spec]
          properties:
            apiVersion:
              description: Always policy.open-cluster-management.io/v1beta1.
              type: string
            kind:
              description: Always PolicySet.
              type: string
            metadata:
              type: object
            spec:
              description: The members, and the clusters that some of them skip.
              type: object
              required: [policies]
              properties:
                description:
                  description: A note for readers on what the set is for. It has no effect.
                  type: string
                policies:
                  description: >-
                    Names of the member policies, in this set's namespace. May be empty, and may name policies
                    that do not exist yet.
                  type: array
                  items:
                    type: string
                    minLength: 1
                exclusions:
                  description: >-
                    Members to withhold from particular clusters. An exclusion closes only the route through
                    this set, so another set or a direct binding still places the policy.
                  type: array
                  items:
                    type: object
                    required: [policyName, clusterNames]
                    properties:
                      policyName:
                        description: The member to withhold.
                        type: string
                        minLength: 1
                      clusterNames:
                        description: The clusters to withhold it from.
                        type: array
                        minItems: 1
                        items:
                          type: string
                          minLength: 1
                      reason:
                        description: A note for readers on why. It has no effect.
                        type: string
            status:
              description: >-
                Compliance of the members on the clusters that this set is bound to. A set with no members has
                none.
              type: object
              properties:
                compliant:
                  description: >-
                    NonCompliant if any member is. Otherwise absent while a member awaits its first report,
                    else Pending if any member is, else Compliant if any is. Disabled and missing members do
                    not count.
                  type: string
                  enum: [Compliant, Pending, NonCompliant]
                statusMessage:
                  description: >-
                    Names the members that are pending, disabled, missing or yet to report, and says whether
                    there are exclusions.
                  type: string
                placement:
                  description: The bindings that place this set's members through it, sorted by name.
                  type: array
                  items:
                    type: object
                    properties:
                      placementBinding:
                        description: Name of the PlacementBinding.
                        type: string
                      placement:
                        description: >-
                          Name of the binding's Placement. Absent while that Placement does not exist.
                        type: string
                      placementRule:
                        description: >-
                          Name of the binding's PlacementRule. Absent while that PlacementRule does not exist.
                        type: string
                exclusions:
                  description: >-
                    The entries of spec.exclusions, sorted, whether or not their clusters are selected.
                  type: array
                  items:
                    type: object
                    required: [policyName, clusters]
                    properties:
                      policyName:
                        description: The member that is withheld.
                        type: string
                        minLength: 1
                      clusters:
                        description: The clusters that it is withheld from.
                        type: array
                        minItems: 1
                        items:
                          type: string
                          minLength: 1
