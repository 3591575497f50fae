apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: policies.policy.open-cluster-management.io
spec:
  group: policy.open-cluster-management.io
  scope: Namespaced
  names:
    kind: Policy
    listKind: PolicyList
    plural: policies
    singular: policy
    shortNames: [plc]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Remediation action
          type: string
          jsonPath: .spec.remediationAction
        - name: Compliance state
          type: string
          jsonPath: .status.compliant
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: >-
            A bundle of checks to run on managed clusters. You write a root policy and bind it with a
            PlacementBinding; each selected cluster then gets a replica named NAMESPACE.NAME in its own
            namespace on the hub. Do not put a root policy in a cluster's namespace, where it is deleted.
          type: object
          required: [metadata, spec]
          properties:
            apiVersion:
              description: Always policy.open-cluster-management.io/v1.
              type: string
            kind:
              description: Always Policy.
              type: string
            metadata:
              type: object
            spec:
              description: What to deliver to the clusters, and how.
              type: object
              required: [disabled, policy-templates]
              properties:
                disabled:
                  description: >-
                    True deletes every replica and keeps the root. Setting it back to false recreates them.
                  type: boolean
                remediationAction:
                  description: >-
                    With inform, clusters only report violations; with enforce, they also correct them. Takes
                    precedence over each template's own action, except InformOnly. If absent, each template
                    decides. A binding can raise it to enforce for the clusters that it selects.
                  type: string
                  enum: [Inform, inform, Enforce, enforce]
                copyPolicyMetadata:
                  description: >-
                    Whether replicas inherit all the root's labels and annotations. Absent acts as true. With
                    false, they inherit only the keys that start with policy.open-cluster-management.io/.
                  type: boolean
                hubTemplateOptions:
                  description: Settings for the templates that the hub resolves before it writes a replica.
                  type: object
                  properties:
                    serviceAccountName:
                      description: >-
                        A ServiceAccount in this policy's namespace that lookups run as. It needs list and
                        watch on what they read. If absent, lookups see only this policy's namespace and the
                        target's own ManagedCluster.
                      type: string
                dependencies:
                  description: >-
                    States that other objects must reach on a cluster before any template of this policy is
                    applied there. Until they do, the cluster reports Pending.
                  type: array
                  items:
                    type: object
                    required: [apiVersion, kind, name, compliance]
                    properties:
                      apiVersion:
                        description: API version of the object to wait for.
                        type: string
                      kind:
                        description: >-
                          Kind of the object to wait for, such as Policy, PolicySet or ConfigurationPolicy. A
                          PolicySet stands for each of its members.
                        type: string
                      name:
                        description: >-
                          Name of the object to wait for. A Policy name that has a dot, with no namespace
                          given, is read as NAMESPACE.NAME.
                        type: string
                      namespace:
                        description: >-
                          Namespace of the object to wait for. For a Policy or PolicySet this is a hub
                          namespace, by default this policy's. Must be empty for a ConfigurationPolicy or
                          CertificatePolicy.
                        type: string
                      compliance:
                        description: The state that the object must report for the wait to end.
                        type: string
                        enum: [Compliant, Pending, NonCompliant]
                    # A ConfigurationPolicy or CertificatePolicy takes no namespace.
                    oneOf:
                      - properties:
                          kind:
                            enum: [CertificatePolicy, ConfigurationPolicy]
                          namespace:
                            maxLength: 0
                      - not:
                          properties:
                            kind:
                              pattern: '^(Certificate|Configuration)Policy$'
                policy-templates:
                  description: The objects to create on each cluster, in order. May be empty.
                  type: array
                  items:
                    type: object
                    required: [objectDefinition]
                    properties:
                      objectDefinition:
                        description: >-
                          The manifest to create, usually a ConfigurationPolicy. The hub resolves the hub
                          templates in it and does not validate it.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      extraDependencies:
                        description: States that this template alone waits for, on top of spec.dependencies.
                        type: array
                        items:
                          type: object
                          required: [apiVersion, kind, name, compliance]
                          properties:
                            apiVersion:
                              description: API version of the object to wait for.
                              type: string
                            kind:
                              description: >-
                                Kind of the object to wait for, such as Policy, PolicySet or
                                ConfigurationPolicy. A PolicySet stands for each of its members.
                              type: string
                            name:
                              description: >-
                                Name of the object to wait for. A Policy name that has a dot, with no
                                namespace given, is read as NAMESPACE.NAME.
                              type: string
                            namespace:
                              description: >-
                                Namespace of the object to wait for. For a Policy or PolicySet this is a hub
                                namespace, by default this policy's. Must be empty for a ConfigurationPolicy
                                or CertificatePolicy.
                              type: string
                            compliance:
                              description: The state that the object must report for the wait to end.
                              type: string
                              enum: [Compliant, Pending, NonCompliant]
                          # A ConfigurationPolicy or CertificatePolicy takes no namespace.
                          oneOf:
                            - properties:
                                kind:
                                  enum: [CertificatePolicy, ConfigurationPolicy]
                                namespace:
                                  maxLength: 0
                            - not:
                                properties:
                                  kind:
                                    pattern: '^(Certificate|Configuration)Policy$'
                      ignorePending:
                        description: >-
                          True makes this template report Compliant instead of Pending while it waits for a
                          dependency. It is withheld either way.
                        type: boolean
            status:
              description: >-
                Compliance. The hub writes a root's status, and the managed cluster writes a replica's.
              type: object
              properties:
                compliant:
                  description: >-
                    On a replica, the cluster's verdict. On a root, NonCompliant if any cluster is, else
                    Pending if any is, else Compliant once all have reported. Absent on a root with no
                    clusters.
                  type: string
                  enum: [Compliant, Pending, NonCompliant]
                placement:
                  description: >-
                    On a root, the routes by which it is bound, one entry for each binding that names it and
                    one for each binding and set that includes it.
                  type: array
                  items:
                    type: object
                    properties:
                      placementBinding:
                        description: Name of the PlacementBinding.
                        type: string
                      placement:
                        description: >-
                          Name of the binding's Placement. Absent while that Placement does not exist.
                        type: string
                      placementRule:
                        description: >-
                          Name of the binding's PlacementRule. Absent while that PlacementRule does not exist.
                        type: string
                      policySet:
                        description: >-
                          Name of the PolicySet that the route goes through. Absent if the binding names the
                          policy itself.
                        type: string
                      exclusions:
                        description: The clusters that the set withholds this policy from, selected or not.
                        type: array
                        items:
                          type: object
                          properties:
                            clusterName:
                              description: Name of the excluded cluster.
                              type: string
                      decisions:
                        description: >-
                          Never written; accepted for compatibility. The clusters are in status.status.
                        type: array
                        items:
                          type: object
                          properties:
                            clusterName:
                              description: Name of a selected cluster.
                              type: string
                            clusterNamespace:
                              description: That cluster's namespace on the hub.
                              type: string
                status:
                  description: On a root, one row for each cluster that should have a replica, sorted by name.
                  type: array
                  items:
                    type: object
                    properties:
                      clustername:
                        description: Name of the cluster.
                        type: string
                      clusternamespace:
                        description: The hub namespace that holds the replica. Equal to clustername.
                        type: string
                      compliant:
                        description: The replica's verdict. Absent until the cluster reports.
                        type: string
                        enum: [Compliant, Pending, NonCompliant]
                      remainingBindings:
                        description: >-
                          For a cluster that a set excludes, the bindings that place the policy there all the
                          same.
                        type: array
                        items:
                          type: object
                          properties:
                            placementBinding:
                              description: Name of the PlacementBinding.
                              type: string
                details:
                  description: On a replica, the result of each template, in template order.
                  type: array
                  items:
                    type: object
                    properties:
                      templateMeta:
                        description: Identifies the template, by its name.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      compliant:
                        description: The template's verdict. Absent until it first reports.
                        type: string
                        enum: [Compliant, Pending, NonCompliant]
                      history:
                        description: The template's latest reports, newest first.
                        type: array
                        items:
                          type: object
                          properties:
                            lastTimestamp:
                              description: When the report was made.
                              type: string
                              format: date-time
                            message:
                              description: What was found. By convention it starts with the verdict.
                              type: string
                            eventName:
                              description: >-
                                Identifies the report, as the replica's name, a dot and the Unix time in
                                hexadecimal nanoseconds.
                              type: string
