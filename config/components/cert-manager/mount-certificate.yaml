apiVersion: apps/v1
kind: Deployment
metadata:
  name: governance-policy-propagator
  namespace: open-cluster-management
spec:
  template:
    spec:
      containers:
        - name: governance-policy-propagator
          volumeMounts:
            - name: cert
              mountPath: /tmp/k8s-webhook-server/serving-certs
              readOnly: true
      volumes:
        - name: cert
          secret:
            secretName: propagator-webhook-server-cert
