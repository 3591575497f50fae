import { describe, expect, it, onTestFinished } from 'vitest';
import { encodeJson } from '../../src/api/json-codec.js';
import type { JsonObject } from '../../src/api/json.js';
import { metadataOf, versionOf } from '../../src/api/object.js';
import { CONFIG_MAPS, POLICIES, ROLLOUT_SNAPSHOTS, SECRETS } from '../../src/api/resources.js';
import { ROLLOUT_ANNOTATIONS } from '../../src/api/rollout-status.js';
import { startOperatorProcess, type OperatorProcess } from '../../src/sandbox/operator-process.js';
import { decryptsTo, rotateKey } from '../support/keys.js';
import { configMap, definition, policy, secret, templates } from '../support/objects.js';
import { valued, valueOf } from '../support/rendered.js';
import {
  canaryThenProd,
  govern,
  holding,
  override,
  replacing,
  rollout,
  stageIn,
  wave,
  type RolloutDriver,
} from '../support/rollout.js';
import { later, maintenanceWindow } from '../support/windows.js';
import { eventually, useWorld } from '../support/world.js';

const world = useWorld();
const stage = (clusters?: number) => stageIn(world, clusters);
const VIOLATION = 'NonCompliant; violation - configmaps [app] found but not as specified';
const ROLLBACK = { onFailure: 'Rollback' };
const fromSecret = (prefix: string): JsonObject =>
  templates(definition({ value: '{{hub fromSecret "" "db" "password" hub}}', prefix }));

const snapshotsOf = ({ scene }: RolloutDriver) =>
  world.client.list(ROLLOUT_SNAPSHOTS, { namespace: scene.namespace });

async function undo(p: RolloutDriver, annotation: string = ROLLOUT_ANNOTATIONS.undo): Promise<number> {
  const { revision } = await p.status();
  await p.annotate({ [annotation]: String(revision) });
  return revision;
}

async function failsOn(p: RolloutDriver, value: string, cluster: string): Promise<void> {
  await p.reaches(value, cluster);
  await p.report(cluster, VIOLATION);
}

/** Takes v2 through a canary and then the rest. */
async function complete(p: RolloutDriver, spec: JsonObject = {}): Promise<void> {
  const { a, clusters } = p.scene;
  await govern(p, { waves: [wave('canary', [a])], ...spec });
  await p.edit('v2');
  await p.succeeds('v2', ...clusters);
  await p.shows({ phase: 'Complete', revision: 2 });
}

describe.concurrent('a halt', () => {
  it('puts the canary back, repairs drift to that, and ends with the next change', async () => {
    const { scene, p, a, b } = await stage();
    await govern(p, { ...canaryThenProd(scene), ...ROLLBACK });
    const untouched = await p.versions(b);
    await p.edit('bad');
    await failsOn(p, 'bad', a);
    await p.reaches('v1', a);
    const rollback = { cause: 'Halted', toRevision: 1, pending: 0, restored: 1, compliant: 0 };
    await p.shows({ phase: 'RolledBack', revision: 2, rollback, failures: [{ cluster: a }] });
    await p.report(a);
    await p.shows({ rollback: { compliant: 1 }, message: expect.stringContaining('1 of 1 restored comply') });
    expect(await p.versions(b)).toEqual(untouched);
    expect(metadataOf((await scene.get(POLICIES, 'p')) ?? {}).generation).toBe(2);

    await scene.patch(POLICIES, scene.replicaName('p'), { spec: holding('tampered') }, a);
    await scene.delete(POLICIES, scene.replicaName('p'), b);
    await p.reaches('v1', a, b);

    await p.edit('v3');
    await p.succeeds('v3', a);
    await p.approve('prod');
    await p.succeeds('v3', b);
    expect((await p.shows({ phase: 'Complete' })).rollback).toBeUndefined();
  });

  it('only halts by default, and then an undo needs no waves', async () => {
    const { scene, p, a } = await stage();
    await govern(p, canaryThenProd(scene));
    await p.edit('bad');
    await failsOn(p, 'bad', a);
    await p.shows({ phase: 'Halted' });
    expect(valueOf(await scene.replica('p', a))).toBe('bad');
    await undo(p);
    await p.reaches('v1', a);
    await p.shows({ phase: 'RolledBack', rollback: { cause: 'Requested', staged: false } });
  });

  it('goes back past every revision that did not complete', async () => {
    const { scene, p, a } = await stage();
    await govern(p, { ...canaryThenProd(scene), ...ROLLBACK });
    await p.edit('v2');
    await p.succeeds('v2', a);
    await p.shows({ phase: 'AwaitingApproval' });
    await p.edit('bad');
    await failsOn(p, 'bad', a);
    await p.reaches('v1', a);
  });

  it("undoes an edit of a template's source and one of an override", async () => {
    const { scene, p, a } = await stage();
    await scene.create(configMap('values', { value: 'good' }));
    await govern(p, { ...canaryThenProd(scene), ...ROLLBACK }, valued('fromConfigMap "" "values" "value"'));
    await scene.patch(CONFIG_MAPS, 'values', { data: { value: 'bad' } });
    await failsOn(p, 'bad', a);
    await p.reaches('good', a);
    await scene.create(override('o', [a], replacing('worse')));
    await failsOn(p, 'worse', a);
    await p.reaches('good', a);
    await p.shows({ phase: 'RolledBack', revision: 3 });
  });

  it('ends without a write when the policy is reverted', async () => {
    const { p, a } = await stage();
    await govern(p, { waves: [wave('canary', [a])], ...ROLLBACK });
    await p.edit('bad');
    await failsOn(p, 'bad', a);
    await p.succeeds('v1', a);
    const before = await p.versions(...p.scene.clusters);
    await p.edit('v1');
    await p.shows({ phase: 'Complete', revision: 3 });
    expect(await p.versions(...p.scene.clusters)).toEqual(before);
  });

  it('is tried again on a retry', async () => {
    const { p, a, b } = await stage();
    await govern(p, { waves: [wave('canary', [a])], ...ROLLBACK });
    await p.edit('v2');
    await failsOn(p, 'v2', a);
    await p.reaches('v1', a);
    await p.annotate({ [ROLLOUT_ANNOTATIONS.retry]: 'again' });
    await p.succeeds('v2', a, b);
    await p.shows({ phase: 'Complete', revision: 3 });
  });

  it('takes the policy from a cluster that had none, within maxRemovals', async () => {
    const { scene, p, a, b } = await stage(3);
    await scene.create(rollout('p', { waves: [wave('canary', [a, b])], maxRemovals: 1, ...ROLLBACK }));
    await scene.place(policy('p', holding('bad')));
    await p.reaches('bad', a, b);
    await p.report(a, VIOLATION);
    const { removals } = await p.shows({ phase: 'RolledBack', removals: { held: true, clusters: 2 } });
    await scene.placedOn('p', [a, b]);
    await p.annotate({ [ROLLOUT_ANNOTATIONS.approveRemovals]: String(removals?.id) });
    await scene.placedOn('p', []);
    await p.shows({ phase: 'RolledBack', rollback: { pending: 0 } });
    await p.edit('fixed');
    await p.reaches('fixed', a, b);
  });

  it('keeps the random values that a cluster had', async () => {
    const { scene, p, a } = await stage(1);
    const random = (prefix: string) => templates(definition({ value: '{{hub randAlpha 20 hub}}', prefix }));
    await govern(p, ROLLBACK, random('good'));
    const drawn = String(valueOf(await scene.replica('p', a)));
    await scene.patch(POLICIES, 'p', { spec: random('bad') });
    await eventually(async () => expect(valueOf(await scene.replica('p', a))).not.toBe(drawn));
    await p.report(a, VIOLATION);
    await p.succeeds(drawn, a);
    await scene.patch(POLICIES, 'p', { spec: random('good') });
    await p.shows({ phase: 'Complete', revision: 3 });
    expect(valueOf(await scene.replica('p', a))).toBe(drawn);
  });
});

describe.concurrent('an undo of a completed revision', () => {
  it('goes through the waves, and stops where the earlier content fails', async () => {
    const { scene, p, a, b } = await stage();
    await complete(p);
    await undo(p);
    await failsOn(p, 'v1', a);
    await p.shows({
      phase: 'RolledBack',
      rollback: { staged: true, halted: true, pending: 1, nonCompliant: 1 },
    });
    expect(valueOf(await scene.replica('p', b))).toBe('v2');
    await p.report(a);
    await p.succeeds('v1', b);
    await p.shows({ phase: 'RolledBack', rollback: { halted: false, pending: 0, compliant: 2 } });
  });

  it('reaches every cluster at once with undo-now, through a pause and a shut window', async () => {
    const { scene, p, a, b } = await stage();
    await complete(p);
    await scene.create(maintenanceWindow(scene.namespace, [a, b], later()));
    await p.configure({ paused: true });
    await undo(p, ROLLOUT_ANNOTATIONS.undoNow);
    await p.reaches('v1', a, b);
  });

  it('makes the restored content what the next revision goes back to, and keeps one snapshot', async () => {
    const { p, a, b } = await stage();
    await complete(p, ROLLBACK);
    await undo(p, ROLLOUT_ANNOTATIONS.undoNow);
    await p.succeeds('v1', a, b);
    await p.edit('bad');
    await failsOn(p, 'bad', a);
    await p.reaches('v1', a);
    await eventually(async () => expect(await snapshotsOf(p)).toHaveLength(1));
  });

  it('leaves a cluster that joined afterwards with the policy', async () => {
    const { scene, p, a, b } = await stage();
    await complete(p);
    await scene.addCluster(scene.c);
    await scene.decide('p', [a, b, scene.c]);
    await p.reaches('v2', scene.c);
    await undo(p, ROLLOUT_ANNOTATIONS.undoNow);
    await p.shows({ rollback: { restored: 2, unrestorable: 1 } });
    expect(valueOf(await scene.replica('p', scene.c))).toBe('v2');
  });

  it('is refused once a change has passed without waves, since it would go back too far', async () => {
    const { p, a, b } = await stage();
    await complete(p);
    await p.configure({ waves: null });
    await p.shows({ observedGeneration: 2 });
    await p.scene.create(override('o', [a], replacing('v3')));
    await p.shows({ phase: 'Complete', revision: 3 });
    await undo(p, ROLLOUT_ANNOTATIONS.undoNow);
    await p.shows({ phase: 'Complete', rollbackError: expect.stringContaining('cannot be undone') });
    expect(valueOf(await p.scene.replica('p', b))).toBe('v2');
    await eventually(async () => expect(await snapshotsOf(p)).toEqual([]));
  });

  it('says so where nothing is stored, and does not bind the next revision', async () => {
    const { p, a } = await stage(1);
    await govern(p, ROLLBACK);
    await undo(p);
    await p.shows({ phase: 'Complete', rollbackError: expect.stringContaining('cannot be undone') });
    await p.edit('v2');
    await p.succeeds('v2', a);
    expect((await p.shows({ phase: 'Complete', revision: 2 })).rollbackError).toBeUndefined();
  });
});

it('holds a revision that it could not undo, and only where it has promised to', async () => {
  const [promising, halting] = [await stage(1), await stage(1)];
  await govern(promising.p, ROLLBACK);
  await govern(halting.p, { waves: [wave('all', [halting.a])] });
  const lift = world.proxy.fail({ verb: 'create', plural: ROLLOUT_SNAPSHOTS.plural }, 403, 'no such right');
  onTestFinished(lift);
  for (const { p } of [promising, halting]) {
    await p.edit('v2');
    await p.shows({ rollbackError: expect.stringContaining('no such right') });
  }
  await halting.p.reaches('v2', halting.a);
  expect(valueOf(await promising.scene.replica('p', promising.a))).toBe('v1');
  lift();
  await promising.p.reaches('v2', promising.a);
});

it('does not take a report on the undone content for one on the restored content', async () => {
  const { p, a } = await stage(1);
  await govern(p, ROLLBACK);
  await p.edit('v2');
  await p.succeeds('v2', a);
  await p.shows({ phase: 'Complete', revision: 2 });
  await undo(p, ROLLOUT_ANNOTATIONS.undoNow);
  await p.shows({ rollback: { restored: 1, compliant: 0 } });
  await p.report(a);
  await p.shows({ rollback: { compliant: 1 } });
});

it('takes the next change while the hub refuses the restored content', async () => {
  const { p, a } = await stage(1);
  await govern(p, ROLLBACK);
  await p.edit('bad');
  await p.reaches('bad', a);
  const lift = world.proxy.fail({ verb: 'update', plural: POLICIES.plural, namespace: a }, 403);
  onTestFinished(lift);
  await p.report(a, VIOLATION);
  await p.shows({ phase: 'RolledBack', rollback: { pending: 1 } });
  await p.edit('v3');
  await p.shows({ phase: 'Progressing', revision: 3 });
  lift();
  await p.reaches('v3', a);
});

it('sends nothing out again when the fleet changes during a restart, but does after an edit', async () => {
  const { scene, p, a, b, c } = await stage(3);
  await scene.create(configMap('values', { value: 'v1' }));
  await govern(p, { waves: [wave('all', [a, b, c])] }, valued('fromConfigMap "" "values" "value"'));
  await scene.patch(CONFIG_MAPS, 'values', { data: { value: 'v2' } });
  await p.succeeds('v2', a, b, c);
  const { snapshot } = await p.shows({ phase: 'Complete', revision: 2 });
  await undo(p, ROLLOUT_ANNOTATIONS.undoNow);
  await p.reaches('v1', a, b, c);
  await p.shows({ snapshot: { id: expect.not.stringMatching(snapshot?.id ?? '') } });

  await world.stopOperator();
  await scene.addCluster(`${c}-new`);
  await scene.decide('p', [a, b, `${c}-new`]);
  await world.restart();
  await p.shows({ phase: 'RolledBack', revision: 2, rollback: { restored: 2, unserved: 1 } });

  await world.stopOperator();
  await scene.patch(CONFIG_MAPS, 'values', { data: { value: 'v3' } });
  await world.restart();
  await p.reaches('v3', a, b);
});

it('restores nothing from a snapshot that someone has replaced', async () => {
  const { scene, p, a } = await stage();
  await govern(p, { ...canaryThenProd(scene), ...ROLLBACK });
  await p.edit('bad');
  await p.reaches('bad', a);
  await world.stopOperator();
  for (const part of await snapshotsOf(p))
    await scene.patch(ROLLOUT_SNAPSHOTS, versionOf(part).name, { data: 'forged' });
  await world.restart();
  await p.report(a, VIOLATION);
  await p.shows({
    phase: 'RolledBack',
    rollback: { unrestorable: 1 },
    rollbackError: expect.stringContaining('lost'),
  });
  expect(valueOf(await scene.replica('p', a))).toBe('bad');
});

it('rolls back a bad policy edit and a bad Secret edit, through a killed operator and two key rotations', async () => {
  let operator: OperatorProcess | undefined;
  const start = async (): Promise<void> => {
    operator = await startOperatorProcess({ kubeconfigPath: world.hub.kubeconfigPath });
  };
  onTestFinished(async () => {
    await operator?.stop();
    await world.restart();
  });
  await world.stopOperator();
  await start();
  const { scene, p, a, b } = await stage();
  await scene.create(secret('db', { password: 'the-good-one' }));
  await govern(p, { ...canaryThenProd(scene), ...ROLLBACK }, fromSecret('good'));
  const failThenRestore = async (hasBadContent: () => Promise<void>): Promise<void> => {
    await hasBadContent();
    for (const cluster of [a, a]) {
      await rotateKey(scene, cluster);
      await hasBadContent();
    }
    await operator?.stop('SIGKILL');
    await p.report(a, VIOLATION);
    await start();
    await p.shows({ phase: 'RolledBack', rollback: { restored: 1 } });
    await decryptsTo(scene, a, btoa('the-good-one'));
    expect(encodeJson(await scene.replica('p', a))).toContain('"prefix":"good"');
    await p.report(a);
    await p.shows({ rollback: { compliant: 1 } });
  };

  // The bad policy encrypts nothing, so no rotation touches its replica.
  await p.edit('bad');
  await failThenRestore(() => p.reaches('bad', a));
  await scene.patch(POLICIES, 'p', { spec: fromSecret('good') });
  await p.shows({ phase: 'Complete', revision: 3 });

  await scene.patch(SECRETS, 'db', { stringData: { password: 'the-bad-one' } });
  await failThenRestore(() => decryptsTo(scene, a, btoa('the-bad-one')));
  for (const cluster of [a, a, b, b]) await rotateKey(scene, cluster);
  for (const cluster of [a, b]) await decryptsTo(scene, cluster, btoa('the-good-one'));
  const stored = encodeJson([await snapshotsOf(p), await p.status()]);
  for (const text of ['the-good-one', btoa('the-good-one'), 'ConfigurationPolicy'])
    expect(stored).not.toContain(text);
});
