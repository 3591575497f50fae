import { expect, it, onTestFinished } from 'vitest';
import { POLICIES } from '../../src/api/resources.js';
import { ROLLOUT_ANNOTATIONS } from '../../src/api/rollout-status.js';
import { valueOf } from '../support/rendered.js';
import { govern, holding, stageIn, wave } from '../support/rollout.js';
import { eventually, useWorld } from '../support/world.js';

const world = useWorld();
const CLUSTERS = 120;
const LIST = { verb: 'list', plural: 'policies' } as const;

/** A policy on a fleet that is large enough for a list, with a canary of one. */
async function stageFleet() {
  const { p, scene } = await stageIn(world, CLUSTERS);
  await govern(p, { waves: [wave('canary', [scene.a])] });
  // A new process has no list of an earlier read to go by.
  await world.restart();
  const reads = () => world.proxy.count({ verb: 'get', plural: 'policies', name: scene.replicaName(p.name) });
  const values = async () => Object.values(await scene.replicas(p.name)).map(valueOf);
  return { p, scene, reads, values };
}

it('holds an edit on a fleet without reading each replica, and can still put each one back', async () => {
  const { p, scene, reads, values } = await stageFleet();
  const before = reads();
  await p.edit('v2');
  await p.reaches('v2', scene.a);
  expect(reads() - before).toBeLessThan(CLUSTERS / 2);
  expect((await values()).filter((value) => value === 'v2')).toHaveLength(1);

  await p.report(scene.a);
  await p.reaches('v2', ...scene.clusters);
  await p.annotate({ [ROLLOUT_ANNOTATIONS.undoNow]: String((await p.status()).revision) });
  await eventually(async () => expect(await values()).toEqual(scene.clusters.map(() => 'v1')));
});

it('reads each replica where the list fails', async () => {
  const { p, scene, reads } = await stageFleet();
  const before = reads();
  onTestFinished(world.proxy.fail(LIST));
  await p.edit('v2');
  await p.reaches('v2', scene.a);
  expect(reads() - before).toBeGreaterThanOrEqual(CLUSTERS);
});

it('does not take a listed replica for a later version of it', async () => {
  const { p, scene } = await stageFleet();
  await p.edit('v2');
  await p.reaches('v2', scene.a);
  // The first clusters were read singly, so what was listed of them is still kept.
  const readsOfB = () => world.proxy.count({ verb: 'get', plural: 'policies', namespace: scene.b });
  const before = readsOfB();
  await scene.patch(POLICIES, scene.replicaName(p.name), { spec: holding('drifted') }, scene.b);
  await eventually(() => expect(readsOfB()).toBeGreaterThan(before));
});
