apiVersion: v1
kind: Service
metadata:
  name: propagator-webhook-service
spec:
  selector:
    webhook-origin: governance-policy-propagator
  ports:
    - port: 443
      targetPort: 9443
---
apiVersion: v1
kind: Service
metadata:
  name: governance-compliance-api
spec:
  selector:
    name: governance-policy-propagator
  ports:
    - name: compliance-api
      port: 8384
      targetPort: compliance-api
