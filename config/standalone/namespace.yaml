apiVersion: v1
kind: Namespace
metadata:
  name: open-cluster-management
