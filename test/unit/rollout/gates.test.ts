import { expect, test } from 'vitest';
import { requirementOf, requiresRollout } from '../../../src/api/rollout-requirement.js';
import { parseRollout } from '../../../src/api/rollout.js';
import { ANNOTATIONS } from '../../../src/api/well-known.js';
import { wavesOwingApproval } from '../../../src/rollout/approval.js';
import { decideRollout } from '../../../src/rollout/decide.js';
import { decideRemovals } from '../../../src/rollout/removals.js';
import { timeViolations } from '../../../src/rollout/violations.js';

const rolloutOf = (spec, status = {}, annotations = {}) =>
  parseRollout({
    metadata: { name: 'r', annotations },
    spec,
    status: { revision: 2, completedRevision: 1, ...status },
  });
const waves = [
  { name: 'canary', clusterSelector: {} },
  { name: 'prod', clusterSelector: {}, approval: 'Manual' },
];
const cluster = (name, wave, state, cause?, revision = 2) => {
  const receipt = cause && {
    rollout: '',
    revision,
    at: '',
    after: {},
    verdict: 'NonCompliant',
    cause,
    message: '',
    lapses: '',
  };
  return { name, wave, blocks: true, replicas: [{ key: name, cluster: name, policy: 'p', state, receipt }] };
};
const decideAt = (now, rollout, clusters) =>
  decideRollout(
    rollout,
    rollout.status,
    clusters,
    now,
    timeViolations(clusters, new Map(), rollout.status, 0),
  );

test.each([
  ['enforced', {}, 29_999, 'Progressing', 30_000],
  ['enforced', {}, 30_000, 'Halted', Infinity],
  ['enforced', { failureDelay: '5m' }, 30_000, 'Progressing', 300_000],
  ['enforced', { failureDelay: '0s' }, 0, 'Halted', Infinity],
  ['inform', {}, 0, 'Halted', Infinity],
  ['template-error', {}, 0, 'Halted', Infinity],
])('a violation (%s) with %o, after %i ms, leaves it %s', (cause, spec, now, phase, validUntil) => {
  const clusters = [cluster('a', 'canary', 'delivered', cause), cluster('z', 'remaining', 'waiting')];
  expect(decideAt(now, rolloutOf({ waves, ...spec }), clusters)).toMatchObject({
    status: { phase },
    granted: [],
    validUntil,
  });
});

test('a violation that has yet to count sends no edit ahead of its wave', () => {
  const clusters = [cluster('a', 'canary', 'waiting'), cluster('b', 'prod', 'waiting', 'enforced')];
  const granted = (now) => decideAt(now, rolloutOf({ waves }, { revision: 3 }), clusters).granted;
  expect([granted(0), granted(30_000)]).toEqual([['a'], ['b']]);
});

test('a relapse in a wave that has passed admits nobody later, and halts nothing yet', () => {
  const status = { waves: [{ name: 'canary', phase: 'Succeeded' }] };
  const clusters = [cluster('a', 'canary', 'delivered', 'enforced'), cluster('z', 'remaining', 'waiting')];
  expect(decideAt(0, rolloutOf({ waves }, status), clusters)).toMatchObject({
    granted: [],
    status: { phase: 'Progressing' },
  });
  expect(decideAt(0, rolloutOf({ waves, maxFailures: 1 }, status), clusters).granted).toEqual(['z']);
});

test.each([
  ['a wave with no soak', 'Progressing', 'remaining'],
  ['a wave whose soak is over', 'Soaking', 'remaining'],
  ['a wave that has passed', 'Succeeded', 'remaining'],
  ['its own wave, one at a time', 'Progressing', 'canary'],
])('a Compliant that is unconfirmed lets nobody follow in %s', (_, phase, nextWave) => {
  const spec = { waves: [{ ...waves[0], maxConcurrency: 1 }] };
  const rollout = rolloutOf(spec, { waves: [{ name: 'canary', phase }] });
  const decide = (isUnconfirmed) => {
    const canary = cluster('a', 'canary', 'delivered', 'enforced');
    canary.replicas[0].receipt.verdict = 'Compliant';
    Object.assign(canary.replicas[0], { isUnconfirmed });
    return decideAt(0, rollout, [canary, cluster('z', nextWave, 'waiting')]);
  };
  expect(decide(true)).toMatchObject({ granted: [], validUntil: 1000, status: { waves: [{ phase }, {}] } });
  expect(decide(false)).toMatchObject({ granted: ['z'], validUntil: Infinity });
});

test('after a restart, a violation has lasted only if the status says so', () => {
  const clusters = ['a', 'b'].map((name) => cluster(name, 'canary', 'delivered', 'enforced'));
  const failures = [{ cluster: 'a', policy: 'p', reason: 'NonCompliant', message: '' }];
  const since = (failed) =>
    [...timeViolations(clusters, undefined, rolloutOf({}, { failed, failures }).status, 5).values()].map(
      (one) => one.since,
    );
  expect([since(1), since(21)]).toEqual([
    [-Infinity, 5],
    [-Infinity, -Infinity],
  ]);
});

test.each([
  ['passed empty', 0, {}, ['prod']],
  ['passed empty, and was approved', 0, { 'approve.policy-propagator.io/prod': '2' }, []],
  ['had clusters', 3, {}, []],
])('a wave of the first release, which has no approval field and %s', (_, clusters, annotations, owing) => {
  const counts = { waiting: 0, progressing: 0, succeeded: clusters, failed: 0 };
  const status = { completedRevision: 2, waves: [{ name: 'prod', phase: 'Succeeded', clusters, ...counts }] };
  const rollout = rolloutOf({ waves }, status, annotations);
  expect([rollout.statusError, wavesOwingApproval(rollout, rollout.status)]).toEqual([undefined, owing]);
});

test('after a restart, an approval covers exactly the replicas that it was given for', () => {
  const withdraw = (rollout, unwanted) =>
    decideRemovals(rollout, { unwanted, total: 9 }, { recent: new Map() }, 0);
  const { status: removals } = withdraw(rolloutOf({ maxRemovals: 0 }), ['a/p', 'b/p']);
  const approved = rolloutOf(
    { maxRemovals: 0 },
    { removals },
    { 'policy-propagator.io/approve-removals': '1' },
  );
  const outcomes = [
    ['b/p', 'a/p'],
    ['a/p', 'c/p'],
    ['a/q', 'b/p'],
  ].map((keys) => withdraw(approved, keys).mayRemove);
  expect(outcomes).toEqual([true, false, false]);
});

test('a status keeps all that can be read beside an unknown value', () => {
  const failure = (cluster, reason) => ({ cluster, policy: 'p', reason, message: '' });
  const failures = [failure('a', 'Novel'), failure('b', 'Unreachable')];
  expect(rolloutOf({}, { revision: 7, timedOut: true, failures, retry: 4 })).toMatchObject({
    statusError: expect.stringContaining('(failures, retry)'),
    status: {
      phase: 'Invalid',
      revision: 7,
      completedRevision: 1,
      timedOut: true,
      failures: [{ cluster: 'b' }],
    },
  });
});

const [YES, NO, SILENT] = [{ requiresRollout: true }, { requiresRollout: false }, {}];

test.each([
  ['nobody asks', {}, undefined],
  [
    'all ask',
    { policy: YES, namespace: YES, sets: [{ name: 's', ...YES }] },
    'present Policy,PolicySet/s,Namespace',
  ],
  ['a policy cannot opt out of its namespace', { policy: NO, namespace: YES }, 'present Namespace'],
  ['the policy has stopped asking', { recorded: ['Policy'] }, undefined],
  ['the policy is gone', { policy: undefined, recorded: ['Policy'] }, 'deleted Policy'],
  [
    'the namespace is gone',
    { policy: undefined, namespace: undefined, recorded: ['Namespace'] },
    'deleted Namespace',
  ],
  ['the set is gone', { recorded: ['PolicySet/s'] }, 'deleted PolicySet/s'],
  ['the set is gone, and the policy says no', { policy: NO, recorded: ['PolicySet/s'] }, undefined],
  ['the set has dropped it', { setNamed: () => YES, recorded: ['PolicySet/s'] }, 'dropped PolicySet/s'],
  ['the set has stopped asking', { setNamed: () => SILENT, recorded: ['PolicySet/s'] }, undefined],
])('a rollout is required where %s: %s', (_, facts, expected) => {
  const found = requirementOf({
    policy: SILENT,
    namespace: SILENT,
    sets: [],
    setNamed: () => undefined,
    recorded: [],
    ...facts,
  });
  expect(found && `${found.state} ${found.sources.join()}`).toBe(expected);
});

test('a misspelt annotation requires a rollout', () => {
  const values = ['true', 'True', 'yes', '', 'false', 'False'];
  expect(values.map((value) => requiresRollout({ [ANNOTATIONS.requireRollout]: value }))).toEqual([
    true,
    true,
    true,
    true,
    false,
    false,
  ]);
});
