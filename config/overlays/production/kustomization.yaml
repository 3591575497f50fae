# Every component but dashboard and shards. The hub needs cert-manager and the Prometheus operator.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../default
components:
  - ../../components/postgres
  - ../../components/high-availability
  - ../../components/prometheus
  - ../../components/cert-manager
  - ../../components/network-policy
