# Deleting a CRD withdraws policies, or releases what rollouts, windows and overrides hold back, and the members would prune.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: policy-propagator-removal-guard
spec:
  failurePolicy: Fail
  paramKind:
    apiVersion: policy-propagator.io/v1alpha1
    kind: SyncTarget
  matchConstraints:
    resourceRules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: [v1]
        resources: [customresourcedefinitions]
        operations: [DELETE]
        resourceNames:
          - addonplacementscores.cluster.open-cluster-management.io
          - maintenancewindows.policy-propagator.io
          - managedclusters.cluster.open-cluster-management.io
          - managedclustersetbindings.cluster.open-cluster-management.io
          - managedclustersets.cluster.open-cluster-management.io
          - placementbindings.policy.open-cluster-management.io
          - placementdecisions.cluster.open-cluster-management.io
          - placementrules.apps.open-cluster-management.io
          - placements.cluster.open-cluster-management.io
          - policies.policy.open-cluster-management.io
          - policyautomations.policy.open-cluster-management.io
          - policyoverrides.policy-propagator.io
          - policyplans.policy-propagator.io
          - policyrollouts.policy-propagator.io
          - policysets.policy.open-cluster-management.io
          - rolloutsnapshots.policy-propagator.io
          - synctargets.policy-propagator.io
  validations:
    - expression: 'false'
      message: Clusters are still joined. Remove each with "policy-propagator cluster remove" first.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: policy-propagator-removal-guard
spec:
  policyName: policy-propagator-removal-guard
  validationActions: [Deny]
  # The policy is evaluated once for each SyncTarget, and so not at all when there is none.
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
