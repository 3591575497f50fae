apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: maintenancewindows.policy-propagator.io
spec:
  group: policy-propagator.io
  scope: Cluster
  names:
    kind: MaintenanceWindow
    listKind: MaintenanceWindowList
    plural: maintenancewindows
    singular: maintenancewindow
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Action
          type: string
          jsonPath: .spec.action
        - name: State
          type: string
          jsonPath: .status.state
        - name: Clusters
          type: integer
          jsonPath: .status.clusters
        - name: Open
          type: integer
          jsonPath: .status.openClusters
        - name: Next opening
          type: string
          jsonPath: .status.nextOpening
        - name: Next closing
          type: string
          jsonPath: .status.nextClosing
        - name: Message
          type: string
          priority: 1
          jsonPath: .status.message
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: Says when the clusters that it selects take changes and removals of policies.
          type: object
          required: [spec]
          properties:
            apiVersion:
              description: The group and version of this object.
              type: string
            kind:
              description: Always MaintenanceWindow.
              type: string
            metadata:
              type: object
            spec:
              description: Which clusters, at which times, and what passes all the same.
              type: object
              required: [clusterSelector]
              x-kubernetes-validations:
                - rule: has(self.schedule) == has(self.duration) && has(self.start) == has(self.end) && has(self.schedule) != has(self.start)
                  message: a window needs either schedule and duration, or start and end
              properties:
                clusterSelector:
                  description: Picks clusters by their labels. An empty selector picks all.
                  type: object
                  properties:
                    matchLabels:
                      description: Labels that a cluster must have.
                      type: object
                      additionalProperties:
                        type: string
                    matchExpressions:
                      description: Requirements that a cluster must all meet.
                      type: array
                      maxItems: 64
                      items:
                        type: object
                        required: [key, operator]
                        x-kubernetes-validations:
                          - rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                            message: In and NotIn need values, and Exists and DoesNotExist take none
                        properties:
                          key:
                            description: The label's key.
                            type: string
                            minLength: 1
                          operator:
                            description: How the label is compared with the values.
                            type: string
                            enum: [In, NotIn, Exists, DoesNotExist]
                          values:
                            description: The values for In and NotIn.
                            type: array
                            items:
                              type: string
                action:
                  description: >-
                    With Allow the clusters take changes only at these times, or at those of another window.
                    With Deny they take none at these times, whatever other windows allow.
                  type: string
                  default: Allow
                  enum: [Allow, Deny]
                schedule:
                  description: When each period begins, as a cron expression of five fields such as 0 2 * * 1-5.
                  type: string
                  minLength: 1
                  maxLength: 256
                duration:
                  description: How long each period lasts, such as 2h or 90m.
                  type: string
                  maxLength: 32
                  pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                start:
                  description: >-
                    When a single period begins, such as 2026-12-20T18:00:00. Without Z or an offset, it is in
                    the window's time zone.
                  type: string
                  maxLength: 40
                  pattern: ^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d((\.\d+)?(Z|[+-]\d\d:\d\d))?)?$
                end:
                  description: When that period ends, in the same form.
                  type: string
                  maxLength: 40
                  pattern: ^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d((\.\d+)?(Z|[+-]\d\d:\d\d))?)?$
                timeZone:
                  description: A name from the tz database, such as Europe/Oslo. Without it, UTC.
                  type: string
                  minLength: 1
                  maxLength: 64
                timeZoneAnnotation:
                  description: >-
                    The key of an annotation that gives each ManagedCluster's zone. A cluster that lacks it gets
                    timeZone, and is held if there is none.
                  type: string
                  minLength: 1
                  maxLength: 317
                enforcement:
                  description: >-
                    With InWindow, policies that enforce only inform while the cluster takes no changes. With
                    Always, or without it, drift is repaired at any time.
                  type: string
                  enum: [Always, InWindow]
                newClusters:
                  description: >-
                    With Pass, or without it, a new cluster gets its first policies at any time. With Hold it
                    waits like any other.
                  type: string
                  enum: [Pass, Hold]
                urgentPolicies:
                  description: The policies that this window lets through at any time.
                  type: array
                  maxItems: 100
                  items:
                    type: object
                    required: [namespace, name]
                    properties:
                      namespace:
                        description: The namespace of the Policy on the hub.
                        type: string
                        minLength: 1
                        maxLength: 63
                      name:
                        description: Its name.
                        type: string
                        minLength: 1
                        maxLength: 253
                      until:
                        description: When the exception ends. Without it, it lasts until it is removed.
                        type: string
                        format: date-time
            status:
              description: What the window means for its clusters now. The operator writes it, and never reads it.
              type: object
              properties:
                observedGeneration:
                  description: The generation that this status describes.
                  type: integer
                  format: int64
                state:
                  description: >-
                    Whether its clusters take changes now, with all their windows counted. Partial says that
                    only some do. A freeze that is not on is Idle.
                  type: string
                  enum: [Open, Shut, Partial, Idle, Invalid]
                message:
                  description: The state, explained.
                  type: string
                clusters:
                  description: How many clusters it selects.
                  type: integer
                openClusters:
                  description: How many of those take changes now.
                  type: integer
                nextOpening:
                  description: The next time at which one of its clusters opens.
                  type: string
                  format: date-time
                nextClosing:
                  description: The next time at which one of its clusters shuts.
                  type: string
                  format: date-time
                conditions:
                  description: The condition Valid.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type:
                        description: The condition's name.
                        type: string
                      status:
                        description: Whether it holds.
                        type: string
                        enum: ['True', 'False', Unknown]
                      reason:
                        description: The cause, in one word.
                        type: string
                      message:
                        description: The cause, explained.
                        type: string
                      lastTransitionTime:
                        description: When the status last changed.
                        type: string
                        format: date-time
                      observedGeneration:
                        description: The generation that it describes.
                        type: integer
                        format: int64
