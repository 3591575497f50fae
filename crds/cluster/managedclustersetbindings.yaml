apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: managedclustersetbindings.cluster.open-cluster-management.io
spec:
  group: cluster.open-cluster-management.io
  scope: Namespaced
  names:
    kind: ManagedClusterSetBinding
    listKind: ManagedClusterSetBindingList
    plural: managedclustersetbindings
    singular: managedclustersetbinding
    shortNames: [mclsetbinding, mclsetbindings]
  versions:
    - name: v1beta2
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          description: >-
            Opens a ManagedClusterSet to the Placements of one namespace. Give it the same name as the set.
          type: object
          properties:
            apiVersion:
              description: Always cluster.open-cluster-management.io/v1beta2.
              type: string
            kind:
              description: Always ManagedClusterSetBinding.
              type: string
            metadata:
              type: object
            spec:
              description: The set to open.
              type: object
              properties:
                clusterSet:
                  description: Name of the ManagedClusterSet, which should also be this object's name.
                  type: string
                  minLength: 1
            status:
              description: What the hub reports about the binding.
              type: object
              properties:
                conditions:
                  description: Bound says whether the set exists.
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
