apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: propagator-webhook-validating-configuration
  annotations:
    cert-manager.io/inject-ca-from: $(PROPAGATOR_NAMESPACE)/propagator-webhook-serving-cert
