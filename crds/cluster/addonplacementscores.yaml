apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: addonplacementscores.cluster.open-cluster-management.io
spec:
  group: cluster.open-cluster-management.io
  scope: Namespaced
  names:
    kind: AddOnPlacementScore
    listKind: AddOnPlacementScoreList
    plural: addonplacementscores
    singular: addonplacementscore
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          description: Marks that a program of yours gives one cluster, for Placements to rank or filter by. It lives in that cluster's namespace.
          type: object
          properties:
            apiVersion:
              description: Always cluster.open-cluster-management.io/v1alpha1.
              type: string
            kind:
              description: Always AddOnPlacementScore.
              type: string
            metadata:
              type: object
            status:
              description: The marks. Write them through the status subresource.
              type: object
              properties:
                scores:
                  description: One entry for each thing that is measured.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name, value]
                    properties:
                      name:
                        description: What a Placement gives as scoreName.
                        type: string
                      value:
                        description: From -100 to 100. With a positive weight, higher is preferred.
                        type: integer
                        format: int32
                        minimum: -100
                        maximum: 100
                validUntil:
                  description: From this time on, ranking takes every mark for 0. Without it they last.
                  type: string
                  format: date-time
                  nullable: true
                conditions:
                  description: What the writer of the marks reports about its work.
                  type: array
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type:
                        description: The aspect that this entry reports on.
                        type: string
                        maxLength: 316
                        pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$'
                      status:
                        description: Whether it holds.
                        type: string
                        enum: ['True', 'False', Unknown]
                      reason:
                        description: Why, as one CamelCase word for programs to match.
                        type: string
                        minLength: 1
                        maxLength: 1024
                        pattern: '^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$'
                      message:
                        description: Why, in words. Can be blank.
                        type: string
                        maxLength: 32768
                      lastTransitionTime:
                        description: When status took its present value.
                        type: string
                        format: date-time
                      observedGeneration:
                        description: The metadata.generation that the writer had seen.
                        type: integer
                        format: int64
                        minimum: 0
