import { describe, expect, it } from 'vitest';
import type { JsonObject } from '../../src/api/json.js';
import {
  CONFIG_MAPS,
  PLACEMENT_BINDINGS,
  POLICIES,
  POLICY_ROLLOUTS,
  POLICY_SETS,
} from '../../src/api/resources.js';
import { ROLLOUT_ANNOTATIONS } from '../../src/api/rollout-status.js';
import { ANNOTATIONS } from '../../src/api/well-known.js';
import { binding, configMap, policy, policySet, selecting, setSubject } from '../support/objects.js';
import { markedWith, valued, valueOf } from '../support/rendered.js';
import { govern, holding, rollout, RolloutDriver, stageIn, wave } from '../support/rollout.js';
import { eventually, useWorld } from '../support/world.js';

const world = useWorld();
const VIOLATION = 'NonCompliant; violation - configmaps [app] found but not as specified';
const specOf = ({ scene }: RolloutDriver): JsonObject => ({
  waves: [wave('canary', [scene.a])],
  onFailure: 'Rollback',
});

/** v2 has completed, and has been undone on both clusters. */
async function undone() {
  const staged = await stageIn(world);
  const { scene, p, a, b } = staged;
  await scene.create(configMap('values', { value: 'v1' }));
  await govern(p, specOf(p), valued('fromConfigMap "" "values" "value"'));
  await scene.patch(CONFIG_MAPS, 'values', { data: { value: 'v2' } });
  await p.succeeds('v2', a, b);
  await p.shows({ phase: 'Complete', revision: 2 });
  await p.annotate({ [ROLLOUT_ANNOTATIONS.undoNow]: '2' });
  await p.succeeds('v1', a, b);
  await p.shows({ rollback: { compliant: 2 } });
  return staged;
}

describe.concurrent('what was rolled back stays away', () => {
  it('when the binding is replaced', async () => {
    const { scene, p, a, b } = await undone();
    await scene.delete(PLACEMENT_BINDINGS, 'p');
    await scene.placedOn('p', []);
    await p.shows({ rollback: { restored: 0 } });
    await scene.create(binding('p', 'p', ['p']));
    await p.reaches('v1', a, b);
    await p.shows({ phase: 'RolledBack', revision: 2, rollback: { restored: 2 } });
  });

  it('when a source is missing for a moment', async () => {
    const { scene, p, a, b } = await undone();
    await p.configure({ onFailure: 'Halt' });
    await scene.delete(CONFIG_MAPS, 'values');
    await markedWith(scene, 'p', 'not found', a);
    await scene.create(configMap('values', { value: 'v2' }));
    await p.shows({ phase: 'RolledBack', revision: 4, rollback: { cause: 'Repeated' } });
    await p.reaches('v1', a, b);

    await p.annotate({ [ROLLOUT_ANNOTATIONS.retry]: 'again' });
    await p.succeeds('v2', a, b);
    await p.shows({ phase: 'Complete', revision: 5 });
  });

  it('when the rollout is renamed', async () => {
    const { scene, p, a, b } = await undone();
    await scene.create(rollout('renamed', { ...specOf(p), targetRef: { kind: 'Policy', name: 'p' } }));
    const renamed = new RolloutDriver(scene, 'renamed');
    await renamed.shows({ observedGeneration: 1 });
    await scene.delete(POLICY_ROLLOUTS, 'p');
    await renamed.shows({ phase: 'RolledBack', rollback: { cause: 'Repeated' } });
    await scene.delete(POLICIES, scene.replicaName('p'), a);
    await p.reaches('v1', a, b);
  });

  it('when the rollout is restored from a backup', async () => {
    const { scene, p, a, b } = await undone();
    await scene.patch(POLICIES, 'p', { metadata: { annotations: { [ANNOTATIONS.requireRollout]: 'true' } } });
    await scene.delete(POLICY_ROLLOUTS, 'p');
    await scene.create(rollout('p', specOf(p)));
    await p.shows({ phase: 'RolledBack', rollback: { cause: 'Repeated' } });
    await p.reaches('v1', a, b);
  });

  it('when the new rollout is there before the policy is placed again', async () => {
    const { scene, p, a, b } = await undone();
    await scene.patch(POLICIES, 'p', { metadata: { annotations: { [ANNOTATIONS.requireRollout]: 'true' } } });
    await scene.delete(POLICY_ROLLOUTS, 'p');
    await scene.delete(PLACEMENT_BINDINGS, 'p');
    await scene.create(rollout('p', { ...specOf(p), maxRemovals: 0 }));
    await p.shows({ phase: 'Complete', removals: { held: true } });
    await scene.create(binding('p', 'p', ['p']));
    await p.shows({ phase: 'RolledBack', rollback: { cause: 'Repeated' } });
    await p.reaches('v1', a, b);
  });

  it('only until another revision has completed', async () => {
    const { scene, p, a, b } = await undone();
    await scene.patch(CONFIG_MAPS, 'values', { data: { value: 'v3' } });
    await p.succeeds('v3', a, b);
    await p.shows({ phase: 'Complete', revision: 3 });
    await scene.patch(CONFIG_MAPS, 'values', { data: { value: 'v2' } });
    await p.succeeds('v2', a, b);
  });
});

describe.concurrent('a set', () => {
  /** The set has p and q, and its rollout is called p. */
  async function governed() {
    const staged = await stageIn(world);
    const { scene, p } = staged;
    const q = new RolloutDriver(scene, 'q');
    await scene.create(
      selecting('all', scene.clusters),
      policySet('all', ['p', 'q']),
      binding('all', 'all', [setSubject('all')]),
      policy('p', holding('p1')),
      policy('q', holding('q1')),
    );
    await p.succeeds('p1', ...scene.clusters);
    await q.succeeds('q1', ...scene.clusters);
    await scene.create(rollout('p', { ...specOf(p), targetRef: { kind: 'PolicySet', name: 'all' } }));
    await p.shows({ phase: 'Complete' });
    const has = (...policies: string[]) => scene.patch(POLICY_SETS, 'all', { spec: { policies } });
    const renameQ = async (): Promise<RolloutDriver> => {
      await scene.delete(POLICIES, 'q');
      await scene.create(policy('renamed', holding('q2')));
      await has('p', 'renamed');
      return new RolloutDriver(scene, 'renamed');
    };
    return { ...staged, q, has, renameQ };
  }

  it('gets back a policy that was renamed in the bad revision, which later waves never lose', async () => {
    const { scene, p, q, a, b, has, renameQ } = await governed();
    const before = await q.versions(b);
    const renamed = await renameQ();
    await renamed.reaches('q2', a);
    await scene.placedOn('q', [b]);
    await p.shows({ leaving: ['q'] });
    await renamed.report(a, VIOLATION);
    await scene.placedOn('renamed', []);
    await q.succeeds('q1', a);
    await p.shows({ phase: 'RolledBack', rollback: { restored: 1, compliant: 1, pending: 0 } });
    expect(await q.versions(b)).toEqual(before);

    await scene.create(policy('q', holding('q1')));
    await has('p', 'q');
    expect((await p.shows({ phase: 'Complete' })).leaving).toBeUndefined();
    expect(await q.versions(b)).toEqual(before);
  });

  it('loses the old name with each wave, and gets it back from an undo after that', async () => {
    const { scene, p, q, a, b, renameQ } = await governed();
    await (await renameQ()).succeeds('q2', a, b);
    await scene.placedOn('q', []);
    const { revision } = await p.shows({ phase: 'Complete', policies: ['p', 'renamed'] });
    await p.annotate({ [ROLLOUT_ANNOTATIONS.undo]: String(revision) });
    await q.succeeds('q1', a, b);
    await scene.placedOn('renamed', []);
  });

  it('brings the old name back only once the new one is gone', async () => {
    const { scene, p, q, a, b, renameQ } = await governed();
    const renamed = await renameQ();
    await renamed.reaches('q2', a);
    await scene.placedOn('q', [b]);
    await scene.patch(
      POLICIES,
      scene.replicaName('renamed'),
      { metadata: { finalizers: ['example.com/hold'] } },
      a,
    );
    await renamed.report(a, VIOLATION);
    await p.shows({ phase: 'RolledBack' });
    await world.settle();
    await scene.placedOn('q', [b]);
    await scene.patch(POLICIES, scene.replicaName('renamed'), { metadata: { finalizers: null } }, a);
    await q.reaches('q1', a);
  });

  it('loses a policy that leaves it with no other change', async () => {
    const { scene, has } = await governed();
    await has('p');
    await scene.placedOn('q', []);
  });

  it('ends a rollback when the policy that was added is taken out again', async () => {
    const { scene, p, a, has } = await governed();
    await scene.create(policy('added', holding('bad')));
    await has('p', 'q', 'added');
    await p.report(a, VIOLATION, 'added');
    await p.shows({ phase: 'RolledBack' });
    await has('p', 'q');
    await p.shows({ phase: 'Complete' });
  });

  it('comes back as it was rolled back when it is replaced, with the policies that were not changed', async () => {
    const { scene, p, q, a, b } = await governed();
    await p.edit('bad');
    await p.reaches('bad', a);
    await p.report(a, VIOLATION);
    const { revision } = await p.shows({ phase: 'RolledBack', rollback: { restored: 1 } });
    await scene.delete(POLICY_SETS, 'all');
    for (const name of ['p', 'q']) await scene.placedOn(name, []);
    await eventually(async () => expect((await p.status()).policies).toBeUndefined());
    await scene.create(policySet('all', ['p', 'q']));
    await q.reaches('q1', a, b);
    await p.shows({ phase: 'RolledBack', revision });
    for (const cluster of [a, b]) expect(valueOf(await scene.replica('p', cluster))).toBe('p1');
  });
});
