import { describe, expect, it } from 'vitest';
import { valueAt } from '../../src/api/json.js';
import { versionOf } from '../../src/api/object.js';
import {
  MANAGED_CLUSTERS,
  PLACEMENT_BINDINGS,
  PLACEMENT_DECISIONS,
  POLICIES,
} from '../../src/api/resources.js';
import { LABELS } from '../../src/api/well-known.js';
import { DEFAULT_OPTIONS } from '../../src/operator/options.js';
import { binding, namespace, policy, selecting } from '../support/objects.js';
import { isWrite } from '../support/proxy.js';
import { expectStatus, row } from '../support/status.js';
import { eventually, useWorld, type Scene } from '../support/world.js';

const world = useWorld();

const copy = (name: string, namespace: string) =>
  policy(name, {}, { namespace, labels: { [LABELS.rootPolicy]: name } });

/** A second read of the root shows that the first was weighed, and did not end in a delete. */
async function expectDeleteRefused(scene: Scene): Promise<void> {
  await eventually(() =>
    expect(
      world.proxy.count({ verb: 'get', plural: 'policies', namespace: scene.namespace }),
    ).toBeGreaterThan(1),
  );
  expect(world.proxy.seen({ verb: 'delete', namespace: scene.a })).toEqual([]);
}

describe.concurrent('drift and clean-up', () => {
  it('undoes edits in place, and keeps finalizers and status', async () => {
    const s = await world.scene(1);
    const [name, finalizers] = [s.replicaName('p'), ['example.com/agent']];
    await s.place(policy('p'));
    await s.report('p', s.a, 'Compliant');
    const original = await s.replica('p', s.a);
    const owned = (replica: typeof original) => [
      replica.spec,
      replica.status,
      ...['uid', 'labels', 'annotations'].map((field) => valueAt(replica, 'metadata', field)),
    ];
    for (const drift of [
      { metadata: { finalizers }, spec: { remediationAction: 'enforce' } },
      { metadata: { annotations: { added: 'x' } } },
      { metadata: { labels: null } },
    ]) {
      await s.patch(POLICIES, name, drift, s.a);
      await eventually(async () => expect(owned(await s.replica('p', s.a))).toEqual(owned(original)));
    }
    expect(await s.replica('p', s.a)).toMatchObject({ metadata: { finalizers } });

    await s.delete(POLICIES, name, s.a);
    await s.patch(POLICIES, name, { metadata: { finalizers: null } }, s.a);
    expect(versionOf(await s.replica('p', s.a)).uid).not.toBe(versionOf(original).uid);
  });

  it('keeps the replicas of a terminating root until it is gone', async () => {
    const s = await world.scene(1);
    await s.place(policy('p', {}, { finalizers: ['example.com/hold'] }));
    await s.delete(POLICIES, 'p');
    await s.patch(POLICIES, 'p', { spec: { remediationAction: 'enforce' } });
    await s.actsAs('p', { [s.a]: 'enforce' });
    await s.patch(POLICIES, 'p', { metadata: { finalizers: null } });
    await s.placedOn('p', []);
  });

  it('deletes strays and hand-made replicas, and logs the strays', async () => {
    const s = await world.scene(1);
    await s.create(
      policy('stray', {}, { namespace: s.a }),
      copy('undotted', s.a),
      copy(s.replicaName('none'), s.a),
    );
    await eventually(async () => expect(await world.client.list(POLICIES, { namespace: s.a })).toEqual([]));
    await eventually(() =>
      expect(world.logs).toContainEqual(expect.objectContaining({ level: 'warn', policy: `${s.a}/stray` })),
    );
  });

  it('leaves foreign copies alone', async () => {
    const s = await world.scene(1);
    await s.create(
      namespace(s.b),
      copy('undotted', s.b),
      copy(s.replicaName('p'), s.b),
      copy('far.q', s.namespace),
    );
    await world.expectNoWrites([s.b], async () => {
      await s.create(binding('foreign', 'p', ['far.q']));
      await s.place(policy('p'));
      await s.placedOn('p', [s.a, s.b]);
      await s.patch(POLICIES, 'p', { spec: { disabled: true } });
      await s.placedOn('p', [s.b]);
    });
    expect(await s.get(POLICIES, 'far.q')).not.toHaveProperty('status');
    expect(await s.replicas('far.q')).toEqual({});
  });
});

describe('with late watches', () => {
  it('deletes nothing while a new binding has yet to be seen', async () => {
    const s = await world.scene(1);
    await s.create(selecting('next', [s.a]));
    await s.place(policy('p'));
    await expectStatus(s, POLICIES, 'p', {
      placement: [{ placementBinding: 'p', placement: 'p' }],
      status: [row(s.a)],
    });
    await s.placedOn('p', [s.a]);
    const lift = world.proxy.holdWatches(PLACEMENT_BINDINGS);
    await s.create(binding('next', 'next', ['p']));
    await s.decide('p', []);
    await expectDeleteRefused(s).finally(lift);
    await expectStatus(s, POLICIES, 'p', {
      placement: ['next', 'p'].map((name) => ({ placementBinding: name, placement: name })),
      status: [row(s.a)],
    });
  });

  it('deletes nothing where the ManagedCluster has gone unseen', async () => {
    const s = await world.scene(1);
    await s.place(policy('p'));
    await s.placedOn('p', [s.a]);
    const lift = world.proxy.holdWatches(MANAGED_CLUSTERS);
    await s.delete(MANAGED_CLUSTERS, s.a);
    await s.create(policy('now-a-root', {}, { namespace: s.a }));
    await s.decide('p', []);
    await expectDeleteRefused(s).finally(lift);
    await eventually(async () => expect((await s.get(POLICIES, 'now-a-root', s.a))?.status).toEqual({}));
  });

  it('ends with a replica after its cluster has left and rejoined fifty times', async () => {
    const s = await world.scene();
    await s.place(policy('p'), [s.a]);
    const lifts = [world.proxy.delayWatches(POLICIES, 150), world.proxy.delayWatches(PLACEMENT_DECISIONS, 5)];
    for (let round = 0; round < 50; round++) {
      await s.decide('p', []);
      if (round % 10 === 0) await s.placedOn('p', []);
      await s.decide('p', [s.a]);
    }
    await s.decide('p', s.clusters);
    await s.placedOn('p', s.clusters);
    for (const lift of lifts) lift();
    await world.settle();
    expect(Object.keys(await s.replicas('p'))).toEqual(s.clusters);
  });
});

describe('across a restart', () => {
  it('catches up on what changed meanwhile, and rewrites nothing else', async () => {
    const [s, still] = [await world.scene(), await world.scene(1)];
    for (const name of ['deleted', 'moved']) await s.place(policy(name));
    await still.place(policy('p'));
    await Promise.all([
      s.placedOn('deleted', s.clusters),
      s.placedOn('moved', s.clusters),
      still.placedOn('p', [still.a]),
    ]);
    await expectStatus(still, POLICIES, 'p', {
      placement: [{ placementBinding: 'p', placement: 'p' }],
      status: [row(still.a)],
    });
    await world.expectNoWrites([still.namespace, still.a], async () => {
      await world.stopOperator();
      await s.delete(POLICIES, 'deleted');
      await s.decide('moved', [s.b]);
      await s.patch(POLICIES, 'moved', { spec: { remediationAction: 'enforce' } });
      await world.restart();
      await s.placedOn('deleted', []);
      await s.actsAs('moved', { [s.b]: 'enforce' });
    });
  });

  it('puts an edit ahead of the replay', async () => {
    // The edit shares the backlog's namespace, since another's would get a spare worker.
    const s = await world.scene(2);
    const names = ['q1', 'q2', 'q3', 'q4', 'q5', 'q6'];
    await s.place(policy('p'), [s.a]);
    await s.placedOn('p', [s.a]);
    await world.stopOperator();
    await s.create(
      selecting('x', [s.b]),
      binding('b', 'x', names),
      names.map((name) => policy(name)),
    );
    const replayed = { verb: 'create', plural: 'policies', namespace: s.b } as const;
    const lift = world.proxy.holdRequests(replayed);
    await world.restart({ concurrency: { ...DEFAULT_OPTIONS.concurrency, replicatedPolicy: 1 } });
    await eventually(() => expect(world.proxy.count(replayed)).toBe(1));

    // The root's status shows that the edit has been planned, while the only worker is held.
    await s.patch(POLICIES, 'p', { spec: { disabled: true } });
    await expectStatus(s, POLICIES, 'p', { placement: [{ placementBinding: 'p', placement: 'p' }] });
    const mark = world.proxy.requests.length;
    lift();
    await eventually(() => expect(world.proxy.count(replayed)).toBe(names.length));
    const order = world.proxy.requests
      .slice(mark)
      .filter((request) => isWrite(request) && [s.a, s.b].includes(request.namespace));
    expect(order.map(({ verb }) => verb)).toEqual(['delete', ...names.slice(1).map(() => 'create')]);
  });
});
