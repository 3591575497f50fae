# Each change to the set goes to staging first, and to production once you approve it.
apiVersion: policy-propagator.io/v1alpha1
kind: PolicyRollout
metadata:
  name: baseline
  namespace: platform
spec:
  targetRef: { kind: PolicySet, name: baseline }
  # If a cluster fails, or does not comply in time, the clusters get their earlier content back.
  onFailure: Rollback
  progressDeadline: 15m
  waves:
    - name: staging
      clusterSelector: { matchLabels: { environment: staging } }
      # The wave must stay compliant for this long.
      minSuccessTime: 1m
    - name: prod
      clusterSelector: { matchLabels: { environment: prod } }
      # Give it with `policy-propagator rollout approve baseline -n platform`.
      approval: Manual
      maxConcurrency: 25%
