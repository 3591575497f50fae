apiVersion: v1
kind: Service
metadata:
  # Prometheus takes the job label from this name, and the alerts and the dashboard select on it.
  name: governance-policy-propagator-metrics
  namespace: open-cluster-management
  labels:
    name: governance-policy-propagator-metrics
spec:
  selector:
    name: governance-policy-propagator
  ports:
    - name: http
      port: 8383
      targetPort: http
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: governance-policy-propagator
  namespace: open-cluster-management
spec:
  selector:
    matchLabels:
      name: governance-policy-propagator-metrics
  endpoints:
    - port: http
      interval: 30s
      # Keeps the label "namespace" of a failure the policy's, and not the pod's.
      honorLabels: true
