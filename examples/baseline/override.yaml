# Staging gets a larger quota than the policy states.
apiVersion: policy-propagator.io/v1alpha1
kind: PolicyOverride
metadata:
  name: staging-load-tests
  namespace: platform
spec:
  policyName: batch-quota
  clusterSelector: { matchLabels: { environment: staging } }
  # `explain` and the report show the reason. Add `expiresAt` to end the override on a date.
  reason: Load tests need more pods
  # To withdraw the policy from these clusters, write `exempt: true` in place of the patches.
  patches:
    - template: batch-quota
      patch:
        - { op: replace, path: /spec/object-templates/1/objectDefinition/spec/hard/pods, value: '100' }
