apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: policyoverrides.policy-propagator.io
spec:
  group: policy-propagator.io
  scope: Namespaced
  names:
    kind: PolicyOverride
    listKind: PolicyOverrideList
    plural: policyoverrides
    singular: policyoverride
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Policy
          type: string
          jsonPath: .spec.policyName
        - name: State
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Matched
          type: integer
          jsonPath: .status.matched
        - name: Failed
          type: integer
          jsonPath: .status.failed
        - name: Expires
          type: string
          jsonPath: .spec.expiresAt
        - name: Priority
          type: integer
          priority: 1
          jsonPath: .spec.priority
        - name: Reason
          type: string
          priority: 1
          jsonPath: .spec.reason
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: Patches a policy's definitions for some clusters, or exempts those clusters from it.
          type: object
          required: [spec]
          properties:
            apiVersion:
              description: The version of this object's schema.
              type: string
            kind:
              description: The kind of this object.
              type: string
            metadata:
              type: object
            spec:
              description: What is overridden, where and why.
              type: object
              required: [policyName, clusterSelector, reason]
              x-kubernetes-validations:
                - rule: (has(self.exempt) && self.exempt) != has(self.patches)
                  message: set exactly one of exempt and patches
              properties:
                policyName:
                  description: A root Policy in this namespace.
                  type: string
                  minLength: 1
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                clusterSelector:
                  description: Picks ManagedClusters by label, among those that get the policy. An empty one picks all.
                  type: object
                  properties:
                    matchLabels:
                      description: Labels that a cluster must have.
                      type: object
                      maxProperties: 32
                      x-kubernetes-validations:
                        - rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                          message: each key must be a valid label key
                      additionalProperties:
                        type: string
                        maxLength: 63
                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                    matchExpressions:
                      description: Requirements that a cluster's labels must all meet.
                      type: array
                      maxItems: 32
                      items:
                        type: object
                        required: [key, operator]
                        x-kubernetes-validations:
                          - rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                            message: In and NotIn need values, and the other operators take none
                        properties:
                          key:
                            description: The label's key.
                            type: string
                            pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                          operator:
                            description: How the label relates to the values.
                            type: string
                            enum: [In, NotIn, Exists, DoesNotExist]
                          values:
                            description: The values, for In and NotIn.
                            type: array
                            items:
                              type: string
                              maxLength: 63
                              pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                reason:
                  description: Why these clusters differ.
                  type: string
                  maxLength: 1024
                  pattern: \S
                expiresAt:
                  description: When the override stops having any effect, in RFC 3339.
                  type: string
                  format: date-time
                  pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$
                priority:
                  description: Overrides apply by rising priority, then by name, so the highest wins. The default is 0.
                  type: integer
                  format: int32
                exempt:
                  description: Withdraws the policy from the clusters. It wins over any patch.
                  type: boolean
                patches:
                  description: Changes to the definitions, made after hub templates are rendered.
                  type: array
                  minItems: 1
                  maxItems: 32
                  items:
                    type: object
                    required: [template, patch]
                    properties:
                      template:
                        description: The metadata.name of an objectDefinition, as the policy spells it.
                        type: string
                        minLength: 1
                        maxLength: 512
                      patch:
                        description: A JSON Patch (RFC 6902) on that objectDefinition.
                        type: array
                        minItems: 1
                        maxItems: 64
                        items:
                          type: object
                          required: [op, path]
                          x-kubernetes-validations:
                            - rule: (self.op in ['move', 'copy']) == has(self.from)
                              message: move and copy need from, and the other operations take none
                          properties:
                            op:
                              description: The operation.
                              type: string
                              enum: [add, remove, replace, move, copy, test]
                            path:
                              description: A JSON Pointer into the objectDefinition.
                              type: string
                              maxLength: 512
                              pattern: ^(/([^/~]|~[01])*)+$
                            from:
                              description: The JSON Pointer that move and copy read.
                              type: string
                              maxLength: 512
                              pattern: ^(/([^/~]|~[01])*)+$
                            value:
                              description: The value for add, replace and test.
                              nullable: true
                              x-kubernetes-preserve-unknown-fields: true
            status:
              description: What became of the override.
              type: object
              properties:
                observedGeneration:
                  description: The generation that this status is about.
                  type: integer
                  format: int64
                matched:
                  description: How many of the policy's clusters it bears on.
                  type: integer
                failed:
                  description: On how many of those it does not apply.
                  type: integer
                failures:
                  description: The first ten of those, by name.
                  type: array
                  items:
                    type: object
                    properties:
                      cluster:
                        description: The cluster's name.
                        type: string
                      message:
                        description: Why the override does not apply there.
                        type: string
                conditions:
                  description: Ready is True while the override is in force and applies on all its clusters.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type:
                        description: What the condition is about.
                        type: string
                      status:
                        description: Whether it holds.
                        type: string
                        enum: ['True', 'False', Unknown]
                      reason:
                        description: The cause, in one word.
                        type: string
                      message:
                        description: The cause, for people.
                        type: string
                      observedGeneration:
                        description: The generation that it was worked out for.
                        type: integer
                        format: int64
                      lastTransitionTime:
                        description: When its status last changed.
                        type: string
                        format: date-time
