# Run it with `policy-propagator test examples`. No cluster stores a PolicyTest, so the kustomization leaves it out.
apiVersion: policy-propagator.io/v1alpha1
kind: PolicyTest
metadata:
  name: storefront
spec:
  files: [../inputs.yaml, ../policy.yaml, ../placement.yaml]
  cases:
    - name: settings are in place
      cluster: { name: dublin, labels: { app: storefront, region: eu-west, environment: prod } }
      objects: [dublin.yaml]
      expect:
        - { policy: storefront, compliance: Compliant }

    - name: a new cluster gets its own settings
      cluster: { name: toronto, labels: { app: storefront, region: ca-central, environment: staging } }
      expect:
        - policy: storefront
          compliance: NonCompliant
          message: configmaps [storefront] not found in namespace default
          afterEnforcing:
            compliance: Compliant
            present:
              - apiVersion: v1
                kind: ConfigMap
                metadata: { name: storefront, namespace: default }
                data: { region: ca-central, logLevel: debug, workers: '1' }
              - apiVersion: v1
                kind: Secret
                metadata: { name: storefront-database, namespace: default }
                stringData: { password: example-only-not-a-real-password }

    - name: other clusters are left alone
      cluster: { name: oslo, labels: { app: billing } }
      expect:
        - { policy: storefront, placed: false }
