apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: placementdecisions.cluster.open-cluster-management.io
spec:
  group: cluster.open-cluster-management.io
  scope: Namespaced
  names:
    kind: PlacementDecision
    listKind: PlacementDecisionList
    plural: placementdecisions
    singular: placementdecision
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          description: >-
            One page of the clusters chosen for a Placement. It belongs to the Placement in its namespace that
            its label cluster.open-cluster-management.io/placement names, and a Placement's clusters are those
            of all its pages together.
          type: object
          properties:
            apiVersion:
              description: Always cluster.open-cluster-management.io/v1beta1.
              type: string
            kind:
              description: Always PlacementDecision.
              type: string
            metadata:
              type: object
            status:
              description: >-
                The content of the page. Write it through the status subresource, after creating the object.
              type: object
              required: [decisions]
              properties:
                decisions:
                  description: The clusters on this page. A scheduler puts at most 100 on each.
                  type: array
                  items:
                    type: object
                    required: [clusterName, reason]
                    properties:
                      clusterName:
                        description: Name of the ManagedCluster. An entry with an empty name is skipped.
                        type: string
                      reason:
                        description: A note on the choice, usually the empty string.
                        type: string
                      score:
                        description: The cluster's ranking score, if the scheduler reports it.
                        type: integer
                        format: int64
