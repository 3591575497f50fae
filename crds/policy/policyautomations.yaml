apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: policyautomations.policy.open-cluster-management.io
spec:
  group: policy.open-cluster-management.io
  scope: Namespaced
  names:
    kind: PolicyAutomation
    listKind: PolicyAutomationList
    plural: policyautomations
    singular: policyautomation
    shortNames: [plca]
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          description: Creates an AnsibleJob when clusters violate a policy, or on request.
          type: object
          required: [spec]
          properties:
            apiVersion:
              description: Always policy.open-cluster-management.io/v1beta1.
              type: string
            kind:
              description: Always PolicyAutomation.
              type: string
            metadata:
              type: object
            spec:
              description: Which policy to follow, when to run, and what to run.
              type: object
              required: [policyRef, mode, automationDef]
              properties:
                policyRef:
                  description: Name of the root policy to follow, in this namespace.
                  type: string
                  minLength: 1
                mode:
                  description: >-
                    With once, one job runs at the first violation and the mode becomes disabled. With
                    everyEvent, a job runs each time clusters turn noncompliant. In any mode, setting the
                    annotation policy.open-cluster-management.io/rerun to "true" runs one job.
                  type: string
                  enum: [once, everyEvent, disabled]
                eventHook:
                  description: The state that starts a job. There is only one choice.
                  type: string
                  enum: [noncompliant]
                  default: noncompliant
                delayAfterRunSeconds:
                  description: >-
                    In everyEvent mode, the least time between two jobs for one cluster. Absent acts as 0.
                  type: integer
                  minimum: 0
                rescanAfter:
                  description: Has no effect; accepted for compatibility.
                  type: string
                automationDef:
                  description: The job to create.
                  type: object
                  required: [name, secret]
                  properties:
                    name:
                      description: Name of the Ansible job template to launch.
                      type: string
                      minLength: 1
                    secret:
                      description: >-
                        Name of the Secret in this namespace that holds the credentials for Ansible.
                      type: string
                      minLength: 1
                    type:
                      description: Has no effect. The job is always an AnsibleJob.
                      type: string
                    extra_vars:
                      description: >-
                        Variables for the job. The keys policy_name, policy_namespace, hub_cluster,
                        target_clusters, policy_sets and policy_violations are always supplied, and replace
                        yours.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    jobTtl:
                      description: Seconds to keep a finished job. Absent acts as 86400, one day.
                      type: integer
                      minimum: 0
                    policyViolationsLimit:
                      description: >-
                        The most clusters to describe in the policy_violations variable. Absent acts as 1000,
                        and 0 means no limit.
                      type: integer
                      minimum: 0
            status:
              description: What everyEvent mode remembers between runs.
              type: object
              properties:
                clustersWithEvent:
                  description: >-
                    By cluster name, the clusters that have had a job and are still in violation or within the
                    delay.
                  type: object
                  additionalProperties:
                    type: object
                    required: [automationStartTime, eventTime]
                    properties:
                      automationStartTime:
                        description: When the last job for this cluster was created, in RFC 3339 form.
                        type: string
                      eventTime:
                        description: >-
                          Equal to automationStartTime at first. A later time records that the cluster
                          recovered during the delay.
                        type: string
