# "rollout history" says who approved or undid a revision. It takes the name from the annotation by.<key>, whose
# value is <the value of key>:<user>. This lets nobody sign as someone else. It needs nothing else in this folder.
#
# Only a signature for the present revision or withdrawal is checked. No other can ever count, since the operator
# numbers each new one above all that the annotations name. So Git or a backup may put old signatures back.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: policy-propagator-rollout-signatures
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [policy-propagator.io]
        apiVersions: ['*']
        operations: [UPDATE]
        resources: [policyrollouts]
  variables:
    - name: now
      expression: object.metadata.?annotations.orValue({})
    - name: old
      expression: oldObject.metadata.?annotations.orValue({})
    - name: revision
      expression: string(oldObject.?status.?revision.orValue(0))
    - name: withdrawal
      expression: string(oldObject.?status.?removals.?id.orValue(0))
    # The annotations that approve or undo something now, and have a signature for that.
    - name: signed
      expression: >-
        variables.now.filter(key,
          (key == 'policy-propagator.io/approve-removals'
            ? variables.now[key] == variables.withdrawal
            : variables.now[key] == variables.revision &&
              (key.startsWith('approve.policy-propagator.io/') ||
                key in ['policy-propagator.io/undo', 'policy-propagator.io/undo-now'])) &&
          variables.now[?('by.' + key)].orValue('').startsWith(variables.now[key] + ':'))
  validations:
    # A signature that was put there beforehand is checked when the annotation comes to match it.
    - expression: >-
        variables.signed.all(key,
          variables.now['by.' + key] == variables.now[key] + ':' + request.userInfo.username ||
          (variables.old[?key].orValue('') == variables.now[key] &&
            variables.old[?('by.' + key)].orValue('') == variables.now['by.' + key]))
      messageExpression: "'an approval or an undo can be signed only with your own name, ' + request.userInfo.username"
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: policy-propagator-rollout-signatures
spec:
  policyName: policy-propagator-rollout-signatures
  validationActions: [Deny]
