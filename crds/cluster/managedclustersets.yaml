apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: managedclustersets.cluster.open-cluster-management.io
spec:
  group: cluster.open-cluster-management.io
  scope: Cluster
  names:
    kind: ManagedClusterSet
    listKind: ManagedClusterSetList
    plural: managedclustersets
    singular: managedclusterset
    shortNames: [mclset, mclsets]
  versions:
    - name: v1beta2
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Empty
          type: string
          jsonPath: .status.conditions[?(@.type=="ClusterSetEmpty")].status
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: >-
            A group of clusters. Placements can choose from it once a ManagedClusterSetBinding opens it to
            their namespace.
          type: object
          properties:
            apiVersion:
              description: Always cluster.open-cluster-management.io/v1beta2.
              type: string
            kind:
              description: Always ManagedClusterSet.
              type: string
            metadata:
              type: object
            spec:
              description: Which clusters are members, and what they share.
              type: object
              default:
                clusterSelector:
                  selectorType: ExclusiveClusterSetLabel
              properties:
                clusterSelector:
                  description: The rule for membership.
                  type: object
                  default:
                    selectorType: ExclusiveClusterSetLabel
                  required: [selectorType]
                  properties:
                    selectorType:
                      description: >-
                        With ExclusiveClusterSetLabel, the members are the clusters whose label
                        cluster.open-cluster-management.io/clusterset is this set's name. With LabelSelector,
                        they are those that match labelSelector.
                      type: string
                      enum: [ExclusiveClusterSetLabel, LabelSelector]
                      default: ExclusiveClusterSetLabel
                    labelSelector:
                      description: >-
                        Picks the members when selectorType is LabelSelector. An empty selector picks every
                        cluster, and an absent one picks none.
                      type: object
                      x-kubernetes-map-type: atomic
                      properties:
                        matchLabels:
                          description: Labels that a cluster must have, with exactly these values.
                          type: object
                          additionalProperties:
                            type: string
                        matchExpressions:
                          description: Tests on labels, all of which must pass.
                          type: array
                          x-kubernetes-list-type: atomic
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
                                description: >-
                                  What In and NotIn compare with. Leave it out for the other operators.
                                type: array
                                x-kubernetes-list-type: atomic
                                items:
                                  type: string
                managedNamespaces:
                  description: Namespaces that every member cluster should have.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    properties:
                      name:
                        description: Name of the namespace on the managed clusters.
                        type: string
                        maxLength: 63
                        pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
            status:
              description: What the hub reports about the set.
              type: object
              properties:
                conditions:
                  description: ClusterSetEmpty says whether the set is without members.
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
