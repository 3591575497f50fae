import { describe, expect, it, onTestFinished } from 'vitest';
import { GROUP_NAME_LABEL } from '../../src/api/cluster-resources.js';
import { conditionsOf } from '../../src/api/conditions.js';
import type { JsonObject } from '../../src/api/json.js';
import {
  CONFIG_MAPS,
  MANAGED_CLUSTERS,
  PLACEMENT_BINDINGS,
  POLICIES,
  POLICY_OVERRIDES,
  POLICY_ROLLOUTS,
  SECRETS,
} from '../../src/api/resources.js';
import { ROLLOUT_ANNOTATIONS } from '../../src/api/rollout-status.js';
import { formatTime } from '../../src/api/time.js';
import { STOCK_TAINTS } from '../../src/api/well-known.js';
import { startOperatorProcess, type OperatorProcess } from '../../src/sandbox/operator-process.js';
import { decryptsTo, rotateKey } from '../support/keys.js';
import {
  binding,
  configMap,
  decision,
  placement,
  policy,
  policySet,
  secret,
  selecting,
  setSubject,
} from '../support/objects.js';
import { rendersAs, valued, valueOf, warningsOn } from '../support/rendered.js';
import {
  govern,
  holding,
  MANUAL,
  named,
  override,
  replacing,
  rollout,
  RolloutDriver,
  stageIn,
  wave,
} from '../support/rollout.js';
import { eventually, useWorld, type Scene } from '../support/world.js';

const world = useWorld();
const VIOLATION = 'NonCompliant; violation - configmaps [app] not found';
const FROM_SECRET = valued('fromSecret "" "db" "password"');
const FROM_CONFIG_MAP = valued('fromConfigMap "" "input" "value"');

const stage = (clusters?: number) => stageIn(world, clusters);

const canary = ({ a }: Scene, fields?: JsonObject): JsonObject => ({ waves: [wave('canary', [a], fields)] });

describe.concurrent('waves', () => {
  it('halt a bad change at the canary, and take a revert there', async () => {
    const { scene, p, a, b, c } = await stage(3);
    await govern(p, canary(scene));
    const before = await p.versions(b, c);
    await p.edit('bad');
    await p.reaches('bad', a);
    await p.report(a, VIOLATION);
    const failure = {
      cluster: a,
      policy: 'p',
      reason: 'NonCompliant',
      message: expect.stringContaining('[app] not found'),
    };
    await p.shows({ phase: 'Halted', failed: 1, failures: [failure], message: expect.stringContaining(a) });
    expect(conditionsOf(await scene.get(POLICY_ROLLOUTS, 'p'))).toContainEqual(
      expect.objectContaining({ type: 'Halted', status: 'True' }),
    );
    expect(await world.hub.kubectl(['get', 'policyrollouts', '-n', scene.namespace])).toMatch(/^p .*Halted/m);

    await p.edit('v1');
    await p.succeeds('v1', a);
    await world.hub.kubectl(['wait', '--for=condition=Complete', 'policyrollout/p', '-n', scene.namespace]);
    await p.shows({ phase: 'Complete', failed: 0 });
    expect(await p.versions(b, c)).toEqual(before);
  });

  it('give a new edit to a failed cluster first, whatever its wave', async () => {
    const { scene, p, a, b, c } = await stage(3);
    await govern(p, { waves: [wave('canary', [a]), wave('second', [b])] });
    await p.edit('bad');
    await p.succeeds('bad', a);
    await p.reaches('bad', b);
    await p.report(b, VIOLATION);
    await p.shows({ phase: 'Halted' });
    await p.edit('mended');
    await p.reaches('mended', b);
    expect(valueOf(await scene.replica('p', c))).toBe('v1');
    await p.succeeds('mended', b, a, c);
    await p.shows({ phase: 'Complete' });
  });

  it('take no old Compliant for success, and go on when a failed cluster recovers', async () => {
    const { scene, p, a, b } = await stage();
    await govern(p, canary(scene));
    const before = await p.versions(b);
    await p.edit('v2');
    await p.reaches('v2', a);
    await world.settle();
    await p.shows({ phase: 'Progressing', currentWave: 'canary', progress: '0/2' });
    await p.report(a, VIOLATION);
    await p.shows({ phase: 'Halted' });
    expect(await p.versions(b)).toEqual(before);
    await p.succeeds('v2', a, b);
    await p.shows({ phase: 'Complete' });
  });

  it('stage an edit of a ConfigMap', async () => {
    const { scene, p, a, b } = await stage();
    await scene.create(configMap('input', { value: 'v1' }));
    await govern(p, canary(scene), FROM_CONFIG_MAP);
    const before = await p.versions(b);
    await scene.patch(CONFIG_MAPS, 'input', { data: { value: 'v2' } });
    await p.reaches('v2', a);
    await p.shows({ phase: 'Progressing', progress: '0/2' });
    expect(await p.versions(b)).toEqual(before);
    await p.succeeds('v2', a, b);
    await p.shows({ phase: 'Complete' });
  });

  it('hold an approval for one revision', async () => {
    const { p, a, b } = await stage();
    await govern(p, { waves: [wave('canary', [a]), wave('prod', [b], MANUAL)] });
    await p.edit('v2');
    await p.succeeds('v2', a);
    const approved = await p.approve('prod');
    await p.succeeds('v2', b);
    await p.shows({ phase: 'Complete', completedRevision: approved });
    const before = await p.versions(b);
    await p.edit('v3');
    await p.succeeds('v3', a);
    await p.shows({ phase: 'AwaitingApproval', revision: approved + 1 });
    expect(await p.versions(b)).toEqual(before);
  });

  it('keep to maxConcurrency', async () => {
    const { scene, p } = await stage(4);
    const reached = async (): Promise<string[]> =>
      Object.entries(await scene.replicas('p')).flatMap(([cluster, one]) =>
        valueOf(one) === 'v2' ? [cluster] : [],
      );
    await govern(p, { waves: [wave('all', scene.clusters, { maxConcurrency: '50%' })] });
    await p.edit('v2');
    const advances = (succeeded: number): Promise<void> =>
      eventually(async () => {
        expect((await p.status()).waves?.[0]).toMatchObject({
          succeeded,
          progressing: 2,
          waiting: 2 - succeeded,
        });
        expect(await reached()).toHaveLength(succeeded + 2);
      });
    await advances(0);
    await p.succeeds('v2', ...(await reached()).slice(0, 1));
    await advances(1);
  });

  it('restart the soak after a relapse', async () => {
    const { scene, p, a, b } = await stage();
    const soakStart = (after: number): Promise<number> =>
      eventually(async () => {
        const first = (await p.status()).waves?.[0];
        const since = Date.parse(first?.soakingSince ?? '');
        expect(first?.phase).toBe('Soaking');
        expect(since).toBeGreaterThan(after);
        return since;
      });
    await govern(p, canary(scene, { minSuccessTime: '1h' }));
    await p.edit('v2');
    await p.succeeds('v2', a);
    const first = await soakStart(0);
    // The status may give whole seconds.
    await eventually(() => expect(Date.now()).toBeGreaterThan(first + 1000));
    await p.report(a, VIOLATION);
    await p.report(a);
    await soakStart(first);
    expect(valueOf(await scene.replica('p', b))).toBe('v1');
    await p.configure(canary(scene, { minSuccessTime: '2s' }));
    await p.reaches('v2', b);
  });

  it('halt at the deadline, until a retry', async () => {
    const { scene, p, a, b } = await stage();
    await govern(p, { ...canary(scene), progressDeadline: '1s' });
    const before = await p.versions(b);
    await p.edit('v2');
    await p.shows({ phase: 'Halted', failures: [{ cluster: a, reason: 'DeadlineExceeded' }] });
    await p.succeeds('v2', a);
    await p.shows({ phase: 'Halted', progress: '1/2' });
    expect(await p.versions(b)).toEqual(before);
    await p.annotate({ [ROLLOUT_ANNOTATIONS.retry]: 'once' });
    await p.reaches('v2', b);
  });

  it('wait for no cluster that never blocks', async () => {
    const { p, a, b, c } = await stage(3);
    await govern(p, { waves: [wave('canary', [a, b])], nonBlockingClusterSelector: named(b) });
    await p.edit('v2');
    await p.reaches('v2', b);
    await p.report(b, VIOLATION);
    await p.succeeds('v2', a, c);
    await p.shows({ phase: 'Complete', failed: 0 });
  });

  it('restore a deleted replica with its wave, or at once when complete', async () => {
    const { scene, p, a, b } = await stage();
    await govern(p, { waves: [wave('canary', [a]), wave('prod', [b], MANUAL)] });
    await scene.delete(POLICIES, scene.replicaName('p'), b);
    await p.succeeds('v1', b);
    await p.edit('v2');
    await p.reaches('v2', a);
    await scene.delete(POLICIES, scene.replicaName('p'), b);
    await p.report(a);
    await p.shows({ phase: 'AwaitingApproval' });
    expect(Object.keys(await scene.replicas('p'))).toEqual([a]);
    await scene.delete(POLICY_ROLLOUTS, 'p');
    await p.reaches('v2', b);
  });

  it('give a new cluster the change with its wave, and repair drift only where the change has been', async () => {
    const { scene, p, a, b, c } = await stage(3);
    await scene.place(policy('p', holding('v1')), [a, b]);
    await p.succeeds('v1', a, b);
    await scene.create(rollout('p', canary(scene)));
    await p.shows({ phase: 'Complete' });
    await p.edit('v2');
    const { revision } = await p.shows({ currentWave: 'canary', progress: '0/2' });
    await p.reaches('v2', a);
    await scene.decide('p', [a, b, c]);
    for (const cluster of [b, a])
      await scene.patch(POLICIES, scene.replicaName('p'), { spec: holding('drifted') }, cluster);
    await p.reaches('v2', a);
    await p.shows({ revision, progress: '0/3' });
    expect(Object.values(await scene.replicas('p')).map(valueOf)).toEqual(['v2', 'drifted']);
    await p.succeeds('v2', a, b, c);
    await p.shows({ phase: 'Complete', completedRevision: revision });
  });

  it('stage an override, and its expiry', async () => {
    const { scene, p, a, b } = await stage();
    await govern(p, canary(scene));
    await scene.create(override('o', [a, b], replacing('patched')));
    await p.reaches('patched', a);
    await p.shows({ currentWave: 'canary', progress: '0/2' });
    expect(valueOf(await scene.replica('p', b))).toBe('v1');
    await p.succeeds('patched', a, b);
    await p.shows({ phase: 'Complete' });
    await scene.patch(POLICY_OVERRIDES, 'o', { spec: { expiresAt: formatTime(Date.now() + 2000) } });
    await p.reaches('v1', a);
    await p.shows({ currentWave: 'canary', progress: '0/2' });
    expect(valueOf(await scene.replica('p', b))).toBe('patched');
  });

  it('count a canary that became unreachable as failed, and not one that was taken out', async () => {
    const { scene, p, a, b, c } = await stage(4);
    const [last = ''] = scene.clusters.slice(3);
    await govern(p, { waves: [wave('canary', [a, b, c])] });
    await p.edit('v2');
    await p.reaches('v2', a, b, c);
    await scene.decide('p', [a, b, last]);
    await p.shows({ phase: 'Progressing', progress: '0/3', failed: 0 });
    const taint = { key: STOCK_TAINTS.unreachable, effect: 'NoSelect', timeAdded: formatTime(Date.now()) };
    await scene.patch(MANAGED_CLUSTERS, b, { spec: { taints: [taint] } }, '');
    await world.settle();
    await scene.decide('p', [a, last]);
    await p.report(a);
    await p.shows({ phase: 'Halted', progress: '1/3', failures: [{ cluster: b, reason: 'Unreachable' }] });
    expect(valueOf(await scene.replica('p', last))).toBe('v1');
    await p.annotate({ [ROLLOUT_ANNOTATIONS.retry]: 'once' });
    await p.reaches('v2', last);
  });

  it('stay halted when another rollout takes the policy over', async () => {
    const { scene, p, a, b } = await stage();
    await scene.create(policySet('set', ['p']));
    await govern(p, { ...canary(scene), targetRef: { kind: 'PolicySet', name: 'set' } });
    await p.edit('bad');
    await p.reaches('bad', a);
    await p.report(a, VIOLATION);
    await p.shows({ phase: 'Halted' });
    await scene.create(rollout('own', { ...canary(scene), targetRef: { kind: 'Policy', name: 'p' } }));
    await new RolloutDriver(scene, 'own').shows({ phase: 'Halted', failures: [{ cluster: a }] });
    expect(valueOf(await scene.replica('p', b))).toBe('v1');
    await p.report(a);
    await p.reaches('bad', b);
  });

  it('quote no report on a replica that holds a secret in clear', async () => {
    const { scene, p, a } = await stage(1);
    const token = 'hunter2-'.repeat(80);
    await scene.create(secret('db', { token }));
    await govern(p, canary(scene));
    await scene.patch(POLICIES, 'p', {
      spec: valued('(lookup "v1" "Secret" "" "db").data.token | base64dec'),
    });
    await p.reaches(token, a);
    await p.report(a, `NonCompliant; violation - invalid value ${token}`);
    expect(JSON.stringify(await p.shows({ phase: 'Halted', failures: [{ cluster: a }] }))).not.toContain(
      'hunter2',
    );
  });

  it('move the policies of a set together', async () => {
    const { scene, p, a, b } = await stage();
    await scene.create(
      rollout('p', { ...canary(scene), targetRef: { kind: 'PolicySet', name: 'set' } }),
      policy('p', holding('v1')),
      policy('q', holding('v1')),
      policySet('set', ['p', 'q']),
      selecting('set', scene.clusters),
      binding('set', 'set', [setSubject('set')]),
    );
    await scene.replica('q', a);
    await p.succeeds('v1', a);
    await world.settle();
    await p.shows({ phase: 'Progressing', currentWave: 'canary', policies: ['p', 'q'] });
    for (const root of ['p', 'q']) expect(Object.keys(await scene.replicas(root))).toEqual([a]);
    await p.report(a, undefined, 'q');
    for (const root of ['p', 'q']) await rendersAs(scene, root, 'v1', b);
  });

  it('follow a decision group, from the first delivery', async () => {
    const { scene, p, a, b } = await stage();
    const page = decision('p', [b], 'early');
    const labels = { ...page.metadata.labels, [GROUP_NAME_LABEL]: 'early' };
    await scene.create(
      rollout('p', { waves: [{ name: 'canary', decisionGroup: 'early' }] }),
      placement('p'),
      { ...page, metadata: { ...page.metadata, labels } },
      decision('p', [a]),
      binding('p', 'p', ['p']),
      policy('p', holding('v1')),
    );
    await p.reaches('v1', b);
    await p.shows({ currentWave: 'canary', progress: '0/2' });
    expect(Object.keys(await scene.replicas('p'))).toEqual([b]);
    await p.succeeds('v1', b, a);
    await p.shows({ phase: 'Complete' });
  });
});

describe.concurrent('brakes', () => {
  it('hold every change while paused', async () => {
    const { p, a, b } = await stage();
    await govern(p, {});
    const [{ revision }, before] = [await p.status(), await p.versions(a, b)];
    await p.configure({ paused: true });
    await p.edit('v2');
    await p.shows({ phase: 'Paused', revision: revision + 1 });
    expect(await p.versions(a, b)).toEqual(before);
    await p.configure({ paused: false });
    await p.reaches('v2', a, b);
  });

  it('keep the last good replica when a template fails', async () => {
    const { scene, p, a } = await stage(1);
    await scene.create(configMap('input', { value: 'v1' }));
    await govern(p, { onTemplateError: 'KeepLastGood' }, FROM_CONFIG_MAP);
    const before = await p.versions(a);
    await scene.delete(CONFIG_MAPS, 'input');
    await p.shows({
      failures: [{ cluster: a, reason: 'TemplateError', message: expect.stringContaining('not found') }],
    });
    expect(await p.versions(a)).toEqual(before);
    const series = `policy_propagator_rollout_failed_clusters{namespace="${scene.namespace}",name="p"}`;
    await eventually(async () => expect(await world.metric(series)).toBe(1));
    await scene.create(configMap('input', { value: 'v2' }));
    await p.reaches('v2', a);
    await p.shows({ failed: 0 });
  });

  it('keep a held removal readable through a key rotation', async () => {
    const { scene, p, a } = await stage(1);
    await scene.create(secret('db', { password: 'old' }));
    await govern(p, { maxRemovals: 0 }, FROM_SECRET);
    await scene.decide('p', []);
    await p.shows({ removals: { held: true } });
    await rotateKey(scene, a);
    await decryptsTo(scene, a, btoa('old'));
  });

  it('hold a deleted policy and a wide exemption as withdrawals', async () => {
    const { scene, p, a, b } = await stage();
    await govern(p, { maxRemovals: 1 });
    const before = await p.versions(a, b);
    await scene.create(override('o', [a, b], { exempt: true }));
    await p.shows({ removals: { held: true, clusters: 2 } });
    await scene.delete(POLICY_OVERRIDES, 'o');
    await p.shows({ removals: { held: false } });
    await scene.delete(POLICIES, 'p');
    await p.shows({ removals: { held: true, clusters: 2 } });
    await world.settle();
    expect(await p.versions(a, b)).toEqual(before);
  });

  it('keep the wave of a cluster that missed a revision while its removal was held', async () => {
    const { scene, p, a, b } = await stage();
    await govern(p, { waves: [wave('canary', [a]), wave('prod', [b], MANUAL)], maxRemovals: 0 });
    await scene.decide('p', [a]);
    await p.shows({ removals: { held: true } });
    await p.edit('v2');
    await p.succeeds('v2', a);
    await p.shows({ phase: 'Complete', observedPolicies: [{ generation: 2 }] });
    await scene.decide('p', [a, b]);
    await p.shows({ phase: 'AwaitingApproval' });
    expect(valueOf(await scene.replica('p', b))).toBe('v1');
    await p.approve('prod');
    await p.reaches('v2', b);
  });

  it('let a small withdrawal pass, and hold a mass one until it is approved', async () => {
    const { scene, p, a, b } = await stage(3);
    await govern(p, { maxRemovals: 1 });
    await scene.decide('p', [a, b]);
    await scene.placedOn('p', [a, b]);
    const before = await p.versions(a, b);
    await scene.delete(PLACEMENT_BINDINGS, 'p');
    const { removals } = await p.shows({ removals: { held: true, sample: [a, b] } });
    await world.settle();
    expect(await p.versions(a, b)).toEqual(before);
    await p.annotate({ [ROLLOUT_ANNOTATIONS.approveRemovals]: String(removals?.id) });
    await scene.placedOn('p', []);
  });
});

it('gates an edit made before the watch has shown its rollout', async () => {
  const { scene, p, a, b } = await stage();
  await scene.place(policy('p', holding('v1')));
  await p.succeeds('v1', a, b);
  const before = await p.versions(b);
  const lift = world.proxy.holdWatches(POLICY_ROLLOUTS);
  onTestFinished(lift);
  const asked = (): number => world.proxy.count({ plural: POLICY_ROLLOUTS.plural });
  const askedBefore = asked();
  await scene.create(rollout('p', canary(scene)));
  await p.edit('v2');
  // With its watch silent, the operator can only learn of the rollout by asking.
  await eventually(() => expect(asked()).toBeGreaterThan(askedBefore));
  lift();
  await p.reaches('v2', a);
  await p.shows({ phase: 'Progressing', progress: '0/2' });
  expect(await p.versions(b)).toEqual(before);
});

it('takes up a rollout whose replicas do not exist when the operator starts', async () => {
  const { scene, p, a, b } = await stage();
  await world.stopOperator();
  await scene.create(rollout('p', canary(scene)));
  await scene.place(policy('p', holding('v1')));
  await world.restart();
  await p.reaches('v1', a);
  const { revision } = await p.shows({ currentWave: 'canary', progress: '0/2' });
  await world.restart();
  await p.succeeds('v1', a, b);
  await p.shows({ phase: 'Complete', completedRevision: revision });
});

it('holds a change, and says why, while it may not write its status', async () => {
  const { scene, p, a } = await stage();
  await govern(p, canary(scene));
  const lift = world.proxy.fail({ verb: 'patch', plural: POLICY_ROLLOUTS.plural }, 403);
  onTestFinished(lift);
  await p.edit('v2');
  await eventually(async () =>
    expect(await warningsOn(scene, 'p')).toContain('may not patch policyrollouts/status'),
  );
  expect(valueOf(await scene.replica('p', a))).toBe('v1');
  lift();
  await p.reaches('v2', a);
});

it('is not Complete while an edit is still being rendered', async () => {
  const { scene, p, a } = await stage();
  await scene.create(configMap('input', { value: 'v2' }));
  await govern(p, canary(scene));
  const { revision } = await p.shows({ observedPolicies: [{ name: 'p', generation: 1 }] });
  const lift = world.proxy.holdRequests({ plural: CONFIG_MAPS.plural });
  onTestFinished(lift);
  await scene.patch(POLICIES, 'p', { spec: FROM_CONFIG_MAP });
  await p.shows({ phase: 'Progressing', revision, observedPolicies: [{ generation: 1 }] });
  lift();
  await p.reaches('v2', a);
  await p.shows({ revision: revision + 1, currentWave: 'canary', observedPolicies: [{ generation: 2 }] });
});

it('comes through a key rotation and a killed operator in mid-rollout', async () => {
  const start = async (): Promise<OperatorProcess> => {
    const operator = await startOperatorProcess({ kubeconfigPath: world.hub.kubeconfigPath });
    onTestFinished(async () => void (await operator.stop()));
    return operator;
  };
  await world.stopOperator();
  const first = await start();
  const { scene, p, a, b, c } = await stage(3);
  await scene.create(secret('db', { password: 'old' }));
  await govern(p, { waves: [wave('early', [a, b], { ...MANUAL, maxConcurrency: 1 })] }, FROM_SECRET);
  await scene.patch(SECRETS, 'db', { stringData: { password: 'new' } });
  const revision = await p.approve('early');
  await decryptsTo(scene, a, btoa('new'));

  await Promise.all([rotateKey(scene, a), rotateKey(scene, c)]);
  await decryptsTo(scene, a, btoa('new'));
  await decryptsTo(scene, c, btoa('old'));
  await p.shows({ phase: 'Progressing', revision, progress: '0/3' });

  await first.stop('SIGKILL');
  const before = await p.versions(c);
  await p.report(a);
  const second = await start();
  await decryptsTo(scene, b, btoa('new'));
  await p.shows({ phase: 'Progressing', revision, progress: '1/3' });
  expect(await p.versions(c)).toEqual(before);

  // An edit that no operator saw is a new revision, which the old approval does not cover.
  await second.stop('SIGKILL');
  await scene.patch(SECRETS, 'db', { stringData: { password: 'newer' } });
  await p.report(b);
  await world.restart();
  await p.shows({ phase: 'AwaitingApproval', revision: revision + 1 });
  await decryptsTo(scene, a, btoa('new'));
  expect(await p.versions(c)).toEqual(before);
  await p.approve('early');
  for (const cluster of [a, b, c]) {
    await decryptsTo(scene, cluster, btoa('newer'));
    await p.report(cluster);
  }
  await p.shows({ phase: 'Complete', completedRevision: revision + 1 });
}, 90_000);
