import { describe, expect, it, onTestFinished } from 'vitest';
import { encodeJson } from '../../src/api/json-codec.js';
import type { JsonObject } from '../../src/api/json.js';
import { metadataOf } from '../../src/api/object.js';
import {
  CRDS,
  MANAGED_CLUSTERS,
  PLACEMENT_BINDINGS,
  POLICIES,
  POLICY_OVERRIDES,
  POLICY_ROLLOUTS,
} from '../../src/api/resources.js';
import { ROLLOUT_ANNOTATIONS } from '../../src/api/rollout-status.js';
import { readEvents } from '../../src/kube/watch-stream.js';
import { binding, definition, policy, selecting, templates } from '../support/objects.js';
import { markedWith, valued, valueOf, warningsOn } from '../support/rendered.js';
import {
  canaryThenProd,
  govern,
  holding,
  MANUAL,
  override,
  replacing,
  rollout,
  stageIn,
  wave,
  type RolloutDriver,
} from '../support/rollout.js';
import { eventually, useWorld } from '../support/world.js';

const world = useWorld();
const stage = (clusters?: number) => stageIn(world, clusters);
const VIOLATION = 'NonCompliant; violation - configmaps [app] found but not as specified';
const enforcing = (value: string): JsonObject => ({ ...holding(value), remediationAction: 'enforce' });

/** As from Git or a backup: with its annotations, and without its status. */
async function recreate({ scene }: RolloutDriver, spec: JsonObject): Promise<void> {
  const { annotations } = metadataOf((await scene.get(POLICY_ROLLOUTS, 'p')) ?? {});
  await scene.delete(POLICY_ROLLOUTS, 'p');
  await scene.create({ ...rollout('p', spec), metadata: { name: 'p', annotations } });
}

/** Each phase that the rollout has from now on. */
async function phasesOf({ scene }: RolloutDriver): Promise<Set<unknown>> {
  const [phases, abort] = [new Set<unknown>(), new AbortController()];
  const { resourceVersion } = metadataOf((await scene.get(POLICY_ROLLOUTS, 'p')) ?? {});
  const options = { namespace: scene.namespace, resourceVersion, timeoutSeconds: 300, signal: abort.signal };
  const watching = readEvents(await world.client.watch(POLICY_ROLLOUTS, options), ({ type, object }) => {
    if (type === 'MODIFIED') phases.add(Object(object.status).phase);
  }).catch((error) => expect(abort.signal.aborted, String(error)).toBe(true));
  onTestFinished(() => (abort.abort(), watching));
  return phases;
}

describe.concurrent('an approval', () => {
  it('from before the rollout was recreated approves no edit', async () => {
    const { scene, p, a, b } = await stage();
    await govern(p, canaryThenProd(scene));
    await p.edit('v2');
    await p.succeeds('v2', a);
    const approved = await p.approve('prod');
    await p.succeeds('v2', b);
    await p.shows({ phase: 'Complete' });
    await recreate(p, canaryThenProd(scene));
    await p.shows({ phase: 'Complete', revision: approved + 1 });
    await p.edit('v3');
    await p.succeeds('v3', a);
    await p.shows({ phase: 'AwaitingApproval' });
    expect(valueOf(await scene.replica('p', b))).toBe('v2');
    await p.approve('prod');
    await p.reaches('v3', b);
  });

  it('from before the rollout was recreated approves no withdrawal', async () => {
    const { scene, p, a, b } = await stage(3);
    await govern(p, { maxRemovals: 0 });
    await scene.decide('p', [a, b]);
    await p.shows({ removals: { id: 1, held: true } });
    await p.annotate({ [ROLLOUT_ANNOTATIONS.approveRemovals]: '1' });
    await scene.placedOn('p', [a, b]);
    await recreate(p, { maxRemovals: 0 });
    await p.shows({ phase: 'Complete' });
    await scene.delete(PLACEMENT_BINDINGS, 'p');
    await p.shows({ removals: { id: 2, held: true } });
    await world.settle();
    await scene.placedOn('p', [a, b]);
  });

  it('that names a revision still to come approves nothing', async () => {
    const { scene, p, a, b } = await stage();
    await govern(p, canaryThenProd(scene));
    await p.annotate({ [ROLLOUT_ANNOTATIONS.approveWave('prod')]: '2' });
    await p.edit('v2');
    await p.succeeds('v2', a);
    await p.shows({ phase: 'AwaitingApproval', revision: 3 });
    expect(valueOf(await scene.replica('p', b))).toBe('v1');
  });

  it('is still needed by a cluster that leaves and returns', async () => {
    const { scene, p, a, b } = await stage();
    await govern(p, canaryThenProd(scene));
    await p.edit('v2');
    await p.succeeds('v2', a);
    await p.shows({ phase: 'AwaitingApproval' });
    await scene.decide('p', [a]);
    await p.shows({ phase: 'Complete' });
    await scene.placedOn('p', [a]);
    await scene.decide('p', [a, b]);
    await p.shows({ phase: 'AwaitingApproval', currentWave: 'prod' });
    await scene.placedOn('p', [a]);
    await p.approve('prod');
    await p.reaches('v2', b);
  });

  it('is still needed by later waves when those who waited for it have left', async () => {
    const { scene, p, a, b, c } = await stage(3);
    await govern(p, canaryThenProd(scene));
    await p.edit('v2');
    await p.succeeds('v2', a);
    await p.shows({ phase: 'AwaitingApproval' });
    await scene.decide('p', [a, c]);
    await p.shows({ phase: 'AwaitingApproval', waves: [{}, { clusters: 0 }, { waiting: 1 }] });
    expect(valueOf(await scene.replica('p', c))).toBe('v1');
    await p.approve('prod');
    await p.reaches('v2', c);
    await scene.decide('p', [a, b, c]);
    await p.reaches('v2', b);
  });

  it('is owed by a wave that passed empty, through later revisions and a new name', async () => {
    const { scene, p, a, b } = await stage();
    await scene.create(rollout('p', canaryThenProd(scene)));
    await scene.place(policy('p', holding('v1')), [a]);
    await p.succeeds('v1', a);
    await scene.create(override('o', [a], replacing('patched')));
    await p.succeeds('patched', a);
    await p.shows({ phase: 'Complete', waves: [{}, { approval: 'Owed' }, {}] });
    await p.configure({ waves: [wave('canary', [a]), wave('production', [b], MANUAL)] });
    await scene.decide('p', [a, b]);
    await p.shows({ phase: 'AwaitingApproval' });
    await scene.placedOn('p', [a]);
    await p.approve('production');
    await p.reaches('v1', b);
  });

  it.for(['was added after it', 'waited under an earlier rollout'])(
    'does not cover an override for an absent cluster that %s',
    async (when) => {
      const { scene, p, a, b } = await stage();
      const spec = { waves: [wave('all', [a, b], MANUAL)] };
      await scene.create(rollout('p', spec));
      await scene.place(policy('p', holding('v1')), [a]);
      const approved = await p.approve('all');
      await p.succeeds('v1', a);
      await p.shows({ phase: 'Complete' });
      await scene.create(override('o', [b], replacing('patched')));
      await p.shows({ phase: 'Complete', revision: approved + 1 });
      if (when.includes('earlier')) {
        await recreate(p, spec);
        await p.shows({ phase: 'Complete' });
      }
      await scene.decide('p', [a, b]);
      await p.shows({ phase: 'AwaitingApproval' });
      await scene.placedOn('p', [a]);
      await p.approve('all');
      await p.reaches('patched', b);
    },
  );

  it('is not needed to repair a replica whose content has not changed', async () => {
    const { scene, p, a, b } = await stage();
    await govern(p, canaryThenProd(scene));
    await scene.patch(POLICIES, 'p', {
      spec: holding(`<<hub#if (eq ManagedClusterName "${a}") hub>>v2<<hub else hub>>v1<<hub/if hub>>`),
    });
    await p.succeeds('v2', a);
    const { revision } = await p.shows({ phase: 'Complete', waves: [{}, { approval: 'Owed' }, {}] });
    await scene.delete(POLICIES, scene.replicaName('p'), b);
    await p.reaches('v1', b);
    await p.shows({ phase: 'Complete', revision });
  });
});

describe('a good change', () => {
  it('passes though enforcement reports a violation before it repairs it', async () => {
    const { scene, p, a, b } = await stage();
    await govern(p, { waves: [wave('canary', [a])] }, enforcing('v1'));
    const phases = await phasesOf(p);
    await p.edit('v2');
    for (const cluster of [a, b]) {
      await p.reaches('v2', cluster);
      await p.report(cluster, VIOLATION);
      await world.settle();
      await p.report(cluster);
    }
    await eventually(() => expect([...phases].sort()).toEqual(['Complete', 'Progressing']));
    expect(await warningsOn(scene, 'p')).toBe('');
  });

  it('fails once a violation has lasted for failureDelay, and stays so through a restart', async () => {
    const { scene, p, a, b } = await stage();
    await govern(p, { waves: [wave('canary', [a])], failureDelay: '1s' }, enforcing('v1'));
    await p.edit('v2');
    await p.reaches('v2', a);
    await p.report(a, VIOLATION);
    await p.shows({ phase: 'Halted', failures: [{ cluster: a, reason: 'NonCompliant' }] });
    const phases = await phasesOf(p);
    await world.restart();
    await p.configure({ progressDeadline: '1h' });
    await p.shows({ observedGeneration: 2 });
    await eventually(() => expect([...phases]).toEqual(['Halted']));
    expect(valueOf(await scene.replica('p', b))).toBe('v1');
  });

  it("needs no report for a member's default that is spelt out or dropped", async () => {
    const { scene, p, a, b } = await stage();
    await govern(p, { waves: [wave('canary', [a])] });
    for (const more of [{ pruneObjectBehavior: 'None' }, {}]) {
      const { revision } = await p.status();
      await scene.patch(POLICIES, 'p', { spec: templates(definition({ value: 'v1', ...more })) });
      await p.shows({ phase: 'Complete', revision: revision + 1 });
      expect(encodeJson(await scene.replica('p', b)).includes('"pruneObjectBehavior"')).toBe(
        'pruneObjectBehavior' in more,
      );
    }
  });
});

it('stays Halted through an edit that keeps a template error, with no report at all', async () => {
  const { scene, p, a, b } = await stage();
  const broken = (severity: string) => ({
    spec: templates(definition({ value: '{{hub nope hub}}', severity })),
  });
  await govern(p, { waves: [wave('canary', [a])] }, enforcing('v1'));
  await scene.patch(POLICIES, 'p', broken('low'));
  const failures = [{ cluster: a, message: expect.stringContaining('nope') }];
  const { revision } = await p.shows({ phase: 'Halted', failures });
  const phases = await phasesOf(p);
  await scene.patch(POLICIES, 'p', broken('high'));
  await eventually(async () => expect(encodeJson(await scene.replica('p', a))).toContain('high'));
  await markedWith(scene, 'p', 'nope');
  await p.shows({ phase: 'Halted', revision: revision + 1, failures, waves: [{ failed: 1 }, {}] });
  expect([[...phases], valueOf(await scene.replica('p', b))]).toEqual([['Halted'], 'v1']);
});

describe('while a watch lags', () => {
  it('an exemption covers the policy that is applied just after it', async () => {
    const { scene, a, b } = await stage();
    await scene.create(selecting('p', [a, b]), binding('p', 'p', ['p']));
    await world.settle();
    onTestFinished(world.proxy.holdWatches(POLICY_OVERRIDES));
    await scene.create(override('o', [b], { exempt: true }), policy('p'));
    await scene.replica('p', a);
    await world.settle();
    expect(world.proxy.count({ verb: 'create', plural: 'policies', namespace: b })).toBe(0);
  });

  it("a cluster's new label counts for an exemption", async () => {
    const { scene, a, b } = await stage();
    await scene.create(
      selecting('p', [a, b]),
      binding('p', 'p', ['p']),
      override('o', ['spared'], { exempt: true }),
    );
    await world.settle();
    const lift = world.proxy.holdWatches(MANAGED_CLUSTERS);
    onTestFinished(lift);
    await scene.patch(MANAGED_CLUSTERS, b, { metadata: { labels: { name: 'spared' } } }, '');
    await scene.create(policy('p'));
    await eventually(async () =>
      expect(await scene.statusOf(POLICY_OVERRIDES, 'o')).toMatchObject({ matched: 1 }),
    );
    await scene.replica('p', a);
    expect(world.proxy.count({ verb: 'create', plural: 'policies', namespace: b })).toBe(0);
  });

  it("a cluster's new label counts for its wave", async () => {
    const { scene, p, a, b, c } = await stage(3);
    await govern(p, { waves: [wave('canary', [a, c]), wave('prod', [b], MANUAL)] });
    onTestFinished(world.proxy.holdWatches(MANAGED_CLUSTERS));
    await scene.patch(MANAGED_CLUSTERS, c, { metadata: { labels: { name: b } } }, '');
    await p.edit('v2');
    await p.succeeds('v2', a);
    await p.shows({ phase: 'AwaitingApproval', waves: [{}, { waiting: 2 }, {}] });
    expect(valueOf(await scene.replica('p', c))).toBe('v1');
  });
});

describe.concurrent('a cluster that loses its ManagedCluster before it leaves the decision', () => {
  const OWN_CLUSTER = 'lookup "cluster.open-cluster-management.io/v1" "ManagedCluster" "" ManagedClusterName';

  async function remove({ scene }: RolloutDriver, cluster: string): Promise<void> {
    await scene.delete(MANAGED_CLUSTERS, cluster, '');
    await eventually(async () => expect(await warningsOn(scene, 'p')).toContain('does not exist'));
    await scene.decide('p', [scene.a, scene.b]);
  }

  it.each([
    ['an override', holding('v1'), true],
    ['its labels', valued('ManagedClusterLabels.name'), false],
    ['a lookup of it', valued(`len (${OWN_CLUSTER})`), false],
  ])('starts no revision through %s', async (_, content, hasOverride) => {
    const { scene, p, a, c } = await stage(3);
    if (hasOverride) await scene.create(override('o', [a], replacing('patched')));
    await govern(p, canaryThenProd(scene), content);
    const [{ revision, fingerprint }, versions] = [await p.status(), await p.versions(c)];
    await remove(p, c);
    await eventually(async () => expect((await p.status()).fingerprint).not.toBe(fingerprint));
    await p.shows({ phase: 'Complete', revision });
    expect(await p.versions(c)).toEqual(versions);
  });

  it('ends no rollback', async () => {
    const { scene, p, a, b, c } = await stage(3);
    await scene.create(override('o', [b], replacing('patched')));
    await govern(p, canaryThenProd(scene));
    await p.edit('bad');
    await p.reaches('bad', a);
    await p.annotate({ [ROLLOUT_ANNOTATIONS.undo]: '2' });
    await p.succeeds('v1', a);
    const { fingerprint } = await p.shows({ phase: 'RolledBack', rollback: { compliant: 1 } });
    await remove(p, c);
    await eventually(async () => expect((await p.status()).fingerprint).not.toBe(fingerprint));
    await p.shows({ phase: 'RolledBack', revision: 2 });
    expect(valueOf(await scene.replica('p', a))).toBe('v1');
  });
});

it('keeps a status with a value that it does not know, and holds until a retry', async () => {
  const { scene, p, a, b } = await stage();
  await govern(p, { waves: [wave('canary', [a])] });
  await p.edit('v2');
  await p.reaches('v2', a);
  const { revision } = await p.shows({ currentWave: 'canary', waves: [{ progressing: 1 }, {}] });

  // A later release would bring a CRD with more phases.
  const crd = await world.client.get(CRDS, { name: 'policyrollouts.policy-propagator.io' });
  await world.client.update(
    CRDS,
    JSON.parse(encodeJson(crd ?? {}).replace('"Paused",', '"Paused","Novel",')),
  );
  await eventually(() => scene.patchStatus(POLICY_ROLLOUTS, 'p', { phase: 'Novel' }));
  await eventually(async () =>
    expect(await warningsOn(scene, 'p')).toContain('cannot read a value in the status (phase)'),
  );
  await p.report(a);
  await world.restart();
  await world.settle();
  expect(await scene.statusOf(POLICY_ROLLOUTS, 'p')).toMatchObject({ phase: 'Novel', revision });
  expect(valueOf(await scene.replica('p', b))).toBe('v1');

  await p.annotate({ [ROLLOUT_ANNOTATIONS.retry]: 'now' });
  await p.succeeds('v2', b);
  await p.shows({ phase: 'Complete', revision });
});
