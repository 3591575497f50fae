import { beforeEach, describe, expect, it } from 'vitest';
import { stringAt, valueAt } from '../../src/api/json.js';
import { versionOf } from '../../src/api/object.js';
import {
  PLACEMENT_BINDINGS,
  PLACEMENT_DECISIONS,
  PLACEMENT_RULES,
  PLACEMENTS,
  POLICIES,
  POLICY_SETS,
  qualifiedName,
  type Resource,
} from '../../src/api/resources.js';
import { ANNOTATIONS, LABELS } from '../../src/api/well-known.js';
import { systemClock } from '../../src/runtime/clock.js';
import {
  binding,
  CRDS,
  decision,
  definition,
  ENFORCING,
  namespace,
  placement,
  placementRef,
  placementRule,
  policy,
  policySet,
  RESTRICTED,
  ruleRef,
  ruleStatus,
  selecting,
  setSubject,
  templates,
} from '../support/objects.js';
import { expectStatus, row } from '../support/status.js';
import { eventually, useWorld } from '../support/world.js';

/** While the operator's clock stands still, no hold runs out, however slow the machine. */
let frozenAt: number | undefined;
const world = useWorld({ clock: { ...systemClock, monotonic: () => frozenAt ?? systemClock.monotonic() } });

describe.concurrent('placement', () => {
  it('creates a replica in its final form by one request', async () => {
    const s = await world.scene(1);
    const annotations = { note: 'kept', [ANNOTATIONS.triggerUpdate]: '1', [ANNOTATIONS.lastApplied]: '{}' };
    const spec = { dependencies: [], 'policy-templates': [{ objectDefinition: {}, ignorePending: false }] };
    await s.place(
      policy('a.b', spec, {
        labels: { team: 'x', [LABELS.clusterName]: 'wrong' },
        annotations,
        finalizers: ['example.com/root'],
      }),
    );
    const replica = await s.replica('a.b', s.a);
    expect(replica.spec).toEqual({ disabled: false, remediationAction: 'inform', ...templates({}) });
    expect(valueAt(replica, 'metadata', 'labels')).toEqual({
      team: 'x',
      [LABELS.rootPolicy]: `${s.namespace}.a.b`,
      [LABELS.clusterName]: s.a,
      [LABELS.clusterNamespace]: s.a,
    });
    expect(valueAt(replica, 'metadata', 'annotations')).toEqual({
      note: 'kept',
      [ANNOTATIONS.argoCompareOptions]: 'IgnoreExtraneous',
    });
    expect(valueAt(replica, 'metadata', 'finalizers')).toBeUndefined();
    expect(world.proxy.seen({ plural: 'policies', namespace: s.a }).map(({ verb }) => verb)).toEqual([
      'create',
    ]);

    await s.patch(POLICIES, 'a.b', { spec: { copyPolicyMetadata: false } });
    await eventually(async () =>
      expect(valueAt(await s.replica('a.b', s.a), 'metadata', 'labels')).not.toHaveProperty('team'),
    );
  });

  it('follows a relabelled decision, and a Placement that comes and goes', async () => {
    const s = await world.scene(1);
    await s.create(decision('other', [s.a], 'page'), binding('b', 'x', ['p']), policy('p'), placement('x'));
    await expectStatus(s, POLICIES, 'p', { placement: [{ placementBinding: 'b', placement: 'x' }] });
    await s.patch(PLACEMENT_DECISIONS, 'page', { metadata: { labels: { [LABELS.placement]: 'x' } } });
    await s.placedOn('p', [s.a]);
    await s.delete(PLACEMENTS, 'x');
    await s.placedOn('p', []);
    await expectStatus(s, POLICIES, 'p', { placement: [{ placementBinding: 'b' }] });
  });

  it('follows a PlacementRule', async () => {
    const s = await world.scene();
    await s.create(policy('p'), binding('b', ruleRef('r'), ['p']), placementRule('r', [s.a]));
    await s.placedOn('p', [s.a]);
    await s.patchStatus(PLACEMENT_RULES, 'r', ruleStatus([s.b]));
    await s.placedOn('p', [s.b]);
  });

  it('closes only the excluded route through a set', async () => {
    const s = await world.scene();
    await s.create(
      selecting('x', s.clusters),
      binding('b', 'x', [setSubject('s')]),
      policy('p'),
      policy('q'),
      policySet('s', ['p', 'q'], { p: [s.b] }),
    );
    await s.placedOn('q', s.clusters);
    await s.placedOn('p', [s.a]);
    await s.patch(POLICY_SETS, 's', { spec: { exclusions: null, policies: ['p'] } });
    await s.placedOn('p', s.clusters);
    await s.placedOn('q', []);
  });

  it('returns to inform when an enforcing binding loses its Placement, and then goes', async () => {
    const s = await world.scene();
    await s.place(policy('p'));
    await s.create(selecting('x', [s.a]), binding('strict', 'x', ['p'], ENFORCING));
    await s.actsAs('p', { [s.a]: 'enforce', [s.b]: 'inform' });
    await s.delete(PLACEMENTS, 'x');
    await s.delete(PLACEMENT_BINDINGS, 'strict');
    await s.actsAs('p', { [s.a]: 'inform', [s.b]: 'inform' });
  });

  it('brings an edit of each binding field to the old and the new clusters', async () => {
    const s = await world.scene(3);
    await s.place(policy('p'), [s.a, s.c]);
    await s.create(selecting('x', [s.a, s.b]), selecting('y', [s.c]), binding('b', 'x', ['p']));
    await s.actsAs('p', { [s.a]: 'inform', [s.b]: 'inform', [s.c]: 'inform' });
    await s.patch(PLACEMENT_BINDINGS, 'b', ENFORCING);
    await s.actsAs('p', { [s.a]: 'enforce', [s.b]: 'enforce', [s.c]: 'inform' });
    await s.patch(PLACEMENT_BINDINGS, 'b', RESTRICTED);
    await s.actsAs('p', { [s.a]: 'enforce', [s.c]: 'inform' });
    await s.patch(PLACEMENT_BINDINGS, 'b', { placementRef: placementRef('y') });
    await s.actsAs('p', { [s.a]: 'inform', [s.c]: 'enforce' });
    await s.patch(POLICIES, 'p', { spec: { remediationAction: 'Enforce' } });
    await s.actsAs('p', { [s.a]: 'Enforce', [s.c]: 'Enforce' });
  });

  it('rewrites dependencies, and follows a set in another namespace', async () => {
    const [s, far] = [await world.scene(1), await world.scene(0)];
    const on = ({ apiVersion, kind }: Resource, name: string, namespace?: string) => ({
      apiVersion,
      kind,
      name,
      namespace,
      compliance: 'Compliant',
    });
    const onSet = on(POLICY_SETS, 's', far.namespace);
    const dependsOn = (extraDependencies: object[]) =>
      eventually(async () =>
        expect((await s.replica('p', s.a)).spec).toMatchObject({
          dependencies: [{ name: `${s.namespace}.a.b` }],
          'policy-templates': [{ extraDependencies }],
        }),
      );
    await s.place(
      policy('p', {
        dependencies: [on(POLICIES, 'a.b', s.namespace)],
        'policy-templates': [{ objectDefinition: definition(), extraDependencies: [onSet] }],
      }),
    );
    await dependsOn([onSet]);
    await far.create(policySet('s', ['m']));
    await dependsOn([{ kind: 'Policy', name: `${far.namespace}.m` }]);
    await far.delete(POLICY_SETS, 's');
    await dependsOn([onSet]);
  });

  it('retries, counts and names a cluster where creates fail, while the others proceed', async () => {
    const s = await world.scene();
    const failures = `policy_propagation_failure_total{name="p",namespace="${s.namespace}"}`;
    const lift = world.proxy.fail({ verb: 'create', namespace: s.a });
    await s.place(policy('p'));
    await eventually(async () => expect(await world.metric(failures)).toBeGreaterThan(2));
    await s.placedOn('p', [s.b]);
    await eventually(async () =>
      expect((await s.events('p')).map((event) => stringAt(event, 'note'))).toContainEqual(
        expect.stringContaining(`could not be written for cluster ${s.a}`),
      ),
    );
    lift();
    await s.placedOn('p', s.clusters);
    await s.delete(POLICIES, 'p');
    await eventually(async () => expect(await world.metric(failures)).toBeUndefined());
  });

  it('places on a cluster with no ManagedCluster once its namespace exists', async () => {
    const s = await world.scene(0);
    await s.place(policy('p'), [s.a]);
    await eventually(() => expect(world.proxy.count({ verb: 'create', namespace: s.a })).toBeGreaterThan(0));
    await s.create(namespace(s.a));
    await s.placedOn('p', [s.a]);
  });
});

it('unites decision pages, and holds a cluster that drops out of them for a while', async ({
  onTestFinished,
}) => {
  const s = await world.scene(3);
  await s.create(
    placement('x'),
    decision('x', [s.a, s.b, s.c, ''], 'one'),
    decision('x', [s.a], 'two'),
    binding('b', 'x', ['missing', 'p']),
    policy('p'),
  );
  await s.placedOn('p', s.clusters);
  await expectStatus(s, POLICIES, 'p', {
    placement: [{ placementBinding: 'b', placement: 'x' }],
    status: s.clusters.map((name) => row(name)),
  });
  const { uid } = versionOf(await s.replica('p', s.b));

  frozenAt = systemClock.monotonic();
  onTestFinished(() => (frozenAt = undefined));
  await world.expectNoWrites([s.namespace, ...s.clusters], () => s.decide('one', [s.a]));
  await s.decide('two', [s.b]);
  frozenAt = undefined;
  await s.placedOn('p', [s.a, s.b]);
  expect(versionOf(await s.replica('p', s.b)).uid).toBe(uid);
});

describe('on a hub that differs', () => {
  beforeEach(async () => {
    const reset = await world.hub.saveObjects();
    return async () => {
      await world.stopOperator();
      await reset();
      await eventually(() => world.client.list(PLACEMENT_RULES));
      await world.restart();
    };
  });

  it('reads an unwatched PlacementRule again when its root is edited', async () => {
    await world.restart({ watchPlacementRules: false });
    const s = await world.scene();
    await s.create(placementRule('r', [s.a]), binding('b', ruleRef('r'), ['p']), policy('p'));
    await s.placedOn('p', [s.a]);
    await s.patchStatus(PLACEMENT_RULES, 'r', ruleStatus([s.b]));
    await s.patch(POLICIES, 'p', { spec: { remediationAction: 'enforce' } });
    await s.actsAs('p', { [s.b]: 'enforce' });
    expect(world.proxy.openWatches({ plural: 'placementrules' })).toEqual([]);
  });

  it('ignores a mismatched placementRef, and a rule whose CRD is absent', async () => {
    const s = await world.scene();
    await world.stopOperator();
    await s.delete(CRDS, qualifiedName(PLACEMENT_RULES));
    const lax = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
    await s.patch(CRDS, qualifiedName(PLACEMENT_BINDINGS), {
      spec: { versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: lax } }] },
    });
    await eventually(() =>
      s.create(binding('bad', { ...ruleRef('p'), kind: 'Placement' }, ['p'], ENFORCING)),
    );
    await eventually(async () => expect(await s.get(CRDS, qualifiedName(PLACEMENT_RULES))).toBeUndefined());
    await world.restart();

    await s.create(binding('leftover', ruleRef('r'), ['p']));
    await s.place(policy('p'));
    await s.actsAs('p', { [s.a]: 'inform', [s.b]: 'inform' });
    await s.decide('p', [s.a]);
    await s.placedOn('p', [s.a]);
    await expectStatus(s, POLICIES, 'p', {
      placement: [{ placementBinding: 'leftover' }, { placementBinding: 'p', placement: 'p' }],
      status: [row(s.a)],
    });
    await world.expectNoWrites([s.namespace, s.a]);
  });
});
