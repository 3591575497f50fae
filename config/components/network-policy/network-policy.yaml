# Ingress only: the addresses of the API server and of the database differ from hub to hub.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: governance-policy-propagator
  namespace: open-cluster-management
spec:
  podSelector:
    matchLabels:
      name: governance-policy-propagator
  policyTypes: [Ingress]
  ingress:
    # No selector matches the API server or the kubelet on every hub.
    - ports:
        - port: webhook-http
        - port: probes
    - ports:
        - port: http
      from:
        - namespaceSelector:
            matchLabels:
              metrics: enabled
    - ports:
        - port: compliance-api
      from:
        - namespaceSelector:
            matchLabels:
              compliance-history: enabled
    # Only with the component dashboard does a port have this name.
    - ports:
        - port: dashboard
      from:
        - namespaceSelector:
            matchLabels:
              policy-dashboard: enabled
