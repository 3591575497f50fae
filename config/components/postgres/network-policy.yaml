# This database has no TLS, so only the operator may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: governance-policy-database
  namespace: open-cluster-management
spec:
  podSelector:
    matchLabels:
      name: governance-policy-database
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: postgres
      from:
        - podSelector:
            matchLabels:
              name: governance-policy-propagator
