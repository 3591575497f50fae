apiVersion: v1
kind: Service
metadata:
  name: governance-policy-dashboard
  namespace: open-cluster-management
spec:
  selector:
    name: governance-policy-propagator
  # Without a shared session key, only the pod that sealed a cookie can open it.
  sessionAffinity: ClientIP
  ports:
    - name: dashboard
      port: 8385
      targetPort: dashboard
