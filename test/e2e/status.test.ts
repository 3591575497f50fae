import { describe, expect, it } from 'vitest';
import { stringAt } from '../../src/api/json.js';
import { POLICIES, POLICY_SETS } from '../../src/api/resources.js';
import {
  binding,
  definition,
  ENFORCING,
  policy,
  policySet,
  RESTRICTED,
  selecting,
  setSubject,
  templates,
} from '../support/objects.js';
import { isWrite } from '../support/proxy.js';
import { expectStatus, row } from '../support/status.js';
import { eventually, useWorld, type Scene } from '../support/world.js';

const world = useWorld();
const placement = [{ placementBinding: 'p', placement: 'p' }];

async function eventsOf(scene: Scene, name: string): Promise<string[]> {
  const fields = ['reportingController', 'type', 'reason', 'note'];
  return (await scene.events(name)).map((event) => fields.map((field) => stringAt(event, field)).join(' '));
}

describe.concurrent('status', () => {
  it('is empty for an unbound root, and absent for an empty set', async () => {
    const s = await world.scene(0);
    await s.create(policySet('empty', []), policySet('s', ['p']), policy('p'));
    await expectStatus(s, POLICIES, 'p', {});
    await expectStatus(s, POLICY_SETS, 's', {
      statusMessage: 'No status provided while awaiting policy status: p',
    });
    await s.patch(POLICY_SETS, 's', { spec: { policies: [] } });
    await expectStatus(s, POLICY_SETS, 's', {});
    expect(await s.get(POLICY_SETS, 'empty')).not.toHaveProperty('status');
  });

  it('follows the current replicas, and is restored but for its details', async () => {
    const s = await world.scene();
    await s.place(policy('p'));
    await s.report('p', s.a, 'Compliant');
    await s.report('p', s.b, 'NonCompliant');
    await expectStatus(s, POLICIES, 'p', {
      placement,
      compliant: 'NonCompliant',
      status: [row(s.a, 'Compliant'), row(s.b, 'NonCompliant')],
    });
    await s.delete(POLICIES, s.replicaName('p'), s.b);
    const status = { placement, status: [row(s.a, 'Compliant'), row(s.b)] };
    await expectStatus(s, POLICIES, 'p', status);
    const details = [{ compliant: 'Pending' }];
    await s.patchStatus(POLICIES, 'p', { placement: null, status: null, details });
    await expectStatus(s, POLICIES, 'p', { ...status, details });
  });

  it('shows routes, exclusions and remaining bindings on the root and the set', async () => {
    const s = await world.scene(3);
    await s.create(
      selecting('all', [s.a, s.b]),
      selecting('second', [s.b]),
      selecting('third', [s.c]),
      policySet('s', ['p', 'gone'], { p: [s.b] }),
      binding('via-set', 'all', [setSubject('s'), setSubject('s')]),
      binding('direct', 'second', ['p']),
      binding('idle', 'third', ['p'], { ...RESTRICTED, ...ENFORCING }),
      binding('narrow', 'second', ['p'], RESTRICTED),
      policy('p'),
    );
    await s.report('p', s.a, 'Compliant');
    await s.report('p', s.b, 'NonCompliant');
    const direct = { placementBinding: 'direct', placement: 'second' };
    const viaSet = { placementBinding: 'via-set', placement: 'all' };
    const routed = { ...viaSet, policySet: 's', exclusions: [{ clusterName: s.b }] };
    await expectStatus(s, POLICIES, 'p', {
      compliant: 'NonCompliant',
      placement: [direct, { placementBinding: 'narrow', placement: 'second' }, routed],
      status: [
        row(s.a, 'Compliant'),
        { ...row(s.b, 'NonCompliant'), remainingBindings: [{ placementBinding: 'direct' }] },
      ],
    });
    const shared = { placement: [viaSet], exclusions: [{ policyName: 'p', clusters: [s.b] }] };
    const statusMessage =
      'Deleted policies: gone; One or more policies were excluded. For details, see status.exclusions.';
    await expectStatus(s, POLICY_SETS, 's', { ...shared, compliant: 'Compliant', statusMessage });

    await s.patch(POLICIES, 'p', { spec: { disabled: true } });
    await expectStatus(s, POLICIES, 'p', { placement: [direct, routed] });
    await expectStatus(s, POLICY_SETS, 's', {
      ...shared,
      statusMessage: `Disabled policies: p; ${statusMessage}`,
    });
    await eventually(async () =>
      expect(await eventsOf(s, 's')).toEqual(
        expect.arrayContaining([
          `policy-set Normal PolicySetStatusUpdate Status successfully updated for policySet s in namespace ${s.namespace}`,
          `policy-set Warning PolicyNotFound Policy gone is in PolicySet s but could not be found in namespace ${s.namespace}`,
        ]),
      ),
    );
  });

  it('records Events for creating, updating and disabling', async () => {
    const s = await world.scene();
    await s.place(policy('p'));
    await s.placedOn('p', s.clusters);
    await s.patch(POLICIES, 'p', { spec: { remediationAction: 'enforce' } });
    await s.actsAs('p', { [s.a]: 'enforce', [s.b]: 'enforce' });
    await s.patch(POLICIES, 'p', { spec: { disabled: true } });
    await s.placedOn('p', []);
    const notes = [
      'disabled',
      ...s.clusters.flatMap((name) => [`propagated to cluster ${name}`, `updated for cluster ${name}`]),
    ];
    const expected = notes.map(
      (note) => `policy-propagator Normal PolicyPropagation Policy ${s.namespace}/p was ${note}`,
    );
    await eventually(async () => expect((await eventsOf(s, 'p')).sort()).toEqual(expected.sort()));
  });

  it('exposes metrics in the form that consumers filter', async () => {
    const s = await world.scene();
    const lines = async (part: string) =>
      (await world.metrics()).split('\n').filter((line) => line.includes(part));
    const series = (cluster: string, type: string, value: number) =>
      `policy_governance_info{cluster_namespace="${cluster}",policy="a.b",policy_namespace="${s.namespace}",type="${type}"} ${value}`;
    await s.place(policy('a.b'));
    await s.report('a.b', s.a, 'NonCompliant');
    await eventually(async () =>
      expect((await lines(`"${s.namespace}"`)).sort()).toEqual([
        series('<null>', 'root', 1),
        series(s.a, 'propagated', 1),
        series(s.b, 'propagated', -1),
      ]),
    );
    const bounds = (await lines('ocm_handle_root_policy_duration_seconds_bucket_bucket')).map(
      (line) => /\{le="(.*)"\} \d+$/.exec(line)?.[1],
    );
    expect(bounds.join(' ')).toBe('0.005 0.01 0.025 0.05 0.1 0.25 0.5 1 2.5 5 10 +Inf');
    expect(await lines('hub_templates_active_watches')).toEqual([
      expect.stringMatching(/^# HELP \D+$/),
      '# TYPE hub_templates_active_watches gauge',
      'hub_templates_active_watches 0',
    ]);
    await s.patch(POLICIES, 'a.b', { spec: { disabled: true } });
    await eventually(async () => expect(await lines(`"${s.namespace}"`)).toEqual([]));
  });
});

describe('under load', () => {
  it('observes each edit of a root, also of those that arrive together', async () => {
    const s = await world.scene(0);
    const observations = async () =>
      (await world.metric('ocm_handle_root_policy_duration_seconds_bucket_count')) ?? 0;
    await s.create(policy('p'));
    await expectStatus(s, POLICIES, 'p', {});
    const before = await observations();
    const lift = world.proxy.holdWatches(POLICIES);
    for (const edit of '12345') await s.patch(POLICIES, 'p', { metadata: { labels: { edit } } });
    lift();
    await eventually(async () => expect(await observations()).toBeGreaterThanOrEqual(before + 5));
  });

  it('folds flapping compliance into few root writes, and writes no replica', async () => {
    const s = await world.scene(10);
    await s.place(policy('p', templates(definition({ cluster: '<<hub ManagedClusterName hub>>' }))));
    await s.placedOn('p', s.clusters);
    await expectStatus(s, POLICIES, 'p', { placement, status: s.clusters.map((name) => row(name)) });
    const [mark, start] = [world.proxy.requests.length, performance.now()];
    for (let round = 1; round <= 10; round++) {
      for (const name of s.clusters)
        await s.patchStatus(
          POLICIES,
          s.replicaName('p'),
          { compliant: round % 2 ? 'NonCompliant' : 'Compliant' },
          name,
        );
    }
    await expectStatus(s, POLICIES, 'p', {
      placement,
      compliant: 'Compliant',
      status: s.clusters.map((name) => row(name, 'Compliant')),
    });
    const writes = world.proxy.requests
      .slice(mark)
      .filter((request) => isWrite(request) && request.plural === 'policies');
    expect(writes.filter((request) => s.clusters.includes(request.namespace))).toEqual([]);
    // The allowance grows with the time taken, so a slow machine cannot fail this.
    expect(writes.filter((request) => request.namespace === s.namespace).length).toBeLessThanOrEqual(
      11 + (performance.now() - start) / 1000,
    );
  });
});
