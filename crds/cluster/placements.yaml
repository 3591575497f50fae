apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: placements.cluster.open-cluster-management.io
spec:
  group: cluster.open-cluster-management.io
  scope: Namespaced
  names:
    kind: Placement
    listKind: PlacementList
    plural: placements
    singular: placement
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Succeeded
          type: string
          jsonPath: .status.conditions[?(@.type=="PlacementSatisfied")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="PlacementSatisfied")].reason
        - name: SelectedClusters
          type: integer
          jsonPath: .status.numberOfSelectedClusters
      schema:
        openAPIV3Schema:
          description: >-
            A request for clusters, which a scheduler answers by writing PlacementDecisions. Policies follow
            those decisions, so on a hub with no scheduler you write them yourself.
          type: object
          required: [spec]
          properties:
            apiVersion:
              description: Always cluster.open-cluster-management.io/v1beta1.
              type: string
            kind:
              description: Always Placement.
              type: string
            metadata:
              type: object
            spec:
              description: >-
                How a scheduler should choose. An empty spec asks for every untainted cluster of the sets
                bound to this namespace.
              type: object
              properties:
                clusterSets:
                  description: >-
                    Narrows the candidates to these of the ManagedClusterSets bound to this namespace. Empty
                    means all of them.
                  type: array
                  items:
                    type: string
                numberOfClusters:
                  description: >-
                    How many of the best-ranked clusters to take. Absent takes all that qualify, and 0 takes
                    none.
                  type: integer
                  format: int32
                predicates:
                  description: >-
                    Alternatives, of which a cluster must match at least one. With none, every candidate
                    qualifies.
                  type: array
                  items:
                    type: object
                    properties:
                      requiredClusterSelector:
                        description: A cluster matches if it passes every part that is given.
                        type: object
                        properties:
                          labelSelector:
                            description: Matches clusters by their labels.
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
                          claimSelector:
                            description: Matches clusters by their status.clusterClaims.
                            type: object
                            properties:
                              matchExpressions:
                                description: Tests on claims, all of which must pass.
                                type: array
                                items:
                                  type: object
                                  required: [key, operator]
                                  properties:
                                    key:
                                      description: Name of the claim to test.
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
                          celSelector:
                            description: Matches clusters by Common Expression Language tests.
                            type: object
                            properties:
                              celExpressions:
                                description: >-
                                  Expressions over the variable managedCluster, each of which must yield true.
                                type: array
                                items:
                                  type: string
                tolerations:
                  description: >-
                    Taints to overlook. To keep policies on a cluster that goes offline, tolerate the keys
                    cluster.open-cluster-management.io/unreachable and
                    cluster.open-cluster-management.io/unavailable.
                  type: array
                  items:
                    type: object
                    properties:
                      key:
                        description: >-
                          The taint key to match. Empty matches any key, and needs the Exists operator.
                        type: string
                        maxLength: 316
                        pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$'
                      operator:
                        description: Equal compares value with the taint's. Exists accepts any value.
                        type: string
                        default: Equal
                      value:
                        description: The taint value that Equal expects. Leave it out with Exists.
                        type: string
                        maxLength: 1024
                      effect:
                        description: The taint effect to match. Absent matches any.
                        type: string
                        enum: [NoSelect, PreferNoSelect, NoSelectIfNew]
                      tolerationSeconds:
                        description: >-
                          How long to overlook the taint, counted from its timeAdded. Absent means for ever.
                        type: integer
                        format: int64
                prioritizerPolicy:
                  description: How qualifying clusters are ranked, by the sum of each score times its weight.
                  type: object
                  properties:
                    mode:
                      description: >-
                        Additive starts from Steady and Balance at weight 1 and lays configurations over them.
                        Exact uses configurations alone.
                      type: string
                      default: Additive
                    configurations:
                      description: The scores to rank by.
                      type: array
                      items:
                        type: object
                        required: [scoreCoordinate]
                        properties:
                          scoreCoordinate:
                            description: Where the score comes from.
                            type: object
                            required: [type]
                            properties:
                              type:
                                description: Says which of builtIn and addOn is used.
                                type: string
                                enum: [BuiltIn, AddOn]
                                default: BuiltIn
                              builtIn:
                                description: >-
                                  Steady favours clusters already chosen, and Balance those that other
                                  Placements use least. ResourceAllocatableCPU and ResourceAllocatableMemory
                                  favour the largest.
                                type: string
                              addOn:
                                description: >-
                                  A score published in an AddOnPlacementScore in each cluster's namespace.
                                type: object
                                required: [resourceName, scoreName]
                                properties:
                                  resourceName:
                                    description: Name of the AddOnPlacementScore.
                                    type: string
                                  scoreName:
                                    description: Name of the item in its status.scores.
                                    type: string
                          weight:
                            description: >-
                              Multiplies the score. 0 turns it off, and a negative weight favours low scores.
                            type: integer
                            format: int32
                            minimum: -10
                            maximum: 10
                            default: 1
                decisionStrategy:
                  description: >-
                    How the chosen clusters are laid out in PlacementDecisions. Policies go to all of them
                    regardless.
                  type: object
                  properties:
                    groupStrategy:
                      description: >-
                        Splits the chosen clusters into numbered groups, for consumers that roll out in stages.
                      type: object
                      properties:
                        decisionGroups:
                          description: >-
                            Named groups, each taking in turn its matches among the clusters left. The rest
                            form a last, unnamed group.
                          type: array
                          items:
                            type: object
                            required: [groupName, groupClusterSelector]
                            properties:
                              groupName:
                                description: >-
                                  Becomes the label cluster.open-cluster-management.io/decision-group-name on
                                  the group's PlacementDecisions.
                                type: string
                                pattern: '^[a-zA-Z0-9][-A-Za-z0-9_.]{0,61}[a-zA-Z0-9]$'
                              groupClusterSelector:
                                description: Which of the chosen clusters this group takes.
                                type: object
                                properties:
                                  labelSelector:
                                    description: Matches clusters by their labels.
                                    type: object
                                    x-kubernetes-map-type: atomic
                                    properties:
                                      matchLabels:
                                        description: >-
                                          Labels that a cluster must have, with exactly these values.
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
                                                What In and NotIn compare with. Leave it out for the other
                                                operators.
                                              type: array
                                              x-kubernetes-list-type: atomic
                                              items:
                                                type: string
                                  claimSelector:
                                    description: Matches clusters by their status.clusterClaims.
                                    type: object
                                    properties:
                                      matchExpressions:
                                        description: Tests on claims, all of which must pass.
                                        type: array
                                        items:
                                          type: object
                                          required: [key, operator]
                                          properties:
                                            key:
                                              description: Name of the claim to test.
                                              type: string
                                            operator:
                                              description: One of In, NotIn, Exists and DoesNotExist.
                                              type: string
                                            values:
                                              description: >-
                                                What In and NotIn compare with. Leave it out for the other
                                                operators.
                                              type: array
                                              x-kubernetes-list-type: atomic
                                              items:
                                                type: string
                        clustersPerDecisionGroup:
                          description: >-
                            The size above which a group is cut into several, as a count or as a percentage of
                            all chosen clusters.
                          x-kubernetes-int-or-string: true
                          anyOf:
                            - type: integer
                            - type: string
                          pattern: '^((100|[1-9][0-9]{0,1})%|[1-9][0-9]*)$'
                          default: 100%
                spreadPolicy:
                  description: >-
                    A wish to spread the choice over regions, zones or the like. Accepted for compatibility;
                    scheduling ignores it.
                  type: object
                  properties:
                    spreadConstraints:
                      description: The dimensions to spread over.
                      type: array
                      maxItems: 8
                      items:
                        type: object
                        required: [topologyKey, topologyKeyType]
                        properties:
                          topologyKey:
                            description: The label or claim whose value is a cluster's domain.
                            type: string
                            maxLength: 316
                            pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$'
                          topologyKeyType:
                            description: Whether topologyKey names a label or a claim.
                            type: string
                            enum: [Label, Claim]
                          maxSkew:
                            description: The largest wanted gap between the cluster counts of two domains.
                            type: integer
                            format: int32
                            minimum: 1
                            default: 1
                          whenUnsatisfiable:
                            description: Whether to stop or go on choosing when maxSkew cannot be kept.
                            type: string
                            enum: [DoNotSchedule, ScheduleAnyway]
                            default: ScheduleAnyway
                sortBy:
                  description: >-
                    The wanted order of clusters in the decisions. Accepted for compatibility; scheduling
                    ignores it.
                  type: string
                  enum: [ClusterName, Score]
                  default: ClusterName
                scoreRateLimit:
                  description: >-
                    The wanted least time between updates of scores, such as 30s. Accepted for compatibility;
                    scheduling ignores it.
                  type: string
                  pattern: '^[0-9]+[hms]$'
                  default: 1m
            status:
              description: The scheduler's summary. The clusters themselves are in the PlacementDecisions.
              type: object
              properties:
                numberOfSelectedClusters:
                  description: How many clusters were chosen.
                  type: integer
                  format: int32
                decisionGroups:
                  description: The groups that the chosen clusters fell into.
                  type: array
                  items:
                    type: object
                    properties:
                      decisionGroupIndex:
                        description: The group's position, from 0.
                        type: integer
                        format: int32
                      decisionGroupName:
                        description: Its groupName. Empty for an unnamed group.
                        type: string
                      decisions:
                        description: Names of the PlacementDecisions that hold its clusters.
                        type: array
                        items:
                          type: string
                      clusterCount:
                        description: How many clusters it has.
                        type: integer
                        format: int32
                        default: 0
                lastScoreUpdateTime:
                  description: >-
                    When the scores in the decisions were last written, if the scheduler writes any.
                  type: string
                  format: date-time
                conditions:
                  description: >-
                    PlacementSatisfied says whether enough clusters were found, and PlacementMisconfigured
                    whether the spec is at fault.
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
