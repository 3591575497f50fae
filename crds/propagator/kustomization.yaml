# The kinds in policy-propagator.io. SyncTarget is needed only with --standalone; the others are optional.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - maintenancewindows.yaml
  - policyoverrides.yaml
  - policyplans.yaml
  - policyrollouts.yaml
  - rolloutsnapshots.yaml
  - synctargets.yaml
