import { expect, test } from 'vitest';
import { parsePolicy } from '../../../src/api/policy.js';
import { parseRollout } from '../../../src/api/rollout.js';
import { ANNOTATIONS } from '../../../src/api/well-known.js';
import { encrypt } from '../../../src/encryption/cipher.js';
import { judge } from '../../../src/hub/rollout-receipt.js';
import { contentDigestOf, reencrypted } from '../../../src/replicated-policy/content.js';
import { decideReplica } from '../../../src/replicated-policy/decide/decide.js';
import { marksFor } from '../../../src/replicated-policy/decide/report-marks.js';
import { definition, templates } from '../../support/objects.js';

const replicaOf = (objectDefinition, annotations = {}) =>
  parsePolicy({ metadata: { name: 'p', annotations }, spec: templates(objectDefinition) });
const [v1, v2] = ['v1', 'v2'].map((value) => replicaOf(definition({ value })));
const FAILED = {
  ...definition(),
  metadata: { name: 'settings', annotations: { [ANNOTATIONS.templateError]: 'no' } },
};
const broken = replicaOf(FAILED);
const OLD_RECEIPT = { rollout: 'u', revision: 1, at: '', after: {} };
const rolloutOf = (spec, status = {}) =>
  parseRollout({ metadata: { name: 'r', uid: 'u' }, spec, status: { revision: 2, ...status } });
const waves = [{ name: 'canary', clusterSelector: {} }];
const permit = (replica, revision?) => ({ digest: contentDigestOf(replica, []), revision });
const requirement = (state) => ({ sources: ['Policy'], state });

function decide(wanted, gate) {
  const live = { replica: v1, status: {}, receipt: OLD_RECEIPT };
  const decision = decideReplica({ wanted, origin: undefined, live, keys: [], gate, now: 0 });
  if (decision.action === 'write') return `write ${decision.receipt?.revision ?? 'bare'}`;
  expect(decision.keep).toBe(v1);
  return `${decision.reason.kind} ${decision.progress.state}`;
}

test.each([
  ['nothing governs it', v2, {}, 'write bare'],
  ['a rollout is required', v2, { requirement: requirement('present') }, 'RolloutRequired waiting'],
  [
    'the set that required one is gone',
    v2,
    { requirement: requirement('deleted') },
    'RolloutRequired waiting',
  ],
  ['that set has dropped it', v2, { requirement: requirement('dropped') }, 'RolloutRequired waiting'],
  ['only bookkeeping differs', v1, { rollout: rolloutOf({ paused: true }) }, 'write 1'],
  ['the rollout has only brakes', v2, { rollout: rolloutOf({ maxRemovals: 0 }) }, 'write bare'],
  ['it has no permit', v2, { rollout: rolloutOf({ waves }) }, 'AwaitingTurn waiting'],
  [
    'the status alone would let it pass',
    v2,
    { rollout: rolloutOf({ waves }, { completedRevision: 2 }) },
    'AwaitingTurn waiting',
  ],
  [
    'its permit is for other content',
    v2,
    { rollout: rolloutOf({ waves }), permit: permit(v1, 2) },
    'AwaitingTurn waiting',
  ],
  ['it is permitted', v2, { rollout: rolloutOf({ waves }), permit: permit(v2, 2) }, 'write 2'],
  ['it is a repair', v2, { rollout: rolloutOf({ waves }), permit: permit(v2) }, 'write 1'],
  [
    'a pause follows its permit',
    v2,
    { rollout: rolloutOf({ paused: true }), permit: permit(v2, 2) },
    'Paused waiting',
  ],
  ['the status cannot be read', v2, { rollout: rolloutOf({}, { phase: 'Novel' }) }, 'Invalid waiting'],
  [
    'a template breaks',
    broken,
    { rollout: rolloutOf({ onTemplateError: 'KeepLastGood' }) },
    'TemplateError kept',
  ],
])('a replica, where %s', (_, wanted, gate, expected) => {
  expect(decide(wanted, gate)).toBe(expected);
});

const entry = (more = {}) => ({ 'object-templates': [{ complianceType: 'musthave', ...more }] });
const ofKind =
  (kind, apiVersion = 'policy.open-cluster-management.io/v1') =>
  (spec) => ({ ...definition(spec), kind, apiVersion });
const [configuration, certificate] = [ofKind('ConfigurationPolicy'), ofKind('CertificatePolicy')];
const constraint = ofKind('K8sRequiredLabels', 'constraints.gatekeeper.sh/v1beta1');

test.each([
  [configuration, {}, { pruneObjectBehavior: 'None' }, false],
  [configuration, {}, { pruneObjectBehavior: 'DeleteAll' }, true],
  [configuration, {}, { remediationAction: 'inform', severity: null }, false],
  [configuration, entry(), entry({ recreateOption: 'None' }), false],
  [configuration, entry(), entry({ recreateOption: 'Always' }), true],
  [configuration, entry(), entry({ metadataComplianceType: 'mustonlyhave' }), true],
  [
    configuration,
    { namespaceSelector: { include: ['a'] } },
    { namespaceSelector: { include: ['a'], terminatingInclusion: 'Default' } },
    false,
  ],
  [configuration, {}, { evaluationInterval: { compliant: 'watch' } }, false],
  [certificate, {}, { minimumDuration: '672h' }, false],
  [certificate, {}, { minimumDuration: '1h' }, true],
  [constraint, {}, { enforcementAction: 'deny' }, false],
  [constraint, {}, { enforcementAction: 'warn' }, true],
  [ofKind('Other'), {}, { pruneObjectBehavior: 'None' }, true],
])('a report is owed only for what the member stores differently: %#', (make, one, other, owes) => {
  const owed = (before, after) =>
    'settings' in
    marksFor(
      replicaOf(make(after)),
      { replica: replicaOf(make(before)), status: {}, receipt: undefined },
      [],
    );
  expect([owed(one, other), owed(other, one)]).toEqual([owes, owes]);
});

test.each([
  ['enforce', {}, 'NonCompliant; not found', 'enforced'],
  [undefined, { remediationAction: 'Enforce' }, 'NonCompliant; not found', 'enforced'],
  ['inform', { remediationAction: 'enforce' }, 'NonCompliant; not found', 'inform'],
  ['enforce', { remediationAction: 'InformOnly' }, 'NonCompliant; not found', 'inform'],
  ['enforce', {}, 'NonCompliant; template-error; no such kind', 'template-error'],
])(
  'a violation under %s, of a template with %o, saying %s, counts as %s',
  (remediationAction, spec, message, cause) => {
    const details = [
      { templateMeta: { name: 'settings' }, compliant: 'NonCompliant', history: [{ message }] },
    ];
    const replica = { spec: { remediationAction, ...templates(definition(spec)) }, status: { details } };
    expect(judge(OLD_RECEIPT, replica)).toMatchObject({ verdict: 'NonCompliant', cause });
  },
);

test('a value that is no text is re-encrypted too, and under another IV', () => {
  const sealed = (keyByte, ivByte) => {
    const iv = Buffer.alloc(16, ivByte);
    const annotations = { [ANNOTATIONS.encryptionIv]: iv.toString('base64') };
    const value = encrypt(Buffer.from([0xff, 0xfe, 0]), Buffer.alloc(32, keyByte), iv);
    return replicaOf({ ...definition({ value }), metadata: { annotations } }, annotations);
  };
  const [old, key] = [Buffer.alloc(32, 1), Buffer.alloc(32, 2)];
  expect(reencrypted(sealed(1, 1), [key, old])).toEqual(sealed(2, 1));
  expect(reencrypted(sealed(1, 1), [old], key, Buffer.alloc(16, 2).toString('base64'))).toEqual(sealed(2, 2));
});
