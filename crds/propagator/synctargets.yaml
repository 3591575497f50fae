apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: synctargets.policy-propagator.io
spec:
  group: policy-propagator.io
  scope: Cluster
  names:
    kind: SyncTarget
    listKind: SyncTargetList
    plural: synctargets
    singular: synctarget
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Mode
          type: string
          jsonPath: .spec.mode
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Cordoned
          type: boolean
          jsonPath: .spec.unschedulable
        - name: Version
          type: string
          jsonPath: .status.version
        - name: Heartbeat
          type: date
          jsonPath: .status.lastHeartbeatTime
        - name: Duplicate
          type: string
          priority: 1
          jsonPath: .status.conditions[?(@.type=="Duplicate")].reason
        - name: Evict After
          type: string
          priority: 1
          jsonPath: .spec.evictAfter
        - name: Incompatible
          type: string
          priority: 1
          jsonPath: .status.apis[?(@.state=="Incompatible")].kind
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: >-
            A member cluster of a standalone hub. The operator keeps a ManagedCluster and a namespace of the
            same name. Deleting it removes those, and leaves the member as it is.
          type: object
          required: [spec]
          x-kubernetes-validations:
            - rule: self.metadata.name.matches('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$')
              message: the name must be valid for a namespace
          properties:
            apiVersion:
              description: The group and version of this object.
              type: string
            kind:
              description: Always SyncTarget.
              type: string
            metadata:
              type: object
            spec:
              description: How the member is reached, and what may be placed on it.
              type: object
              x-kubernetes-validations:
                - rule: (self.mode == 'Push') == has(self.kubeconfigSecretRef)
                  message: kubeconfigSecretRef is required in Push mode, and not allowed in Agent mode
              properties:
                mode:
                  description: With Push the hub connects to the member. With Agent, an agent on the member connects to the hub.
                  type: string
                  enum: [Push, Agent]
                  default: Push
                kubeconfigSecretRef:
                  description: >-
                    A Secret in the operator's namespace, with the member's kubeconfig under the key
                    kubeconfig. One with a plug-in or a file path is refused.
                  type: object
                  required: [name]
                  properties:
                    name:
                      description: The Secret's name.
                      type: string
                      minLength: 1
                      maxLength: 253
                cells:
                  description: Labels for the ManagedCluster, for Placements to select by.
                  type: object
                  maxProperties: 64
                  additionalProperties:
                    type: string
                    maxLength: 63
                    pattern: '^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$'
                  x-kubernetes-validations:
                    - rule: >-
                        self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                        && !key.matches('^[^/]{254}'))
                      message: each key must be a valid label key
                    - rule: "!('cluster.open-cluster-management.io/clusterset' in self)"
                      message: cells cannot set the cluster-set label; set it on the ManagedCluster
                    - rule: "!('policy-propagator.io/sync-target' in self)"
                      message: cells cannot set the label policy-propagator.io/sync-target
                unschedulable:
                  description: Cordons the cluster. It keeps its Placements, and is chosen by no new one.
                  type: boolean
                evictAfter:
                  description: >-
                    Drains the cluster from this time on. Its policies are withdrawn, and each prunes as its
                    own terms say.
                  type: string
                  format: date-time
                allowDuplicate:
                  description: >-
                    Lets this name join a cluster that has already joined under another. The cluster then gets
                    the policies of both. It counts only until the name has a status.memberId.
                  type: boolean
                heartbeatSeconds:
                  description: Seconds between probes of the member. An agent that misses three counts as lost.
                  type: integer
                  format: int32
                  minimum: 1
                  maximum: 3600
                  default: 20
            status:
              description: What the hub last learned of the member.
              type: object
              properties:
                conditions:
                  description: Ready, Authorized, HeartbeatHealthy and Duplicate.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type:
                        description: What the condition is about.
                        type: string
                      status:
                        description: Whether it holds.
                        type: string
                        enum: ['True', 'False', Unknown]
                      reason:
                        description: The member's state in one word, such as Ready, Unreachable or NameTaken.
                        type: string
                      message:
                        description: The cause, for people.
                        type: string
                      lastTransitionTime:
                        description: When the status last changed.
                        type: string
                        format: date-time
                      observedGeneration:
                        description: The generation of the SyncTarget that it describes.
                        type: integer
                        format: int64
                memberId:
                  description: The cluster that was admitted under this name, as the uid of its namespace kube-system.
                  type: string
                lastHeartbeatTime:
                  description: When the member or its agent last answered, by the hub's clock.
                  type: string
                  format: date-time
                version:
                  description: The member's Kubernetes version.
                  type: string
                capacity:
                  description: Quantities by resource name, summed over all nodes.
                  type: object
                  additionalProperties:
                    type: string
                allocatable:
                  description: Quantities by resource name that pods can use, summed over the schedulable nodes.
                  type: object
                  additionalProperties:
                    type: string
                apis:
                  description: The kinds that this cluster's policies use.
                  type: array
                  items:
                    type: object
                    required: [apiVersion, kind, state]
                    properties:
                      apiVersion:
                        description: The group and version.
                        type: string
                      kind:
                        description: The kind.
                        type: string
                      state:
                        description: Accepted if the member serves it, Incompatible if not, and Pending until it has said.
                        type: string
                        enum: [Pending, Accepted, Incompatible]
