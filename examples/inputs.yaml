# What the policy's templates read. By default they can read only the policy's own namespace.
apiVersion: v1
kind: Namespace
metadata:
  name: policies
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: storefront-workers
  namespace: policies
data:
  dublin: '8'
  toronto: '1'
---
apiVersion: v1
kind: Secret
metadata:
  name: storefront-database
  namespace: policies
stringData:
  password: example-only-not-a-real-password
