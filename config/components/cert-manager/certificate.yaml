apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: propagator-webhook-selfsigned-issuer
  namespace: open-cluster-management
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: propagator-webhook-serving-cert
  namespace: open-cluster-management
spec:
  secretName: propagator-webhook-server-cert
  dnsNames:
    - propagator-webhook-service.$(PROPAGATOR_NAMESPACE).svc
    - propagator-webhook-service.$(PROPAGATOR_NAMESPACE).svc.cluster.local
  issuerRef:
    kind: Issuer
    name: propagator-webhook-selfsigned-issuer
