apiVersion: apps/v1
kind: Deployment
metadata:
  name: governance-policy-propagator
  namespace: open-cluster-management
spec:
  replicas: 2
  template:
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              name: governance-policy-propagator
