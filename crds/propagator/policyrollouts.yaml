apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: policyrollouts.policy-propagator.io
spec:
  group: policy-propagator.io
  scope: Namespaced
  names:
    kind: PolicyRollout
    listKind: PolicyRolloutList
    plural: policyrollouts
    singular: policyrollout
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Target
          type: string
          jsonPath: .spec.targetRef.name
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: Revision
          type: integer
          jsonPath: .status.revision
        - name: Wave
          type: string
          jsonPath: .status.currentWave
        - name: Progress
          type: string
          jsonPath: .status.progress
        - name: Failed
          type: integer
          jsonPath: .status.failed
        - name: Next opening
          type: string
          jsonPath: .status.nextOpening
        - name: Message
          type: string
          priority: 1
          jsonPath: .status.message
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: >-
            Stages every change to a Policy or a PolicySet in waves of clusters, and halts when too many fail.
          type: object
          required: [spec]
          properties:
            apiVersion:
              description: The group and version of this object.
              type: string
            kind:
              description: Always PolicyRollout.
              type: string
            metadata:
              type: object
            spec:
              description: What is rolled out, in which order, and what stops it.
              type: object
              required: [targetRef]
              properties:
                targetRef:
                  description: The Policy or PolicySet, in the same namespace, whose changes are staged.
                  type: object
                  required: [kind, name]
                  properties:
                    kind:
                      description: The target's kind.
                      type: string
                      enum: [Policy, PolicySet]
                    name:
                      description: The target's name.
                      type: string
                      minLength: 1
                      maxLength: 253
                waves:
                  description: >-
                    The stages, in order. A cluster is in the first that picks it. The others form a last
                    wave, named remaining.
                  type: array
                  maxItems: 50
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    x-kubernetes-validations:
                      - rule: has(self.clusterSelector) != has(self.decisionGroup)
                        message: a wave needs exactly one of clusterSelector and decisionGroup
                    properties:
                      name:
                        description: A DNS label, unique among the waves.
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        x-kubernetes-validations:
                          - rule: self != 'remaining'
                            message: the name remaining is kept for the clusters that no wave picks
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
                      decisionGroup:
                        description: Picks the clusters in the placement's decision group of this name.
                        type: string
                        minLength: 1
                        maxLength: 63
                      maxConcurrency:
                        description: >-
                          How many clusters may be in progress at once, as a number from 1 or a percentage of
                          the wave such as 20%. Without it, all.
                        x-kubernetes-int-or-string: true
                        minimum: 1
                        maxLength: 4
                        pattern: ^(100|[1-9][0-9]?)%$
                      minSuccessTime:
                        description: How long the wave must stay compliant before the next begins, such as 10m or 1h30m.
                        type: string
                        maxLength: 32
                        pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                      approval:
                        description: >-
                          With Manual the wave waits for an approval, which holds for one revision. Without
                          it, Automatic.
                        type: string
                        enum: [Automatic, Manual]
                progressDeadline:
                  description: >-
                    How long a cluster may take to report Compliant before it counts as failed, such as 15m.
                    Without it, there is no limit.
                  type: string
                  maxLength: 32
                  pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                  x-kubernetes-validations:
                    - rule: self.matches('[1-9]')
                      message: must be longer than zero
                failureDelay:
                  description: >-
                    How long a violation of an enforced template must last before the cluster counts as
                    failed, such as 5m. Without it, 30s.
                  type: string
                  maxLength: 32
                  pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                maxFailures:
                  description: >-
                    How many clusters may fail before the rollout halts, as a number from 0 or a percentage
                    such as 5%.
                  x-kubernetes-int-or-string: true
                  default: 0
                  minimum: 0
                  maxLength: 4
                  pattern: ^(100|[1-9]?[0-9])%$
                paused:
                  description: While true, no further cluster receives the change.
                  type: boolean
                nonBlockingClusterSelector:
                  description: >-
                    Picks clusters that receive the change with their wave, but never delay or halt the
                    rollout.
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
                onTemplateError:
                  description: >-
                    With KeepLastGood a cluster keeps its working replica when a hub template fails. With
                    Propagate, or without it, the cluster receives the error.
                  type: string
                  enum: [Propagate, KeepLastGood]
                onFailure:
                  description: >-
                    With Rollback a halt puts the clusters back on the content of the last completed revision.
                    With Halt, or without it, they keep what they got.
                  type: string
                  enum: [Halt, Rollback]
                maxRemovals:
                  description: >-
                    How many clusters may lose the policy at once without an approval, as a number from 0 or a
                    percentage such as 10%. Without it, any number.
                  x-kubernetes-int-or-string: true
                  minimum: 0
                  maxLength: 4
                  pattern: ^(100|[1-9]?[0-9])%$
            status:
              description: How far the current revision has come. The operator writes it, and resumes from it.
              type: object
              properties:
                observedGeneration:
                  description: The generation that this status describes.
                  type: integer
                  format: int64
                phase:
                  description: The state of the rollout as a whole.
                  type: string
                  enum: [Complete, Progressing, AwaitingApproval, Paused, Halted, RolledBack, Invalid]
                message:
                  description: The phase, explained.
                  type: string
                revision:
                  description: Counts the changes to what any cluster should receive.
                  type: integer
                  format: int64
                completedRevision:
                  description: The last revision that passed every wave.
                  type: integer
                  format: int64
                fingerprint:
                  description: >-
                    A keyed digest of what all clusters should receive, which shows a change made while no
                    operator ran.
                  type: string
                currentWave:
                  description: The first wave that has not succeeded.
                  type: string
                progress:
                  description: The clusters that succeeded, of those that the revision changes, such as 3/10.
                  type: string
                policies:
                  description: The names of the policies that the rollout governs.
                  type: array
                  items:
                    type: string
                observedPolicies:
                  description: The generation of each policy that this status describes.
                  type: array
                  items:
                    type: object
                    required: [name, generation]
                    properties:
                      name:
                        description: The policy's name.
                        type: string
                      generation:
                        description: Its metadata.generation.
                        type: integer
                        format: int64
                observedOverrides:
                  description: A digest of the versions of the policies' patching overrides that this status describes.
                  type: string
                waves:
                  description: The waves, in order.
                  type: array
                  items:
                    type: object
                    required: [name, phase]
                    properties:
                      name:
                        description: The wave's name.
                        type: string
                      phase:
                        description: The state of the wave.
                        type: string
                        enum: [Pending, AwaitingApproval, Progressing, Soaking, Succeeded]
                      clusters:
                        description: >-
                          All its clusters. Those that the revision does not change, or that never block, are
                          in no other count.
                        type: integer
                      waiting:
                        description: The clusters that have not received the revision.
                        type: integer
                      progressing:
                        description: The clusters that have received it, and have not yet succeeded or failed.
                        type: integer
                      succeeded:
                        description: The clusters that reported Compliant after they received it.
                        type: integer
                      failed:
                        description: The clusters that failed.
                        type: integer
                      approval:
                        description: >-
                          Only on a manual wave. Due says that a cluster has waited for the approval of this
                          revision, and Owed that any cluster which turns up will have to.
                        type: string
                        enum: [NotNeeded, Owed, Due, Given]
                      soakingSince:
                        description: When minSuccessTime began to run.
                        type: string
                        format: date-time
                      soakMark:
                        description: Changes when a cluster of the wave relapses, however briefly.
                        type: string
                failed:
                  description: How many clusters failed.
                  type: integer
                failures:
                  description: The first 20 failures.
                  type: array
                  items:
                    type: object
                    required: [cluster, policy, reason, message]
                    properties:
                      cluster:
                        description: The cluster's name.
                        type: string
                      policy:
                        description: The policy's name.
                        type: string
                      reason:
                        description: Why the cluster counts as failed.
                        type: string
                        enum: [NonCompliant, DeadlineExceeded, TemplateError, Unreachable]
                      message:
                        description: What went wrong.
                        type: string
                timedOut:
                  description: Missed deadlines or unreachable clusters have halted this revision, until a retry.
                  type: boolean
                retry:
                  description: The last value of the annotation policy-propagator.io/retry that was acted on.
                  type: string
                retriedAt:
                  description: When that retry restarted the deadlines.
                  type: string
                  format: date-time
                removals:
                  description: The latest withdrawal that exceeded maxRemovals.
                  type: object
                  required: [id, held, clusters]
                  properties:
                    id:
                      description: The value of the annotation policy-propagator.io/approve-removals that approves it.
                      type: integer
                      format: int64
                    held:
                      description: Whether it waits for an approval.
                      type: boolean
                    clusters:
                      description: How many clusters would lose the policy.
                      type: integer
                    sample:
                      description: The first 20 of those clusters.
                      type: array
                      items:
                        type: string
                    fingerprint:
                      description: A digest of the replicas that the id stands for.
                      type: string
                rollback:
                  description: Present from the start of a rollback until the next revision.
                  type: object
                  required: [cause, toRevision, startedAt, staged, halted]
                  properties:
                    cause:
                      description: A halt, an undo that someone asked for, or content that was rolled back before.
                      type: string
                      enum: [Halted, Requested, Repeated]
                    startedAt:
                      description: When it began.
                      type: string
                      format: date-time
                    staged:
                      description: It goes through the waves, which status.waves then describes.
                      type: boolean
                    halted:
                      description: It is staged, and goes no further because restored clusters have failed.
                      type: boolean
                    toRevision:
                      description: The completed revision whose content is restored.
                      type: integer
                      format: int64
                    pending:
                      description: The clusters that still have the revision, and are yet to go back.
                      type: integer
                      format: int64
                    restored:
                      description: The clusters that have their earlier content again.
                      type: integer
                      format: int64
                    compliant:
                      description: The restored clusters that have reported Compliant since.
                      type: integer
                      format: int64
                    nonCompliant:
                      description: The restored clusters that have reported a violation since.
                      type: integer
                      format: int64
                    unrestorable:
                      description: The clusters that keep the revision, because no earlier content is stored for them.
                      type: integer
                      format: int64
                    unserved:
                      description: The clusters that lack a policy and have no earlier content for it.
                      type: integer
                      format: int64
                leaving:
                  description: The policies that have left the set, and that the revision or the rollback keeps on clusters.
                  type: array
                  items:
                    type: string
                snapshot:
                  description: Where the content for a rollback is stored.
                  type: object
                  required: [id, parts, bytes, revision]
                  properties:
                    id:
                      description: A digest of the encrypted text. The names of the RolloutSnapshots have its start.
                      type: string
                    parts:
                      description: How many RolloutSnapshots hold it.
                      type: integer
                      format: int64
                    bytes:
                      description: Its size on the hub.
                      type: integer
                      format: int64
                    revision:
                      description: The completed revision whose content it has.
                      type: integer
                      format: int64
                rollbackError:
                  description: Why that content cannot be stored or read, or why a requested undo cannot be done.
                  type: string
                leftovers:
                  description: >-
                    While the phase is Halted or RolledBack, what the revision has added to clusters and going back
                    does not remove. It has names, and never a value.
                  type: object
                  required: [items]
                  properties:
                    replicas:
                      description: How many replicas' receipts the list was gathered from.
                      type: integer
                    more:
                      description: At least this many are not listed.
                      type: integer
                    items:
                      description: As many as fit in 4 kB.
                      type: array
                      items:
                        type: object
                        required: [type, object]
                        properties:
                          type:
                            description: >-
                              A Field, a list's unnamed Item or a whole Object was added and stays. NotPutBack is
                              an object that the earlier content only informs about. Of what is NotCompared,
                              nothing is known.
                            type: string
                            enum: [Field, Item, Object, NotPutBack, NotCompared]
                          object:
                            description: The kind, and the namespace and name, of the object or the template.
                            type: string
                          path:
                            description: Where it is in the object. For an Item, this is its list.
                            type: string
                shutClusters:
                  description: How many clusters have a change to come, and a maintenance window that is shut.
                  type: integer
                nextOpening:
                  description: When the first of those opens.
                  type: string
                  format: date-time
                history:
                  description: The last 10 revisions, newest first.
                  type: array
                  items:
                    type: object
                    required: [revision, outcome, changes]
                    properties:
                      revision:
                        description: The revision's number.
                        type: integer
                        format: int64
                      startedAt:
                        description: When it began. Absent for a revision that is older than the history.
                        type: string
                        format: date-time
                      endedAt:
                        description: When it came to its outcome.
                        type: string
                        format: date-time
                      outcome:
                        description: How it ended, or that it has not.
                        type: string
                        enum: [InProgress, Complete, Halted, Superseded, RolledBack]
                      changes:
                        description: The first 10 changes that began it. They name objects, and never values.
                        type: array
                        items:
                          type: object
                          required: [type]
                          properties:
                            type:
                              description: What happened. Unobserved says that more may have changed while no operator ran.
                              type: string
                              enum:
                                - RolloutCreated
                                - PolicyAdded
                                - PolicySpec
                                - PolicyMetadata
                                - SetMembers
                                - OverrideAdded
                                - OverrideEdited
                                - OverrideDeleted
                                - OverrideExpired
                                - OverrideSelection
                                - Overrides
                                - BindingOverride
                                - Source
                                - Retry
                                - ClusterNeedsApproval
                                - ClusterJoined
                                - Unobserved
                                - Unknown
                            kind:
                              description: The kind of the object that changed. For a binding's override, that is the bound policy.
                              type: string
                            namespace:
                              description: The object's namespace, for a template's source or a set that a policy depends on.
                              type: string
                            name:
                              description: The object's name, or [computed] where that could give a secret away.
                              type: string
                      moreChanges:
                        description: How many more changes there were than are listed.
                        type: integer
                      changedNothing:
                        description: A restart began it, and no cluster had anything to receive.
                        type: boolean
                      approvals:
                        description: The approvals of its waves, and of the last 10 withdrawals while it was current.
                        type: array
                        items:
                          type: object
                          required: [at]
                          properties:
                            wave:
                              description: The wave that was approved.
                              type: string
                            removals:
                              description: The id of the withdrawal that was approved.
                              type: integer
                              format: int64
                            at:
                              description: When the operator saw the approval.
                              type: string
                              format: date-time
                            user:
                              description: The name in the signature annotation. Only an admission policy makes it more than a claim.
                              type: string
                            manager:
                              description: Without a user, the field manager of the annotation, which a client chooses freely.
                              type: string
                      rollback:
                        description: Present if it was rolled back.
                        type: object
                        required: [cause, toRevision]
                        properties:
                          cause:
                            description: Whether a halt began the rollback, or an undo that someone asked for.
                            type: string
                            enum: [Halted, Requested, Repeated]
                          toRevision:
                            description: The completed revision whose content was restored.
                            type: integer
                            format: int64
                          completedAt:
                            description: When the revision had completed, if it was undone after that.
                            type: string
                            format: date-time
                          user:
                            description: The name in the signature annotation. Only an admission policy makes it more than a claim.
                            type: string
                          manager:
                            description: Without a user, the field manager of the annotation, which a client chooses freely.
                            type: string
                conditions:
                  description: The conditions Complete, Halted, RolledBack and RemovalsHeld.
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
