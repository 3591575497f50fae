# No caBundle here: the operator or cert-manager writes it, and applying this again leaves it alone.
# Kustomize fills in the namespace of the Service.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: propagator-webhook-validating-configuration
webhooks:
  - name: policy.open-cluster-management.io.webhook
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    sideEffects: None
    clientConfig:
      service:
        name: propagator-webhook-service
        path: /validate-policy-open-cluster-management-io-v1-policy
    rules:
      - apiGroups: [policy.open-cluster-management.io]
        apiVersions: [v1]
        resources: [policies]
        operations: [CREATE, UPDATE]
  - name: policyset.open-cluster-management.io.webhook
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    sideEffects: None
    clientConfig:
      service:
        name: propagator-webhook-service
        path: /validate-policy-open-cluster-management-io-v1beta1-policyset
    rules:
      - apiGroups: [policy.open-cluster-management.io]
        apiVersions: [v1beta1]
        resources: [policysets]
        operations: [CREATE, UPDATE]
