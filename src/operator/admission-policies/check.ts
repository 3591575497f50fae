import { isJsonArray, stringAt, valueAt, type JsonObject } from '../../api/json.js';
import { clusterScoped } from '../../api/resources.js';

const API_VERSION = 'admissionregistration.k8s.io/v1';
export const ADMISSION_POLICIES = clusterScoped(
  API_VERSION,
  'ValidatingAdmissionPolicy',
  'validatingadmissionpolicies',
);
export const ADMISSION_BINDINGS = clusterScoped(
  API_VERSION,
  'ValidatingAdmissionPolicyBinding',
  'validatingadmissionpolicybindings',
);

/** The admission policies of `config/standalone`, and what can happen without each. A binding has its policy's name. */
export const STANDALONE_POLICIES: ReadonlyMap<string, string> = new Map([
  [
    'policy-propagator-cluster-set-bind',
    'There is no tenant boundary: whoever may create a ManagedClusterSetBinding can place policies on every cluster',
  ],
  [
    'policy-propagator-cluster-set-join',
    'There is no tenant boundary: whoever may edit a ManagedCluster can move it into any set',
  ],
  [
    'policy-propagator-removal-guard',
    'The CRDs can be deleted while clusters are joined, and the members would then prune',
  ],
]);

/** What the hub has under one policy's name. */
export type PolicyReading =
  | { readonly kind: 'not-served' }
  | { readonly kind: 'forbidden' }
  | { readonly kind: 'read'; readonly policy?: JsonObject; readonly binding?: JsonObject };

const APPLY = 'Apply config/standalone.';

/** Why the policy cannot be relied on, and what to do. It is `undefined` if the policy is bound to deny. */
export function policyProblem(name: string, reading: PolicyReading): string | undefined {
  const subject = `the admission policy ${name}`;
  if (reading.kind === 'not-served')
    return `The hub cannot enforce ${subject}, which needs Kubernetes 1.30 or later. Upgrade it, and apply config/standalone again.`;
  if (reading.kind === 'forbidden')
    return `The operator may not read ${subject}, and takes it for absent. Grant it get on ${ADMISSION_POLICIES.plural} and ${ADMISSION_BINDINGS.plural}.`;
  const { policy, binding } = reading;
  if (!policy) return `The hub lacks ${subject}. ${APPLY}`;
  if (stringAt(binding, 'spec', 'policyName') !== name)
    return `The hub lacks the binding of ${subject}. ${APPLY}`;
  const actions = valueAt(binding, 'spec', 'validationActions');
  if (isJsonArray(actions) && actions.includes('Deny')) return undefined;
  return `The binding of ${subject} does not have the action Deny. ${APPLY}`;
}
