apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: placementrules.apps.open-cluster-management.io
spec:
  group: apps.open-cluster-management.io
  scope: Namespaced
  names:
    kind: PlacementRule
    listKind: PlacementRuleList
    plural: placementrules
    singular: placementrule
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Replicas
          type: integer
          jsonPath: .spec.clusterReplicas
      schema:
        openAPIV3Schema:
          description: >-
            Deprecated; use a Placement. An older way to choose clusters, which holds the request and the
            answer in one object. Policies follow status.decisions, which another controller or you must
            write.
          type: object
          required: [spec]
          properties:
            apiVersion:
              description: Always apps.open-cluster-management.io/v1.
              type: string
            kind:
              description: Always PlacementRule.
              type: string
            metadata:
              type: object
            spec:
              description: How a scheduler should choose. Policy propagation does not read it.
              type: object
              properties:
                clusters:
                  description: Candidates given by name.
                  type: array
                  items:
                    type: object
                    required: [name]
                    properties:
                      name:
                        description: Name of a ManagedCluster.
                        type: string
                clusterSelector:
                  description: Candidates given by their labels.
                  type: object
                  properties:
                    matchLabels:
                      description: Labels that a cluster must have, with exactly these values.
                      type: object
                      additionalProperties:
                        type: string
                    matchExpressions:
                      description: Tests on labels, all of which must pass.
                      type: array
                      items:
                        type: object
                        required: [key, operator]
                        properties:
                          key:
                            description: Name of the label to test.
                            type: string
                          operator:
                            description: One of In, NotIn, Exists and DoesNotExist.
                            type: string
                          values:
                            description: What In and NotIn compare with. Leave it out for the other operators.
                            type: array
                            items:
                              type: string
                clusterConditions:
                  description: Conditions that a candidate must report.
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        description: The condition to look at, such as ManagedClusterConditionAvailable.
                        type: string
                      status:
                        description: The status that it must have, such as True.
                        type: string
                clusterReplicas:
                  description: The most clusters to choose. Absent takes all that qualify.
                  type: integer
                  format: int32
                resourceHint:
                  description: Ranks the candidates by one of their resources.
                  type: object
                  properties:
                    type:
                      description: The resource to compare, cpu or memory.
                      type: string
                    order:
                      description: The direction of the ranking, asc or desc.
                      type: string
                policies:
                  description: >-
                    References to policies, for a scheduler that filters by them. They do not bind those
                    policies.
                  type: array
                  items:
                    type: object
                    properties:
                      apiVersion:
                        description: The policy's API version.
                        type: string
                      kind:
                        description: The policy's kind.
                        type: string
                      name:
                        description: The policy's name.
                        type: string
                      namespace:
                        description: The policy's namespace.
                        type: string
                      uid:
                        description: Pins the reference to one incarnation of the policy.
                        type: string
                      resourceVersion:
                        description: Pins the reference to one revision of the policy.
                        type: string
                      fieldPath:
                        description: Narrows the reference to one field of the policy.
                        type: string
                schedulerName:
                  description: The scheduler that should answer this rule, if not the default one.
                  type: string
            status:
              description: The scheduler's answer.
              type: object
              properties:
                decisions:
                  description: The chosen clusters.
                  type: array
                  items:
                    type: object
                    properties:
                      clusterName:
                        description: Name of the ManagedCluster, and of the namespace that gets its replicas.
                        type: string
                      clusterNamespace:
                        description: The cluster's namespace on the hub. Policy propagation does not read it.
                        type: string
