apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: governance-policy-propagator
  namespace: open-cluster-management
spec:
  groups:
    - name: policy-propagator
      rules:
        - alert: PolicyPropagatorNoLeader
          expr: |
            absent(leader_election_master_status{job="governance-policy-propagator-metrics"} == 1)
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: 'No operator leads, so policies and their compliance are not being updated.'
        - alert: PolicyPropagatorShardWithoutLeader
          expr: |
            count(count by (name) (leader_election_master_status{job="governance-policy-propagator-metrics"} == 1))
            < max(policy_propagator_shards{job="governance-policy-propagator-metrics"})
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: 'Some shard has no leader, so its policies and their compliance are not being updated.'
        # Where honorLabels is overridden, the policy's namespace arrives as exported_namespace. The copy in
        # policy_namespace keeps alerts apart where Prometheus also overwrites each alert's namespace.
        - alert: PolicyPropagatorPropagationFailing
          expr: |
            sum by (namespace, policy_namespace, name) (
              label_replace(
                label_replace(
                  rate(policy_propagation_failure_total{job="governance-policy-propagator-metrics"}[5m]),
                  "namespace", "$1", "exported_namespace", "(.+)"
                ),
                "policy_namespace", "$1", "namespace", "(.+)"
              )
            ) > 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: 'Policy {{ $labels.policy_namespace }}/{{ $labels.name }} cannot be written. See its Events.'
        - alert: PolicyPropagatorSlow
          expr: |
            histogram_quantile(0.99, sum by (le) (rate(policy_propagator_propagation_latency_seconds_bucket{job="governance-policy-propagator-metrics"}[10m]))) > 30
          for: 30m
          labels:
            severity: warning
          annotations:
            summary: 'Changes take more than 30 seconds to reach their replicas.'
        - alert: PolicyPropagatorWorkerStuck
          expr: |
            max by (name) (workqueue_longest_running_processor_seconds{job="governance-policy-propagator-metrics"}) > 300
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: 'One item of the queue {{ $labels.name }} has been in hand for more than five minutes.'
        - alert: PolicyPropagatorWatchesFailing
          expr: |
            sum by (pod) (rate(policy_propagator_watch_failures_total{job="governance-policy-propagator-metrics"}[5m])) > 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: '{{ $labels.pod }} cannot follow the API server, and may act on old data.'
        - alert: PolicyPropagatorKeyRotationOverdue
          expr: |
            max by (cluster) (policy_propagator_encryption_key_age_seconds{job="governance-policy-propagator-metrics"})
            > scalar(max(policy_propagator_encryption_key_rotation_period_seconds{job="governance-policy-propagator-metrics"})) + 86400
          for: 1h
          labels:
            severity: warning
          annotations:
            summary: 'The key of {{ $labels.cluster }} is more than a day past its rotation.'
        - alert: PolicyPropagatorHistoryDatabaseDown
          expr: |
            policy_propagator_history_database_configured{job="governance-policy-propagator-metrics"} == 1
            and policy_propagator_history_database_up{job="governance-policy-propagator-metrics"} == 0
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: '{{ $labels.pod }} cannot reach the history database. Propagation goes on.'
        - alert: PolicyPropagatorHistoryDatabaseReadOnly
          expr: |
            policy_propagator_history_database_up{job="governance-policy-propagator-metrics"} == 1
            and policy_propagator_history_database_writable{job="governance-policy-propagator-metrics"} == 0
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: '{{ $labels.pod }} cannot write to the history database, so no events are stored.'
        - alert: PolicyPropagatorHistoryEventsLost
          expr: |
            sum by (reason) (increase(policy_propagator_history_lost_events_total{job="governance-policy-propagator-metrics"}[1h])) > 0
          labels:
            severity: warning
          annotations:
            summary: 'Compliance events were lost ({{ $labels.reason }}). The log names the replicas.'
        - alert: PolicyPropagatorAdmissionPolicyMissing
          expr: |
            max by (name) (policy_propagator_admission_policy_enforced{job="governance-policy-propagator-metrics"}) == 0
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: 'This standalone hub does not enforce the admission policy {{ $labels.name }}. The log says why.'
        - alert: PolicyPropagatorEvaluationsFailing
          expr: |
            sum by (cluster) (rate(policy_propagator_evaluations_total{job="governance-policy-propagator-metrics",result="error"}[5m])) > 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: 'Templates on {{ $labels.cluster }} cannot be evaluated. The log has the errors.'
    # These are about the fleet, and not the operator. None keeps the pod's labels, so a new leader raises no new alert.
    - name: policy-propagator-fleet
      rules:
        - alert: PolicyPropagatorRolloutHalted
          expr: |
            max by (namespace, policy_namespace, name) (
              label_replace(
                label_replace(
                  policy_propagator_rollout_phase{job="governance-policy-propagator-metrics",phase="Halted"},
                  "namespace", "$1", "exported_namespace", "(.+)"
                ),
                "policy_namespace", "$1", "namespace", "(.+)"
              )
            ) == 1
          for: 2m
          labels:
            severity: warning
          annotations:
            summary: 'Rollout {{ $labels.policy_namespace }}/{{ $labels.name }} has halted. Its status names the clusters that failed.'
        - alert: PolicyPropagatorRolloutRolledBack
          expr: |
            max by (namespace, policy_namespace, name) (
              label_replace(
                label_replace(
                  policy_propagator_rollout_phase{job="governance-policy-propagator-metrics",phase="RolledBack"},
                  "namespace", "$1", "exported_namespace", "(.+)"
                ),
                "policy_namespace", "$1", "namespace", "(.+)"
              )
            ) == 1
          for: 2m
          labels:
            severity: warning
          annotations:
            summary: 'Rollout {{ $labels.policy_namespace }}/{{ $labels.name }} is rolled back, so clusters do not have what its policies say.'
        - alert: PolicyPropagatorApprovalWaiting
          expr: |
            max by (namespace, policy_namespace, name) (
              label_replace(
                label_replace(
                  policy_propagator_rollout_phase{job="governance-policy-propagator-metrics",phase="AwaitingApproval"},
                  "namespace", "$1", "exported_namespace", "(.+)"
                ),
                "policy_namespace", "$1", "namespace", "(.+)"
              )
            ) == 1
          for: 15m
          labels:
            severity: info
          annotations:
            summary: 'A wave of rollout {{ $labels.policy_namespace }}/{{ $labels.name }} awaits approval.'
        - alert: PolicyPropagatorRemovalWaiting
          expr: |
            max by (namespace, policy_namespace, name) (
              label_replace(
                label_replace(
                  policy_propagator_rollout_held_removals{job="governance-policy-propagator-metrics"},
                  "namespace", "$1", "exported_namespace", "(.+)"
                ),
                "policy_namespace", "$1", "namespace", "(.+)"
              )
            ) > 0
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: 'Rollout {{ $labels.policy_namespace }}/{{ $labels.name }} holds a removal from {{ $value }} of its clusters until it is approved.'
        # There is one alert for each policy, however many clusters violate it.
        - alert: PolicyPropagatorLastingViolation
          expr: |
            max by (namespace, policy_namespace, name) (
              label_replace(
                label_replace(
                  policy_governance_info{job="governance-policy-propagator-metrics",type="root"},
                  "name", "$1", "policy", "(.+)"
                ),
                "namespace", "$1", "policy_namespace", "(.+)"
              )
            ) == 1
          for: 1h
          labels:
            severity: warning
          annotations:
            summary: 'Policy {{ $labels.policy_namespace }}/{{ $labels.name }} has been violated for an hour. Its status names the clusters.'
        - alert: PolicyPropagatorExemptionExpiring
          expr: |
            max by (namespace, policy_namespace, name, policy) (
              label_replace(
                label_replace(
                  policy_propagator_exemption_expiry_timestamp_seconds{job="governance-policy-propagator-metrics"},
                  "namespace", "$1", "exported_namespace", "(.+)"
                ),
                "policy_namespace", "$1", "namespace", "(.+)"
              )
            ) - time() > 0 < 3 * 86400
          for: 5m
          labels:
            severity: info
          annotations:
            summary: 'Exemption {{ $labels.policy_namespace }}/{{ $labels.name }} from policy {{ $labels.policy }} expires within three days.'
        - alert: PolicyPropagatorMemberNotReady
          expr: |
            max by (cluster) (policy_propagator_member_ready{job="governance-policy-propagator-metrics"}) == 0
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: 'Member {{ $labels.cluster }} is not ready. Its SyncTarget says why.'
        - alert: PolicyPropagatorMaintenanceWindowInvalid
          expr: |
            max by (name) (policy_propagator_maintenance_window_state{job="governance-policy-propagator-metrics",state="Invalid"}) == 1
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: 'Maintenance window {{ $labels.name }} is invalid, and holds its clusters. Its status says why.'
