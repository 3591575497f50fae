import { expect, it } from 'vitest';
import { policyProblem, type PolicyReading } from '../../../src/operator/admission-policies/check.js';

const bound = (policyName: string, ...validationActions: string[]): PolicyReading => ({
  kind: 'read',
  policy: {},
  binding: { spec: { policyName, validationActions } },
});

it.each<[string, PolicyReading, string]>([
  ['an old server', { kind: 'not-served' }, 'needs Kubernetes 1.30'],
  ['a narrowed role', { kind: 'forbidden' }, 'Grant it get on validatingadmissionpolicies'],
  ['no policy', { kind: 'read' }, 'lacks the admission policy p'],
  ['no binding', { kind: 'read', policy: {} }, 'lacks the binding'],
  ["another policy's binding", bound('other', 'Deny'), 'lacks the binding'],
  ['a binding that only warns', bound('p', 'Warn', 'Audit'), 'does not have the action Deny'],
])('finds a problem with %s', (_, reading, problem) => {
  expect(policyProblem('p', reading)).toContain(problem);
});

it('accepts a binding that denies, whatever else it does', () => {
  expect(policyProblem('p', bound('p', 'Audit', 'Deny'))).toBeUndefined();
});
