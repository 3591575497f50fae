import { expect, test } from 'vitest';
import { stringAt, type JsonObject } from '../../src/api/json.js';
import { versionOf } from '../../src/api/object.js';
import { CONFIG_MAPS, MAINTENANCE_WINDOWS, POLICIES } from '../../src/api/resources.js';
import { ROLLOUT_ANNOTATIONS } from '../../src/api/rollout-status.js';
import { policy, templates } from '../support/objects.js';
import { labelByName, MANUAL, rollout, RolloutDriver, wave } from '../support/rollout.js';
import { startSyncer } from '../support/syncer.js';
import { current, later, maintenanceWindow } from '../support/windows.js';
import { eventually, useWorld } from '../support/world.js';

/** No test lasts this long, so only the tests' own skips of the clock end a delay. */
const DELAY_MS = 3_600_000;

const world = useWorld();

/** A real syncer for one cluster, whose replicas the operator writes. */
async function setUp() {
  const scene = await world.scene(2);
  await labelByName(scene);
  const syncer = await startSyncer(world.hub, {
    cluster: scene.a,
    pruneDelayMs: DELAY_MS,
    hasNamespace: true,
  });
  const { onMember, keeping, clock } = syncer;
  const says = (name: string, message: RegExp) => syncer.says(scene.replicaName(name), message);
  const place = (name: string, spec: JsonObject = {}) =>
    scene.place(policy(name, { remediationAction: 'enforce', ...templates(keeping(name)), ...spec }));
  const isPruned = (name: string) =>
    eventually(async () => {
      clock.skip(DELAY_MS);
      expect(await onMember.get(CONFIG_MAPS, name)).toBeUndefined();
    });
  /** Waits until the syncer has evaluated the replica with this action. */
  const runsAs = (name: string, action: string, generation: number) =>
    eventually(async () => {
      expect(stringAt(await scene.replica(name, scene.a), 'spec', 'remediationAction')).toBe(action);
      const record = (await syncer.records()).find(({ replica }) => replica === scene.replicaName(name));
      expect(record?.generation).toBe(generation);
    });
  let markers = 0;
  return {
    ...{ scene, says, place, isPruned, runsAs },
    uidOf: async (name: string) => versionOf((await onMember.get(CONFIG_MAPS, name)) ?? {}).uid,
    valueOf: async (name: string) => stringAt(await onMember.get(CONFIG_MAPS, name), 'data', 'a'),
    drift: (name: string) => onMember.patch(CONFIG_MAPS, name, { data: { a: 'drifted' } }),
    shut: (...urgent: string[]) => {
      const urgentPolicies = [...urgent, 'marker-1'].map((name) => ({ namespace: scene.namespace, name }));
      return scene.create(
        maintenanceWindow(scene.namespace, [scene.a], {
          ...later(),
          enforcement: 'InWindow',
          urgentPolicies,
        }),
      );
    },
    open: () => scene.patch(MAINTENANCE_WINDOWS, scene.namespace, { spec: current() }),
    /** Waits for the pruning of an object that is released after all the others. */
    outlastDelay: async () => {
      const marker = `marker-${++markers}`;
      await place(marker);
      await says(marker, /found as specified/);
      await scene.delete(POLICIES, marker);
      await isPruned(marker);
    },
  };
}

const dependingOn = (name: string): JsonObject => ({
  dependencies: [{ apiVersion: POLICIES.apiVersion, kind: 'Policy', name, compliance: 'Compliant' }],
});

test('a shut window prunes nothing, reports drift, and keeps the mark of creation', async () => {
  const { scene, says, place, runsAs, shut, open, drift, uidOf, valueOf, outlastDelay, isPruned } =
    await setUp();
  await place('app');
  await says('app', /found as specified/);
  const uid = await uidOf('app');
  await shut();
  await runsAs('app', 'inform', 2);
  await drift('app');
  await says('app', /^NonCompliant/);
  await outlastDelay();
  expect([await uidOf('app'), await valueOf('app')]).toEqual([uid, 'drifted']);

  await open();
  await says('app', /found as specified/);
  expect([await uidOf('app'), await valueOf('app')]).toEqual([uid, 'b']);
  await scene.delete(POLICIES, 'app');
  await isPruned('app');
});

test.each([
  ['suspended too', []],
  ['urgent, and so enforced', ['app']],
])('a dependency that drifts while shut prunes no dependant that is %s', async (_, urgent) => {
  const { scene, says, place, runsAs, shut, open, drift, uidOf, outlastDelay, isPruned } = await setUp();
  await place('base');
  await place('app', dependingOn('base'));
  await says('app', /found as specified/);
  const uid = await uidOf('app');
  await shut(...urgent);
  await runsAs('base', 'inform', 2);
  if (urgent.length === 0) await runsAs('app', 'inform', 2);
  await drift('base');
  await says('app', /^Pending/);
  await outlastDelay();
  expect(await uidOf('app')).toBe(uid);

  await open();
  await says('app', /found as specified/);
  expect(await uidOf('app')).toBe(uid);
  await scene.delete(POLICIES, 'app');
  await isPruned('app');
});

test.each(['open', 'shut'])(
  'the rollback of a first delivery prunes while the window is %s',
  async (state) => {
    const { scene, says, place, runsAs, shut, isPruned } = await setUp();
    const p = new RolloutDriver(scene);
    await scene.create(rollout('p', { waves: [wave('canary', [scene.a]), wave('prod', [scene.b], MANUAL)] }));
    await place('p');
    await says('p', /found as specified/);
    const { revision } = await p.shows({ phase: 'AwaitingApproval' });
    if (state === 'shut') {
      await shut();
      await runsAs('p', 'inform', 2);
    }
    await p.annotate({ [ROLLOUT_ANNOTATIONS.undo]: String(revision) });
    await scene.placedOn('p', []);
    await isPruned('p');
  },
);
