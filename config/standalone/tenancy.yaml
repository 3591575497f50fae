# The boundary between tenants: who may open a cluster set to a namespace, and who may move a cluster between sets.
#
# To pass it, the operator's own account needs `create` on `managedclustersets/join`, for every set.
# It makes no bindings, so it does not need `managedclustersets/bind`.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: policy-propagator-cluster-set-bind
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [cluster.open-cluster-management.io]
        apiVersions: ['*']
        operations: [CREATE, UPDATE]
        resources: [managedclustersetbindings]
  variables:
    - name: set
      expression: object.?spec.?clusterSet.orValue('')
    - name: unchanged
      expression: oldObject != null && oldObject.?spec.?clusterSet.orValue('') == variables.set
  validations:
    - expression: variables.unchanged || object.metadata.name == variables.set
      message: The ManagedClusterSetBinding must have the same name as the target ManagedClusterSet
    - expression: >-
        variables.unchanged || authorizer.group('cluster.open-cluster-management.io').resource('managedclustersets')
        .subresource('bind').name(variables.set).check('create').allowed()
      messageExpression: "'binding the set ' + string(variables.set) + ' takes create on managedclustersets/bind'"
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: policy-propagator-cluster-set-bind
spec:
  policyName: policy-propagator-cluster-set-bind
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: policy-propagator-cluster-set-join
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [cluster.open-cluster-management.io]
        apiVersions: ['*']
        operations: [CREATE, UPDATE]
        resources: [managedclusters]
  variables:
    - name: label
      expression: object.metadata.?labels[?'cluster.open-cluster-management.io/clusterset'].orValue('')
    - name: oldLabel
      expression: >-
        oldObject == null ? '' :
        oldObject.metadata.?labels[?'cluster.open-cluster-management.io/clusterset'].orValue('')
    # A cluster without the label is in the set `default`.
    - name: set
      expression: "variables.label == '' ? 'default' : string(variables.label)"
    - name: oldSet
      expression: "variables.oldLabel == '' ? 'default' : string(variables.oldLabel)"
    - name: unchanged
      expression: oldObject != null && variables.oldSet == variables.set
  validations:
    - expression: >-
        variables.unchanged || oldObject == null ||
        authorizer.group('cluster.open-cluster-management.io').resource('managedclustersets')
        .subresource('join').name(variables.oldSet).check('create').allowed()
      messageExpression: "'leaving the set ' + variables.oldSet + ' takes create on managedclustersets/join'"
      reason: Forbidden
    - expression: >-
        variables.unchanged || authorizer.group('cluster.open-cluster-management.io').resource('managedclustersets')
        .subresource('join').name(variables.set).check('create').allowed()
      messageExpression: "'joining the set ' + variables.set + ' takes create on managedclustersets/join'"
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: policy-propagator-cluster-set-join
spec:
  policyName: policy-propagator-cluster-set-join
  validationActions: [Deny]
