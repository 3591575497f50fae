import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parsePolicy } from '../../../src/api/policy.js';
import { parseRollout } from '../../../src/api/rollout.js';
import { ANNOTATIONS } from '../../../src/api/well-known.js';
import { encrypt } from '../../../src/encryption/cipher.js';
import { judge } from '../../../src/hub/rollout-receipt.js';
import { contentDigestOf, reencrypted } from '../../../src/replicated-policy/content.js';
import { marksFor } from '../../../src/replicated-policy/decide/report-marks.js';
import { decideRollout } from '../../../src/rollout/decide.js';
import { decideRemovals } from '../../../src/rollout/removals.js';
import { fingerprintOf, hasChanged, renumbered, superseded } from '../../../src/rollout/revision.js';
import { definition, templates } from '../../support/objects.js';

const NOW = Date.UTC(2030, 0, 1);
const rolloutOf = (spec, status = {}, annotations = {}) =>
  parseRollout({
    metadata: { name: 'r', annotations },
    spec,
    status: { revision: 2, completedRevision: 1, ...status },
  });
const receipt = (verdict, revision = 2) => ({
  rollout: '',
  revision,
  at: '2030-01-01T00:00:00Z',
  after: {},
  verdict,
  message: 'why',
  lapses: '',
});
const cluster = (name, wave, state, received?) => ({
  ...{ name, wave, blocks: true },
  replicas: [{ key: name, cluster: name, policy: 'p', state, receipt: received }],
});
const decide = (rollout, clusters, now = NOW) => decideRollout(rollout, rollout.status, clusters, now);
const waves = [{ name: 'canary', clusterSelector: {} }];

test('no later wave is granted anything while an earlier one has a cluster without a success', () => {
  const unproven = fc.constantFrom(
    ['waiting'],
    ['unbuilt'],
    ['kept'],
    ['delivered', receipt(undefined)],
    ['delivered', receipt('NonCompliant')],
  );
  fc.assert(
    fc.property(unproven, fc.nat(5), ([state, received], good) => {
      const proven = Array.from({ length: good }, (_, index) =>
        cluster(`good-${index}`, 'canary', 'delivered', receipt('Compliant')),
      );
      const { granted, status } = decide(rolloutOf({ waves }), [
        ...proven,
        cluster('a', 'canary', state, received),
        cluster('z', 'remaining', 'waiting'),
      ]);
      return !granted.includes('z') && status.phase !== 'Complete';
    }),
    { seed: 1 },
  );
});

test('a change that leaves a failed canary as it is still stops there', () => {
  const clusters = [
    cluster('a', 'canary', 'delivered', receipt('NonCompliant')),
    cluster('z', 'remaining', 'waiting'),
  ];
  expect(decide(rolloutOf({ waves }, { revision: 3 }), clusters)).toMatchObject({
    granted: [],
    status: { phase: 'Halted' },
  });
});

test.each([
  [0, 'Halted', []],
  [1, 'Halted', []],
  [2, 'Progressing', ['z']],
  ['49%', 'Halted', []],
  ['50%', 'Progressing', ['z']],
])('two failures of four clusters, with maxFailures %s, leave it %s', (maxFailures, phase, granted) => {
  const clusters = [
    ...['a', 'b'].map((name) => cluster(name, 'canary', 'delivered', receipt('NonCompliant'))),
    cluster('c', 'canary', 'delivered', receipt('Compliant')),
    cluster('z', 'remaining', 'waiting'),
  ];
  expect(decide(rolloutOf({ waves, maxFailures }), clusters)).toMatchObject({
    granted,
    status: { phase, failed: 2 },
  });
});

test('a revision that has halted does not go to the clusters that an earlier one broke', () => {
  const granted = (canary) =>
    decide(rolloutOf({ waves }, { revision: 3 }), [
      cluster('a', 'canary', 'delivered', canary),
      cluster('z', 'remaining', 'waiting', receipt('NonCompliant')),
    ]).granted;
  expect(granted(receipt('NonCompliant', 3))).toEqual([]);
  expect(granted(receipt(undefined, 3))).toEqual(['z']);
  expect(granted(receipt('NonCompliant', 2))).toEqual(['z']);
});

test('a replica that cannot be rendered keeps a rollout from being Complete', () => {
  const phase = (state) =>
    decide(rolloutOf({ waves }, { completedRevision: 2 }), [cluster('a', 'canary', state)]).status.phase;
  expect([phase('unbuilt'), phase('delivered')]).toEqual(['Progressing', 'Complete']);
});

test('one retry gives up a lost canary', () => {
  const clusters = [
    { ...cluster('a', 'canary', 'delivered', receipt(undefined)), isLost: true },
    cluster('z', 'remaining', 'waiting'),
  ];
  const halted = decide(rolloutOf({ waves }), clusters);
  expect(halted).toMatchObject({
    granted: [],
    status: { phase: 'Halted', failures: [{ reason: 'Unreachable' }] },
  });
  const retried = decide(
    rolloutOf({ waves }, halted.status, { 'policy-propagator.io/retry': '1' }),
    clusters,
  );
  expect(retried).toMatchObject({
    granted: ['z'],
    unproven: [],
    status: { phase: 'Progressing', failed: 0 },
  });
});

test('a wave whose clusters are all lost does not pass, even within maxFailures', () => {
  const clusters = [
    { ...cluster('a', 'canary', 'delivered', receipt(undefined)), isLost: true },
    cluster('z', 'remaining', 'waiting'),
  ];
  const status = { waves: [{ name: 'canary', phase: 'Progressing' }] };
  expect(decide(rolloutOf({ waves, maxFailures: 1 }, status), clusters).granted).toEqual([]);
});

test('a halt for lost clusters outlasts a restart that may have met no edit', () => {
  const failures = [{ cluster: 'a', policy: 'p', reason: 'Unreachable', message: '' }];
  const { status } = rolloutOf({}, { timedOut: true, failed: 1, failures });
  const granted = (mayBeNoEdit) =>
    decide(rolloutOf({ waves }, superseded(status, { mayBeNoEdit })), [cluster('z', 'remaining', 'waiting')])
      .granted;
  expect([granted(true), granted(false)]).toEqual([[], ['z']]);
});

test('a wave that has lost its clusters releases nothing until a retry', () => {
  const status = { waves: [{ name: 'canary', phase: 'Progressing' }] };
  const granted = (annotations) =>
    decide(rolloutOf({ waves }, status, annotations), [cluster('z', 'remaining', 'waiting')]).granted;
  expect([granted({}), granted({ 'policy-propagator.io/retry': '1' })]).toEqual([[], ['z']]);
});

test("one policy's template error does not send the set's other changes ahead of their wave", () => {
  const mixed = cluster('z', 'remaining', 'waiting');
  mixed.replicas.push(...cluster('y', 'remaining', 'kept').replicas);
  expect(decide(rolloutOf({ waves }), [cluster('a', 'canary', 'waiting'), mixed]).granted).toEqual(['a']);
});

test('the status of 3,500 failed clusters stays small', () => {
  const clusters = Array.from({ length: 3500 }, (_, index) =>
    cluster(`c${index}`, 'canary', 'delivered', receipt('NonCompliant')),
  );
  const { status } = decide(rolloutOf({ waves }), clusters);
  expect([status.failed, status.failures?.length]).toEqual([3500, 20]);
  expect(JSON.stringify(status).length).toBeLessThan(4000);
});

test('a spec that cannot be read holds everything', () => {
  const rollout = rolloutOf({ waves: [{ name: 'w', clusterSelector: { matchLabels: { 'a b': 'c' } } }] });
  expect(rollout).toMatchObject({ errorMessage: expect.any(String), spec: { paused: true, maxRemovals: 0 } });
});

test('removals in small steps add up, and an approval covers no further cluster', () => {
  const first = decideRemovals(
    rolloutOf({ maxRemovals: 2 }),
    { unwanted: ['a/p', 'b/p'], total: 9 },
    { recent: new Map() },
    0,
  );
  const second = decideRemovals(
    rolloutOf({ maxRemovals: 2 }),
    { unwanted: ['c/p'], total: 7 },
    first.memory,
    1000,
  );
  const approved = rolloutOf(
    { maxRemovals: 2 },
    { removals: second.status },
    { 'policy-propagator.io/approve-removals': '1' },
  );
  const given = (unwanted) => decideRemovals(approved, { unwanted, total: 7 }, second.memory, 2000).mayRemove;
  expect([first.mayRemove, second.mayRemove, given(['c/p']), given(['d/p'])]).toEqual([
    true,
    false,
    true,
    false,
  ]);
});

test('a cluster that joins is no new revision, and a first delivery is', () => {
  const contents = (digests) => new Map([['p', new Map<string, string>(Object.entries(digests))]]);
  const changes = [
    [{ a: '1' }, { a: '1', b: '2' }],
    [{ a: '1' }, { a: '2' }],
    [{}, { a: '1' }],
  ];
  expect(changes.map(([before, after]) => hasChanged(contents(before), contents(after)))).toEqual([
    false,
    true,
    true,
  ]);
});

test('a key, an IV and a new key are no part of the content, and a secret is', () => {
  const sealed = (secret, key, iv) =>
    parsePolicy({
      metadata: { name: 'p', annotations: { [ANNOTATIONS.encryptionIv]: iv.toString('base64') } },
      spec: templates(definition({ value: encrypt(Buffer.from(secret), key, iv) })),
    });
  const bytes = (length) =>
    fc.uint8Array({ minLength: length, maxLength: length }).map((array) => Buffer.from(array));
  fc.assert(
    fc.property(
      fc.string({ minLength: 1 }),
      bytes(32),
      bytes(32),
      bytes(16),
      bytes(16),
      (secret, old, key, iv, otherIv) => {
        const [held, keys] = [sealed(secret, old, iv), [key, old]];
        expect(reencrypted(held, keys)).toEqual(sealed(secret, key, iv));
        expect(contentDigestOf(held, keys)).toBe(contentDigestOf(sealed(secret, key, otherIv), keys));
        expect(contentDigestOf(held, keys)).not.toBe(contentDigestOf(sealed(`${secret}!`, key, iv), keys));
      },
    ),
    { seed: 1, numRuns: 500 },
  );
});

test('only a changed template owes a report, and a refiled old one is not it', () => {
  const spec = (value) => templates(definition({ value }, 'edited'), definition({}, 'same'));
  const replica = (value) => parsePolicy({ metadata: { name: 'p' }, spec: spec(value) });
  const status = (nanos: bigint) => ({
    details: ['edited', 'same'].map((name) => ({
      templateMeta: { name },
      compliant: 'Compliant' as const,
      history: [
        {
          eventName: `p.${(10n ** 18n + (name === 'edited' ? nanos : 0n)).toString(16)}`,
          message: 'Compliant; ok',
        },
      ],
    })),
  });
  const after = marksFor(replica(2), { replica: replica(1), status: status(0n), receipt: undefined }, []);
  const verdicts = [0n, 999n, 10n ** 9n].map(
    (nanos) => judge({ ...receipt(undefined), after }, { spec: spec(2), status: status(nanos) }).verdict,
  );
  expect([Object.keys(after), verdicts]).toEqual([['edited'], [undefined, undefined, 'Compliant']]);
});

test.each([
  ['its spec changes', 2, ['unmet', 'met'], false],
  ['it gains a dependency', 2, ['unmet', 'met', 'other'], false],
  ['it loses one that was met', 1, ['unmet'], false],
  ['the unmet one is replaced', 2, ['other', 'met'], true],
  ['only the unmet one is removed', 1, ['met'], true],
])('an ignored pending template owes a report only if it may now run: %s', (_, value, names, owes) => {
  const replica = (value, waitsFor) => {
    const extraDependencies = waitsFor.map((name) => ({ kind: 'Policy', name, compliance: 'Compliant' }));
    const template = { objectDefinition: definition({ value }), ignorePending: true, extraDependencies };
    return parsePolicy({ metadata: { name: 'p' }, spec: { 'policy-templates': [template] } });
  };
  const history = [{ message: 'Compliant; 1 is still pending (Policy unmet) but ignorePending is true' }];
  const status = { details: [{ templateMeta: { name: 'settings' }, history }] };
  const before = { replica: replica(1, ['unmet', 'met']), status, receipt: undefined };
  expect('settings' in marksFor(replica(value, names), before, [])).toBe(owes);
});

test("the first release's fingerprints still hold, so an upgrade begins no revision", () => {
  const [key, iv] = [Buffer.alloc(32, 1), Buffer.alloc(16, 2)];
  const annotations = { [ANNOTATIONS.encryptionIv]: iv.toString('base64') };
  const spec = (value, metadata) => ({
    disabled: false,
    'policy-templates': [{ objectDefinition: { metadata, spec: { value } } }],
  });
  const replicas = [
    { namespace: 'a', name: 'n.p', spec: spec('plain', {}) },
    {
      namespace: 'b',
      name: 'n.p',
      annotations,
      spec: spec(encrypt(Buffer.from('sealed'), key, iv), { annotations }),
    },
  ];
  const digests = new Map(replicas.map((replica) => [replica.namespace, contentDigestOf(replica, [key])]));
  // This is what commit a9a7e53 gives.
  expect(fingerprintOf(new Map([['p', digests]]), 'key')).toBe('XC7u_f_n9Yo03tv8jhcncz');
});

test('an edit that changes no present cluster releases nothing that a lost canary holds', () => {
  const { status } = rolloutOf({}, { waves: [{ name: 'canary', phase: 'Progressing' }] });
  const rollout = rolloutOf({ waves }, renumbered(status, 0));
  expect(decide(rollout, [cluster('z', 'remaining', 'waiting')])).toMatchObject({
    granted: [],
    status: { revision: 3 },
  });
});
