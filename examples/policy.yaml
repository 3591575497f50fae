# Templates are resolved on the hub, once for each cluster, and again whenever what they read changes.
apiVersion: policy.open-cluster-management.io/v1
kind: Policy
metadata:
  name: storefront
  namespace: policies
spec:
  disabled: false
  # `inform` only reports. `enforce` also makes the change on each cluster.
  remediationAction: inform
  policy-templates:
    - objectDefinition:
        apiVersion: policy.open-cluster-management.io/v1
        kind: ConfigurationPolicy
        metadata:
          name: storefront
        spec:
          severity: medium
          object-templates:
            - complianceType: musthave
              objectDefinition:
                apiVersion: v1
                kind: ConfigMap
                metadata:
                  name: storefront
                  namespace: default
                data:
                  region: '<<hub ManagedClusterLabels.region hub>>'
                  logLevel: '<<hub #if (eq ManagedClusterLabels.environment "prod") hub>>warn<<hub else hub>>debug<<hub /if hub>>'
                  workers: '<<hub fromConfigMap "" "storefront-workers" ManagedClusterName hub>>'
            - complianceType: musthave
              objectDefinition:
                apiVersion: v1
                kind: Secret
                metadata:
                  name: storefront-database
                  namespace: default
                data:
                  # A replica holds this encrypted with its own cluster's key.
                  password: '<<hub fromSecret "" "storefront-database" "password" hub>>'
