import { describe, expect, it, onTestFinished } from 'vitest';
import type { JsonObject } from '../../src/api/json.js';
import { MAINTENANCE_WINDOWS, MANAGED_CLUSTERS, POLICIES, SECRETS } from '../../src/api/resources.js';
import { ROLLOUT_ANNOTATIONS } from '../../src/api/rollout-status.js';
import { formatTime } from '../../src/api/time.js';
import { systemClock } from '../../src/runtime/clock.js';
import { decryptsTo, rotateKey } from '../support/keys.js';
import { definition, managedCluster, namespace, policy, secret, templates } from '../support/objects.js';
import { valued, valueOf, warningsOn } from '../support/rendered.js';
import { govern, holding, named, stageIn, wave, type RolloutDriver } from '../support/rollout.js';
import { current, HOUR_MS, later, maintenanceWindow, period } from '../support/windows.js';
import { eventually, useWorld, type Scene } from '../support/world.js';

/** Tests that move it run alone, and only ever move it forward. */
let offsetMs = 0;
const now = (): number => Date.now() + offsetMs;
const world = useWorld({ clock: { ...systemClock, now } });
const stage = (clusters?: number) => stageIn(world, clusters);
const VIOLATION = 'NonCompliant; violation - configmaps [app] found but not as specified';
const ENFORCING = { ...holding('v1'), remediationAction: 'enforce' };

/** The window has the name of the scene's namespace. */
const addWindow = (scene: Scene, clusters: readonly string[], spec: JsonObject) =>
  scene.create(maintenanceWindow(scene.namespace, clusters, spec));
const editWindow = (scene: Scene, spec: JsonObject) =>
  scene.patch(MAINTENANCE_WINDOWS, scene.namespace, { spec });
const windowShows = (scene: Scene, fields: object) =>
  eventually(async () =>
    expect(await scene.statusOf(MAINTENANCE_WINDOWS, scene.namespace)).toMatchObject(fields),
  );

async function delivered(clusters = 2, content: JsonObject = holding('v1')) {
  const staged = await stage(clusters);
  await staged.scene.place(policy('p', content));
  await staged.scene.placedOn('p', staged.scene.clusters);
  return staged;
}

/** Waits until the operator has held a change of the policy, and then checks what the cluster has. */
async function keeps(
  { scene, name }: RolloutDriver,
  value: string | undefined,
  cluster: string,
): Promise<void> {
  await eventually(async () =>
    expect((await scene.events(name)).map(({ reason }) => reason)).toContain('WindowShut'),
  );
  await world.settle();
  const replica = (await scene.replicas(name))[cluster];
  expect(replica && valueOf(replica)).toBe(value);
}

describe.concurrent('a shut window', () => {
  it('holds an edit, a new policy and a removal on its clusters alone, until it opens', async () => {
    const { scene, p, a, b } = await delivered();
    await scene.place(policy('old'));
    await scene.placedOn('old', [a, b]);
    const times = later();
    await addWindow(scene, [a], times);
    await p.edit('v2');
    await scene.place(policy('new'));
    await scene.delete(POLICIES, 'old');
    await p.reaches('v2', b);
    await keeps(p, 'v1', a);
    await scene.placedOn('new', [b]);
    await scene.placedOn('old', [a]);
    await windowShows(scene, { state: 'Shut', clusters: 1, openClusters: 0, nextOpening: times.start });

    await editWindow(scene, current());
    await p.reaches('v2', a);
    await scene.placedOn('new', [a, b]);
    await scene.placedOn('old', []);
  });

  it('is a freeze that wins over an open window, and lets only an urgent policy through', async () => {
    const { scene, p, a } = await delivered(1);
    await scene.create(maintenanceWindow(`${scene.namespace}-open`, [a], current()));
    await addWindow(scene, [a], { action: 'Deny', ...current() });
    await p.edit('v2');
    await keeps(p, 'v1', a);
    await editWindow(scene, { urgentPolicies: [{ namespace: 'elsewhere', name: 'p' }] });
    await keeps(p, 'v1', a);
    await editWindow(scene, { urgentPolicies: [{ namespace: scene.namespace, name: 'p' }] });
    await p.reaches('v2', a);
  });

  it('lets a key rotation and the repair of an edited replica pass', async () => {
    const { scene, p, a } = await stage(1);
    await scene.create(secret('db', { password: 'old' }));
    await scene.place(policy('p', valued('fromSecret "" "db" "password"')));
    await decryptsTo(scene, a, btoa('old'));
    await addWindow(scene, [a], later());
    await windowShows(scene, { state: 'Shut' });
    await rotateKey(scene, a);
    await decryptsTo(scene, a, btoa('old'));
    await scene.patch(POLICIES, scene.replicaName('p'), { spec: holding('tampered') }, a);
    await decryptsTo(scene, a, btoa('old'));

    await scene.patch(SECRETS, 'db', { stringData: { password: 'new' } });
    await keeps(p, String(valueOf(await scene.replica('p', a))), a);
    await rotateKey(scene, a);
    await decryptsTo(scene, a, btoa('old'));
  });

  it.each(['Pass', 'Hold'])(
    "with newClusters %s decides on a new cluster's first policies",
    async (newClusters) => {
      const { scene, p, a, b } = await delivered(1);
      await scene.place(policy('q'));
      await scene.placedOn('q', [a]);
      await addWindow(scene, [a, b], { ...later(), newClusters });
      await scene.create(namespace(b), managedCluster(b, { name: b }));
      await scene.decide('p', [a, b]);
      if (newClusters === 'Hold') return keeps(p, undefined, b);
      await p.reaches('v1', b);
      await scene.decide('q', [a, b]);
      await scene.placedOn('q', [a, b]);
      await p.edit('v2');
      await keeps(p, 'v1', b);
    },
  );

  it('is what an invalid one amounts to, and that says why', async () => {
    const { scene, p, a } = await delivered(1);
    await addWindow(scene, [a], { action: 'Deny', schedule: '0 25 * * *', duration: '1h' });
    await p.edit('v2');
    await keeps(p, 'v1', a);
    await windowShows(scene, {
      state: 'Invalid',
      message: expect.stringContaining('hour'),
      conditions: [{ status: 'False' }],
    });
    expect(await warningsOn(scene, 'p')).toContain('is invalid: schedule is not a cron expression');
    await scene.delete(MAINTENANCE_WINDOWS, scene.namespace);
    await p.reaches('v2', a);
  });

  it("takes each cluster's zone from its annotation, and holds one that lacks it", async () => {
    const { scene, p, a, b, c } = await delivered(3);
    const setZone = (cluster: string, zone: string) =>
      scene.patch(MANAGED_CLUSTERS, cluster, { metadata: { annotations: { zone } } });
    await setZone(a, 'UTC');
    await setZone(b, 'Asia/Tokyo');
    const schedule = `0 ${new Date().getUTCHours()} * * *`;
    await addWindow(scene, [a, b, c], { schedule, duration: '3h', timeZoneAnnotation: 'zone' });
    await p.edit('v2');
    await p.reaches('v2', a);
    for (const cluster of [b, c]) await keeps(p, 'v1', cluster);
    await windowShows(scene, { state: 'Invalid', openClusters: 1, message: expect.stringContaining(c) });
    await setZone(c, 'Etc/UTC');
    await p.reaches('v2', c);
    await windowShows(scene, { state: 'Partial', openClusters: 2 });
  });

  it("takes no place in a wave, and is in the rollout's status", async () => {
    const { scene, p, a, b } = await stage();
    await govern(p, { waves: [wave('all', [a, b], { maxConcurrency: 1 })] });
    const times = later();
    await addWindow(scene, [a], times);
    await p.edit('v2');
    await p.succeeds('v2', b);
    await p.shows({ phase: 'Progressing', progress: '1/2', shutClusters: 1, nextOpening: times.start });
    await editWindow(scene, current());
    await p.succeeds('v2', a);
    expect((await p.shows({ phase: 'Complete' })).nextOpening).toBeUndefined();
  });
});

describe.concurrent('enforcement: InWindow', () => {
  const IN_WINDOW = { enforcement: 'InWindow' };

  it('informs outside the window, held or not, and begins no revision', async () => {
    const { scene, p, a, b } = await stage();
    await govern(p, { waves: [wave('all', [a, b])] }, ENFORCING);
    await addWindow(scene, [a], { ...later(), ...IN_WINDOW });
    await scene.actsAs('p', { [a]: 'inform', [b]: 'enforce' });
    await editWindow(scene, current());
    await scene.actsAs('p', { [a]: 'enforce', [b]: 'enforce' });
    await p.shows({ phase: 'Complete', revision: 1 });

    await p.configure({ paused: true });
    await p.edit('v2');
    await p.shows({ phase: 'Paused', revision: 2 });
    await editWindow(scene, later());
    await scene.actsAs('p', { [a]: 'inform', [b]: 'enforce' });
    await scene.delete(MAINTENANCE_WINDOWS, scene.namespace);
    await scene.actsAs('p', { [a]: 'enforce', [b]: 'enforce' });
    await p.reaches('v1', a);
    await p.shows({ revision: 2 });
  });

  it('does not count as a failure a violation that it may not repair', async () => {
    const { scene, p, a } = await stage(1);
    await govern(p, { failureDelay: '1s', onFailure: 'Rollback' }, ENFORCING);
    await addWindow(scene, [a], { ...current(), ...IN_WINDOW });
    await p.edit('v2');
    await p.reaches('v2', a);
    await editWindow(scene, later());
    await scene.actsAs('p', { [a]: 'inform' });
    await p.report(a, VIOLATION);
    const reportedAt = Date.now();
    await eventually(() => expect(Date.now()).toBeGreaterThan(reportedAt + 2000));
    await p.shows({ phase: 'Progressing', failed: 0 });
    await editWindow(scene, current());
    await p.reaches('v1', a);

    // The restored content must be able to repair the cluster, though the window shuts.
    await editWindow(scene, later());
    await windowShows(scene, { state: 'Shut' });
    await world.settle();
    await scene.actsAs('p', { [a]: 'enforce' });
  });

  it('lets an urgent edit through beside a removal that it holds', async () => {
    const { scene, p, a } = await delivered(1);
    await scene.place(policy('old', ENFORCING));
    await scene.placedOn('old', [a]);
    await addWindow(scene, [a], {
      ...later(),
      ...IN_WINDOW,
      urgentPolicies: [{ namespace: scene.namespace, name: 'p' }],
    });
    await scene.delete(POLICIES, 'old');
    await scene.actsAs('old', { [a]: 'inform' });
    await p.edit('v2');
    await p.reaches('v2', a);
  });

  it('enforces again before a rollback drops a template that prunes', async () => {
    const { scene, p, a } = await stage(1);
    await govern(p, { onFailure: 'Rollback' }, ENFORCING);
    await scene.patch(POLICIES, 'p', {
      spec: templates(definition({ value: 'v2', pruneObjectBehavior: 'DeleteAll' }, 'other')),
    });
    await p.reaches('v2', a);
    await addWindow(scene, [a], { ...later(), ...IN_WINDOW });
    await scene.actsAs('p', { [a]: 'inform' });
    await p.annotate({ [ROLLOUT_ANNOTATIONS.undo]: '2' });
    await scene.actsAs('p', { [a]: 'enforce' });
    expect(valueOf(await scene.replica('p', a))).toBe('v2');
    await p.reaches('v1', a);
  });

  it('enforces again before it removes a policy that prunes, and keeps its successor from fighting it', async () => {
    const pruning = {
      ...templates(definition({ pruneObjectBehavior: 'DeleteAll' })),
      remediationAction: 'enforce',
    };
    const { scene, a } = await delivered(1, pruning);
    await addWindow(scene, [a], { ...later(), ...IN_WINDOW });
    await scene.delete(POLICIES, 'p');
    await scene.place(policy('renamed', pruning));
    await scene.actsAs('p', { [a]: 'inform' });
    await editWindow(scene, current());
    await scene.actsAs('p', { [a]: 'enforce' });
    await world.settle();
    expect(await scene.replicas('renamed')).toEqual({});
    await scene.placedOn('p', []);
    await scene.placedOn('renamed', [a]);
  });
});

it('holds a change behind a window and a label that its watches have yet to show', async () => {
  const { scene, p, a } = await delivered(1);
  const lifts = [MAINTENANCE_WINDOWS, MANAGED_CLUSTERS].map((resource) => world.proxy.holdWatches(resource));
  onTestFinished(() => lifts.forEach((lift) => lift()));
  await addWindow(scene, [], { ...later(), clusterSelector: named(`${a}-renamed`) });
  await scene.patch(MANAGED_CLUSTERS, a, { metadata: { labels: { name: `${a}-renamed` } } });
  await p.edit('v2');
  await keeps(p, 'v1', a);
});

it('lets an unused grant lapse, and stops the deadline, while the window is shut', async () => {
  const { scene, p, a, b } = await stage();
  await govern(p, { waves: [wave('all', [a, b])], progressDeadline: '10m' });
  await addWindow(scene, [a, b], current());
  const lift = world.proxy.fail({ verb: 'update', plural: POLICIES.plural, namespace: b });
  onTestFinished(lift);
  await p.edit('v2');
  await p.reaches('v2', a);
  await p.shows({ waves: [{ progressing: 2 }, {}] });
  await editWindow(scene, later());
  await p.shows({ waves: [{ progressing: 1, waiting: 1 }, {}], shutClusters: 1 });
  lift();

  offsetMs += HOUR_MS / 2;
  await p.configure({ failureDelay: '1m' });
  await p.shows({ phase: 'Progressing', observedGeneration: 2, failed: 0 });
  await keeps(p, 'v1', b);
  await editWindow(scene, period(-HOUR_MS, HOUR_MS, now()));
  await p.succeeds('v2', b);
  await p.shows({ phase: 'Progressing', progress: '1/2', failed: 0 });

  offsetMs += HOUR_MS / 4;
  await p.configure({ failureDelay: '2m' });
  await p.shows({ phase: 'Halted', failures: [{ cluster: a, reason: 'DeadlineExceeded' }] });
});

it('opens and shuts by its schedule, with a restart across each', async () => {
  const { scene, p, a } = await delivered(1, ENFORCING);
  const DAY_MS = 24 * HOUR_MS;
  const opening = Math.ceil(now() / DAY_MS) * DAY_MS + 2 * HOUR_MS;
  const restartAt = async (time: number): Promise<void> => {
    await world.stopOperator();
    offsetMs = time - Date.now();
    await world.restart();
  };
  await restartAt(opening - HOUR_MS);
  await addWindow(scene, [a], { schedule: '0 2 * * *', duration: '2h', enforcement: 'InWindow' });
  await p.edit('v2');
  await keeps(p, 'v1', a);
  await scene.actsAs('p', { [a]: 'inform' });

  await restartAt(opening - 2000);
  await p.reaches('v2', a);
  expect(now()).toBeGreaterThanOrEqual(opening);
  await scene.actsAs('p', { [a]: 'enforce' });
  await windowShows(scene, { state: 'Open', nextClosing: formatTime(opening + 2 * HOUR_MS) });

  await restartAt(opening + 2 * HOUR_MS - 2000);
  await scene.actsAs('p', { [a]: 'inform' });
  expect(now()).toBeGreaterThanOrEqual(opening + 2 * HOUR_MS);
  await windowShows(scene, { state: 'Shut', nextOpening: formatTime(opening + DAY_MS) });

  // An edit that was made while the window was open, and no operator ran, has missed it.
  await restartAt(opening + DAY_MS);
  await scene.actsAs('p', { [a]: 'enforce' });
  await world.stopOperator();
  await p.edit('v3');
  await restartAt(opening + DAY_MS + 3 * HOUR_MS);
  await scene.actsAs('p', { [a]: 'inform' });
  expect(valueOf(await scene.replica('p', a))).toBe('v2');
});
