# Each cluster gets the namespace `batch`, which may run 20 pods.
apiVersion: policy.open-cluster-management.io/v1
kind: Policy
metadata:
  name: batch-quota
  namespace: platform
spec:
  disabled: false
  remediationAction: enforce
  policy-templates:
    - objectDefinition:
        apiVersion: policy.open-cluster-management.io/v1
        kind: ConfigurationPolicy
        metadata:
          name: batch-quota
        spec:
          severity: low
          object-templates:
            - complianceType: musthave
              objectDefinition:
                apiVersion: v1
                kind: Namespace
                metadata:
                  name: batch
            - complianceType: musthave
              objectDefinition:
                apiVersion: v1
                kind: ResourceQuota
                metadata:
                  name: pods
                  namespace: batch
                spec:
                  hard:
                    pods: '20'
