import { expect, test } from 'vitest';
import { parsePlan } from '../../../src/api/policy-plan.js';
import { policyFactsOf } from '../../../src/inspect/explain/gather.js';
import { planFindingsOf } from '../../../src/inspect/plan/findings.js';
import { definition, policy, templates } from '../../support/objects.js';

const CONSTRAINT = { apiVersion: 'constraints.gatekeeper.sh/v1beta1', kind: 'K8sRequiredLabels' };
const change = { action: 'delete', object: { apiVersion: 'v1', kind: 'Pod', namespace: 'a', name: 'b' } };
const planWith = (more = {}, template = {}) =>
  parsePlan({
    status: {
      replicaUid: 'u',
      observedGeneration: 2,
      templates: [{ name: 'settings', generation: 1, changes: [change], ...template }],
      ...more,
    },
  });

function findings({
  compliant = 'NonCompliant',
  message = 'pods [b] found',
  kind = {},
  action = 'inform',
  plan = planWith() as unknown,
}) {
  const { body } = policy('p', { remediationAction: action, ...templates({ ...definition(), ...kind }) });
  const root = { ...body, metadata: { namespace: 'ns', name: 'p', uid: 'u', generation: 2 } };
  const status = {
    compliant,
    details: [{ templateMeta: { name: 'settings' }, compliant, history: [{ message }] }],
  };
  const facts = {
    ...policyFactsOf(root, 'forbidden'),
    cluster: 'east',
    managedCluster: {},
    namespace: 'present',
    replica: { ...root, status },
  };
  return planFindingsOf(facts, plan).map(({ action, object, notes }) =>
    [action, object ?? notes.join(' ')].join(': '),
  );
}

const ONLY_MESSAGE = expect.stringMatching(/^unknown: .*only (its|the) message is known: pods \[b\] found$/i);

test.each([
  ['a current plan', {}, ['delete: Pod a/b']],
  [
    'a plan that was cut',
    { plan: planWith({}, { omitted: 3 }) },
    ['delete: Pod a/b', 'unknown: The plan has no room for 3 more.'],
  ],
  ['a stock agent', { plan: 'absent' }, [ONLY_MESSAGE]],
  ['a plan of an earlier generation', { plan: planWith({ observedGeneration: 1 }) }, [ONLY_MESSAGE]],
  ['a plan of an earlier replica', { plan: planWith({ replicaUid: 'old' }) }, [ONLY_MESSAGE]],
  ['a plan that cannot be read', { plan: planWith({ templates: 7 }) }, [ONLY_MESSAGE]],
  ['a plan that has outlived its violation', { compliant: 'Compliant' }, []],
  [
    'a template that ignores its dependency',
    { compliant: 'Compliant', message: '1 is still pending but ignorePending is true' },
    [expect.stringMatching(/^unknown/)],
  ],
  [
    'a template error',
    { message: 'NonCompliant; template-error; bad' },
    [expect.stringMatching(/^unknown: .*bad/)],
  ],
  [
    'a CertificatePolicy',
    { kind: { kind: 'CertificatePolicy' }, plan: 'absent' },
    [expect.stringMatching(/^none/)],
  ],
  [
    'a constraint that only warns',
    { kind: CONSTRAINT, compliant: 'Compliant', plan: 'absent' },
    [ONLY_MESSAGE],
  ],
  [
    'a constraint that denies already',
    { kind: CONSTRAINT, compliant: 'Compliant', action: 'enforce', plan: 'absent' },
    [],
  ],
  [
    'a verdict that may be an hour old',
    { compliant: 'Compliant', kind: { spec: { evaluationInterval: { compliant: '1h' } } } },
    [expect.stringMatching(/^unknown: .*1h/)],
  ],
  [
    'a short interval',
    {
      compliant: 'Compliant',
      kind: { spec: { evaluationInterval: { compliant: '10s', noncompliant: 'never' } } },
    },
    [],
  ],
])('what enforcing would do, given %s', (_, given, expected) => {
  expect(findings(given)).toEqual(expected);
});
