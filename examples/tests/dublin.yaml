# What a member holds in the first case of storefront.yaml.
apiVersion: v1
kind: ConfigMap
metadata:
  name: storefront
  namespace: default
data:
  region: eu-west
  logLevel: warn
  workers: '8'
---
apiVersion: v1
kind: Secret
metadata:
  name: storefront-database
  namespace: default
stringData:
  password: example-only-not-a-real-password
