apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: managedclusters.cluster.open-cluster-management.io
spec:
  group: cluster.open-cluster-management.io
  scope: Cluster
  names:
    kind: ManagedCluster
    listKind: ManagedClusterList
    plural: managedclusters
    singular: managedcluster
    shortNames: [mcl, mcls]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Hub Accepted
          type: boolean
          jsonPath: .spec.hubAcceptsClient
        - name: Managed Cluster URLs
          type: string
          jsonPath: .spec.managedClusterClientConfigs[*].url
        - name: Joined
          type: string
          jsonPath: .status.conditions[?(@.type=="ManagedClusterJoined")].status
        - name: Available
          type: string
          jsonPath: .status.conditions[?(@.type=="ManagedClusterConditionAvailable")].status
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: >-
            One cluster of the fleet. The hub namespace of the same name holds its replicas, and any root
            policy in that namespace is deleted. Placements and hub templates read its labels.
          type: object
          properties:
            apiVersion:
              description: Always cluster.open-cluster-management.io/v1.
              type: string
            kind:
              description: Always ManagedCluster.
              type: string
            metadata:
              type: object
            spec:
              description: The hub's settings for this cluster.
              type: object
              properties:
                hubAcceptsClient:
                  description: >-
                    Whether the hub admits this cluster. It governs registration; policy propagation does not
                    read it.
                  type: boolean
                leaseDurationSeconds:
                  description: >-
                    Seconds between the agent's heartbeats. After five such periods of silence, availability
                    becomes Unknown. 0 acts as 60.
                  type: integer
                  format: int32
                  default: 60
                managedClusterClientConfigs:
                  description: Ways to reach the cluster's API server.
                  type: array
                  items:
                    type: object
                    required: [url]
                    properties:
                      url:
                        description: Address of the API server.
                        type: string
                      caBundle:
                        description: The PEM certificates to verify that server with, in base64.
                        type: string
                        format: byte
                taints:
                  description: Marks that keep the cluster out of the Placements that do not tolerate them.
                  type: array
                  items:
                    type: object
                    required: [key, effect]
                    properties:
                      key:
                        description: Name of the taint, in the form of a label key.
                        type: string
                        maxLength: 316
                        pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$'
                      value:
                        description: Text that a toleration with the Equal operator must match.
                        type: string
                        maxLength: 1024
                      effect:
                        description: >-
                          NoSelect removes the cluster from a Placement. NoSelectIfNew lets it stay where it
                          is already chosen. PreferNoSelect excludes nothing.
                        type: string
                        enum: [NoSelect, PreferNoSelect, NoSelectIfNew]
                      timeAdded:
                        description: >-
                          When the taint was set. A toleration's tolerationSeconds counts from here.
                        type: string
                        format: date-time
                        nullable: true
            status:
              description: What the cluster's agent and the hub report about it.
              type: object
              properties:
                conditions:
                  description: >-
                    Registration and health, including HubAcceptedManagedCluster, ManagedClusterJoined and
                    ManagedClusterConditionAvailable.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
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
                version:
                  description: The software that the cluster runs.
                  type: object
                  properties:
                    kubernetes:
                      description: Its Kubernetes release, such as v1.33.2.
                      type: string
                capacity:
                  description: Quantities by resource name, such as cpu and memory, summed over all nodes.
                  type: object
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                    anyOf:
                      - type: integer
                      - type: string
                    pattern: '^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$'
                allocatable:
                  description: >-
                    Quantities by resource name that pods can use, summed over the schedulable nodes.
                  type: object
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                    anyOf:
                      - type: integer
                      - type: string
                    pattern: '^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$'
                clusterClaims:
                  description: >-
                    Facts that the cluster states about itself, for a Placement's claimSelector to match.
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        description: What the fact is about, such as id.k8s.io.
                        type: string
                        minLength: 1
                        maxLength: 253
                      value:
                        description: What the cluster states.
                        type: string
                        minLength: 1
                        maxLength: 1024
                managedNamespaces:
                  description: The namespaces that this cluster's sets ask it to have.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [clusterSet, name]
                  items:
                    type: object
                    required: [name, clusterSet]
                    properties:
                      name:
                        description: Name of the namespace on the managed cluster.
                        type: string
                        maxLength: 63
                        pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                      clusterSet:
                        description: The ManagedClusterSet that asks for it.
                        type: string
                      conditions:
                        description: The state of that namespace on the managed cluster.
                        type: array
                        x-kubernetes-list-type: map
                        x-kubernetes-list-map-keys: [type]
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
