apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: policyplans.policy-propagator.io
spec:
  group: policy-propagator.io
  scope: Namespaced
  names:
    kind: PolicyPlan
    listKind: PolicyPlanList
    plural: policyplans
    singular: policyplan
  versions:
    # It has no status subresource, so that publishing a plan takes one write.
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: >-
            What enforcing one policy would change on one cluster. The cluster's syncer keeps it, under the
            replica's namespace and name, for as long as the replica has a violation.
          type: object
          properties:
            apiVersion:
              description: The API group and version of this object.
              type: string
            kind:
              description: Always PolicyPlan.
              type: string
            metadata:
              type: object
            status:
              description: The plan.
              type: object
              properties:
                replicaUid:
                  description: The uid of the replica that was evaluated.
                  type: string
                observedGeneration:
                  description: The generation of that replica. A plan for another generation is out of date.
                  type: integer
                  format: int64
                templates:
                  description: The templates that have a violation.
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        description: The template's name.
                        type: string
                      generation:
                        description: Counts the template's edits on this cluster.
                        type: integer
                        format: int64
                      omitted:
                        description: How many more violations there are, for which the plan had no room.
                        type: integer
                      changes:
                        description: One for each violation, in the order of the template's entries.
                        type: array
                        items:
                          type: object
                          properties:
                            action:
                              description: >-
                                What enforcing would do. With none, the violation would stay. With unknown, an
                                entry could not be evaluated.
                              type: string
                              enum: [create, update, recreate, delete, none, unknown]
                            object:
                              description: The object on the member.
                              type: object
                              properties:
                                apiVersion:
                                  description: Its API version.
                                  type: string
                                kind:
                                  description: Its kind.
                                  type: string
                                namespace:
                                  description: Absent for a cluster-scoped object.
                                  type: string
                                name:
                                  description: Absent for an entry that names no object.
                                  type: string
                            fields:
                              description: Up to ten places where the object would change, such as spec.replicas.
                              type: array
                              items:
                                type: string
                            diff:
                              description: A unified diff, redacted as the entry's recordDiff says.
                              type: string
                            note:
                              description: Why the violation would stay, or why there is no diff.
                              type: string
