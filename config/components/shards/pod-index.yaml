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
          env:
            - name: SHARD
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['apps.kubernetes.io/pod-index']
