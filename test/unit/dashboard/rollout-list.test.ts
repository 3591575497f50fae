import { expect, test } from 'vitest';
import type { JsonObject } from '../../../src/api/json.js';
import { parseRollout, type Rollout } from '../../../src/api/rollout.js';
import { listRollouts } from '../../../src/dashboard/rollouts/list.js';
import type { Rights } from '../../../src/dashboard/rollouts/rights.js';

const ADMIN: Rights = {
  seesAll: true,
  seesRollout: () => true,
  seesCluster: () => true,
  seesRoot: () => true,
  seesReplica: () => true,
};
const ROLLBACK = { cause: 'Halted', toRevision: 1, startedAt: '', staged: false, halted: false };

const rollout = (status: JsonObject, spec: JsonObject = {}, name = 'r'): Rollout =>
  parseRollout({
    metadata: { namespace: 'ns', name, uid: name, resourceVersion: '1', generation: 1 },
    spec: { targetRef: { kind: 'PolicySet', name: 'set' }, ...spec },
    status: {
      observedGeneration: 1,
      revision: 2,
      policies: ['p'],
      observedPolicies: [{ name: 'p', generation: 1 }],
      ...status,
    },
  });
const inWave = (counts: JsonObject): JsonObject => ({
  phase: 'Progressing',
  currentWave: 'w',
  waves: [{ name: 'w', phase: 'Progressing', ...counts }],
});
const listed = (rollouts: readonly Rollout[], rights = ADMIN, generation = 1) =>
  listRollouts(rollouts, rights, () => generation);

test.each<[string, Rollout, string, string[]]>([
  ['complete', rollout({ phase: 'Complete' }), 'complete', []],
  [
    'paused with nothing to deliver',
    rollout({ phase: 'Complete' }, { paused: true }),
    'complete',
    ['paused'],
  ],
  ['paused with a change', rollout({ phase: 'Paused' }, { paused: true }), 'needs-person', ['paused']],
  ['new', rollout({ observedGeneration: undefined }), 'under-way', ['unobserved']],
  ['awaiting reports', rollout(inWave({ clusters: 1, progressing: 1 })), 'under-way', ['reports']],
  ['left without clusters', rollout(inWave({})), 'needs-person', ['wave-emptied']],
  [
    'behind a window',
    rollout({ ...inWave({ waiting: 1 }), shutClusters: 1, nextOpening: '2030-01-01T00:00:00Z' }),
    'under-way',
    ['window'],
  ],
  ['shut for good', rollout({ ...inWave({ waiting: 1 }), shutClusters: 1 }), 'needs-person', ['window']],
  [
    'complete with removals held',
    rollout({ phase: 'Complete', removals: { id: 1, held: true, clusters: 2 } }),
    'needs-person',
    ['removals'],
  ],
  ['invalid', rollout({ phase: 'Invalid' }, { waves: 'none' }), 'needs-person', ['invalid']],
  [
    'rolled back a moment ago',
    rollout({ phase: 'RolledBack', rollback: { ...ROLLBACK, restored: 1 } }),
    'needs-person',
    ['rolled-back', 'reports'],
  ],
])('a rollout that is %s', (_, one, standing, kinds) => {
  const [view] = listed([one]).rollouts;
  expect([view?.standing, view?.steps.map(({ kind }) => kind)]).toEqual([standing, kinds]);
});

test('a status from before an edit of the policy does not pass for complete', () => {
  expect(listed([rollout({ phase: 'Complete' })], ADMIN, 2).rollouts).toMatchObject([
    { standing: 'under-way', steps: [{ kind: 'unobserved' }] },
  ]);
});

test('the most urgent come first', () => {
  const { rollouts } = listed([
    rollout({ phase: 'Complete' }, {}, 'a'),
    rollout(inWave({ progressing: 1 }), {}, 'b'),
    rollout({ phase: 'Paused' }, { paused: true }, 'c'),
    rollout({ phase: 'Halted' }, {}, 'd'),
  ]);
  expect(rollouts.map(({ key }) => key)).toEqual(['ns/d', 'ns/c', 'ns/b', 'ns/a']);
});

test('no field of the status carries a hidden name to a viewer', () => {
  const one = rollout({
    phase: 'Invalid',
    message: 'hidden message',
    rollbackError: 'hidden error',
    policies: ['p', 'hidden-policy'],
    leaving: ['hidden-policy'],
    failed: 3,
    failures: [
      { cluster: 'open', policy: 'p', reason: 'NonCompliant', message: 'hidden report' },
      { cluster: 'hidden-cluster', policy: 'p', reason: 'NonCompliant', message: '' },
      { cluster: 'other', policy: 'hidden-policy', reason: 'NonCompliant', message: '' },
    ],
    removals: { id: 1, held: true, clusters: 2, sample: ['hidden-cluster', 'open'], fingerprint: 'hidden' },
    leftovers: { items: [{ type: 'Object', object: 'ConfigMap hidden' }] },
    history: [{ revision: 2, outcome: 'Halted', changes: [{ type: 'PolicySpec', name: 'hidden-policy' }] }],
  });
  const list = listed([one], {
    ...ADMIN,
    seesAll: false,
    seesCluster: (cluster) => cluster !== 'hidden-cluster',
    seesRoot: ({ name }) => name === 'p',
    seesReplica: () => false,
  });
  expect(JSON.stringify(list)).not.toMatch(/hidden(?![A-Z])/);
  expect(list.rollouts).toMatchObject([
    { policies: ['ns/p'], hiddenPolicies: 1, hiddenFailures: 2, heldRemovals: ['open'], leftovers: 1 },
  ]);
  expect(listed([one]).rollouts[0]?.texts).toEqual({
    invalid: 'hidden message',
    snapshotError: 'hidden error',
    leftovers: ['the whole of ConfigMap hidden'],
  });
});
