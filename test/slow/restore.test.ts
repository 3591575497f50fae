import { afterEach, beforeEach, describe, expect, test } from 'vitest';
import { SET_BINDINGS } from '../../src/api/cluster-resources.js';
import { CONFIG_MAPS, PLACEMENT_BINDINGS, PLACEMENT_DECISIONS, POLICIES } from '../../src/api/resources.js';
import { collectionPath } from '../../src/kube/paths.js';
import { systemClock, type Clock } from '../../src/runtime/clock.js';
import {
  binding,
  configMap,
  definition,
  manifest,
  placement,
  policy,
  templates,
} from '../support/objects.js';
import { isWrite, type ApiRequest } from '../support/proxy.js';
import { eventually, useWorld, type Scene } from '../support/world.js';

/** Back-offs are short. The time that a watch may be silent is not, so that no test relies on it. */
const clock: Clock = {
  ...systemClock,
  after: (delayMs, callback) =>
    systemClock.after(delayMs <= 30_000 ? Math.min(delayMs, 1000) : delayMs, callback),
};
const world = useWorld({ hub: {}, clock, operator: { standalone: { namespace: 'default' } } });

const restoresLogged = () => world.logs.filter(({ msg }) => String(msg).includes('restored from a backup'));
const everywhere = (name: string, spec = {}) => [
  placement(name),
  binding(name, name, [name]),
  policy(name, spec),
];
const severity = (value: string) => templates(definition({ severity: value }));
const hasSeverity = (scene: Scene, root: string, value: string) =>
  eventually(async () => expect((await scene.replica(root, scene.a)).spec).toMatchObject(severity(value)));

let scene: Scene;
let clusters = 0;
beforeEach(async () => {
  scene = await world.scene(1);
  clusters++;
  await scene.create(manifest(SET_BINDINGS, 'global', { spec: { clusterSet: 'global' } }));
  await scene.create(everywhere('kept', severity('low')));
  await hasSeverity(scene, 'kept', 'low');
  await eventually(async () =>
    expect((await scene.statusOf(POLICIES, 'kept'))?.status).toHaveLength(clusters),
  );
  world.logs.length = 0;
});
afterEach(async () => {
  await world.client.request({ method: 'DELETE', path: collectionPath(POLICIES, scene.namespace) });
  await eventually(async () => expect(await world.client.list(POLICIES)).toEqual([]));
});

describe.each([false, true])('a restore with bumpRevision %s', (bumpRevision) => {
  test('is noticed, and the operator goes on from what the hub has now', async () => {
    const looksUp = severity('{{hub fromConfigMap "" "source" "severity" hub}}');
    await scene.create(configMap('source', { severity: 'low' }), everywhere('lookup', looksUp));
    await scene.create(everywhere('deleted'));
    await Promise.all([hasSeverity(scene, 'lookup', 'low'), scene.replica('deleted', scene.a)]);
    const snapshot = await world.hub.snapshot();
    await scene.patch(POLICIES, 'kept', { spec: severity('high') });
    await scene.patch(CONFIG_MAPS, 'source', { data: { severity: 'high' } });
    await scene.delete(POLICIES, 'deleted');
    await scene.create(everywhere('late'));
    await Promise.all([hasSeverity(scene, 'kept', 'high'), hasSeverity(scene, 'lookup', 'high')]);
    await Promise.all([scene.placedOn('deleted', []), scene.replica('late', scene.a)]);

    // The operator comes back only when the generation, and the revision, have been given out again.
    const reconnect = world.proxy.sever();
    await world.hub.restore(snapshot, { bumpRevision });
    await scene.patch(POLICIES, 'kept', { spec: severity('critical') });
    for (let index = 0; index < 100; index++) await scene.create(configMap(`filler-${index}`, {}));
    reconnect();

    await hasSeverity(scene, 'kept', 'critical');
    expect(restoresLogged()).toMatchObject([{ evidence: expect.any(String) }]);
    await scene.patch(CONFIG_MAPS, 'source', { data: { severity: 'medium' } });
    await scene.patch(POLICIES, 'deleted', { spec: severity('medium') });
    await Promise.all([hasSeverity(scene, 'lookup', 'medium'), hasSeverity(scene, 'deleted', 'medium')]);
    expect(await scene.replicas('late')).toEqual({});
  });

  test('gets no write from a stale cache, even if no watch shows a break', async () => {
    const snapshot = await world.hub.snapshot();
    const isLate = (request: ApiRequest) => request.verb === 'create' && request.name.includes('late');
    const lift = world.proxy.fail(isLate);
    await scene.create(placement('late'), binding('late', 'kept', ['late']), policy('late'));
    for (const { plural } of [POLICIES, PLACEMENT_DECISIONS])
      await eventually(() =>
        expect(world.proxy.seen(isLate)).toContainEqual(expect.objectContaining({ plural })),
      );

    world.proxy.silenceWatches();
    await world.hub.restore(snapshot, { bumpRevision });
    world.proxy.requests.length = 0;
    lift();

    await eventually(() => expect(restoresLogged().length + world.proxy.count(isLate)).toBeGreaterThan(0));
    expect(world.proxy.seen(isLate)).toEqual([]);
    await scene.patch(POLICIES, 'kept', { spec: severity('high') });
    await hasSeverity(scene, 'kept', 'high');
    expect(world.proxy.seen(isLate)).toEqual([]);
  });
});

test('a restore that only undoes a deletion is noticed', async () => {
  await scene.create(binding('unused', 'absent', ['absent']));
  // A write of the operator's own would be other evidence.
  const lift = world.proxy.fail((request) => isWrite(request) && !request.plural.endsWith('reviews'));
  await world.restart();
  const snapshot = await world.hub.snapshot();
  const cached = world.operator.footprint().caches!;
  await scene.delete(PLACEMENT_BINDINGS, 'unused');
  await eventually(() => expect(world.operator.footprint().caches).toBeLessThan(cached));
  await world.hub.restore(snapshot, { bumpRevision: true });
  await eventually(() =>
    expect(restoresLogged()).toMatchObject([{ evidence: expect.stringContaining('is back') }]),
  ).finally(lift);
});

test('a short disconnection lists nothing, and a restart of the API server is no restore', async () => {
  const watches = world.proxy.openWatches().length;
  world.proxy.requests.length = 0;
  world.proxy.dropWatches();
  await eventually(() => expect(world.proxy.count({ verb: 'watch' })).toBeGreaterThanOrEqual(watches));
  expect(world.proxy.seen(({ url, namespace }) => !namespace && url.includes('limit=500'))).toEqual([]);
  expect(world.proxy.seen((request) => isWrite(request) && request.plural === 'policies')).toEqual([]);

  const reconnect = world.proxy.sever();
  await scene.patch(POLICIES, 'kept', { spec: severity('high') });
  await world.hub.stopApiServer();
  await world.hub.compact();
  await world.hub.startApiServer();
  reconnect();
  await hasSeverity(scene, 'kept', 'high');
  expect(restoresLogged()).toEqual([]);
});
