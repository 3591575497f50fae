apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - service-monitor.yaml
  - alerts.yaml
configMapGenerator:
  - name: governance-policy-propagator-dashboard
    namespace: open-cluster-management
    files:
      - policy-propagator.json=dashboard.json
    options:
      disableNameSuffixHash: true
      labels:
        grafana_dashboard: '1'
