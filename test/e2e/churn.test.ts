import { expect, it } from 'vitest';
import {
  MANAGED_CLUSTERS,
  PLACEMENT_BINDINGS,
  PLACEMENT_DECISIONS,
  PLACEMENTS,
  POLICIES,
  POLICY_SETS,
  SECRETS,
} from '../../src/api/resources.js';
import { KEY_SECRET_NAME } from '../../src/api/well-known.js';
import { systemClock, type Clock } from '../../src/runtime/clock.js';
import {
  binding,
  configMap,
  decision,
  definition,
  grant,
  managedCluster,
  namespace,
  policy,
  policySet,
  secret,
  selecting,
  serviceAccount,
  setSubject,
  templates,
} from '../support/objects.js';
import { eventually, useWorld } from '../support/world.js';

const timers = new Set<object>();
const clock: Clock = {
  ...systemClock,
  after(delayMs, callback) {
    const timer = systemClock.after(delayMs, () => {
      timers.delete(timer);
      callback();
    });
    timers.add(timer);
    return {
      cancel() {
        timers.delete(timer);
        timer.cancel();
      },
    };
  },
};
const world = useWorld({ clock });

const holdings = async () => ({
  entries: world.operator.footprint(),
  timers: timers.size,
  watches: world.proxy
    .openWatches()
    .map(({ plural }) => plural)
    .sort(),
  lookups: await world.metric('hub_templates_active_watches'),
});

it('holds no more after churn than when it was idle', async () => {
  const s = await world.scene(0);
  const clusters = [s.a, s.b, s.c];
  await s.create(
    clusters.map(namespace),
    configMap('input', { size: 'large' }),
    secret('login', { password: 'open sesame' }),
    serviceAccount('reader'),
    grant({ namespace: s.namespace, name: 'reader' }, ['configmaps', 'secrets']),
  );
  // A restart makes the caches whole. Idle, the operator has one timer for each watch, and no other.
  await world.restart();
  const idle = await eventually(async () => {
    const held = await holdings();
    expect(held.watches).toHaveLength(held.timers);
    expect(held.watches).toContain('policies');
    return held;
  });

  const lookups = templates(
    definition({
      size: `<<hub fromConfigMap "${s.namespace}" "input" "size" hub>>`,
      password: `<<hub fromSecret "${s.namespace}" "login" "password" hub>>`,
    }),
  );
  const policies = [
    policy('plain'),
    policy('own', lookups),
    policy('account', { ...lookups, hubTemplateOptions: { serviceAccountName: 'reader' } }),
    policy('no-account', { ...lookups, hubTemplateOptions: { serviceAccountName: 'missing' } }),
    policy('no-input', templates(definition({ size: '<<hub fromConfigMap "" "missing" "size" hub>>' }))),
  ];
  const names = policies.map(({ metadata }) => metadata.name);
  await s.create(
    clusters.map((name) => managedCluster(name)),
    selecting('x', [...clusters, 'no-namespace']),
    policySet('s', names),
    binding('b', 'x', [setSubject('s')]),
  );
  for (let round = 0; round < 3; round++) {
    await s.create(policies);
    for (const name of names) await s.placedOn(name, clusters);
    // The second round starts while the first one's replicas are still being deleted.
    await eventually(async () => {
      expect(JSON.stringify(await s.replica('account', s.a))).toContain('$ocm_encrypted:');
      expect(await world.metric('hub_templates_active_watches')).toBeGreaterThan(0);
      await s.report('own', s.a, 'NonCompliant');
    });
    await s.patch(POLICIES, 'account', { spec: { hubTemplateOptions: null } });
    for (const name of names) await s.delete(POLICIES, name);
    if (round > 0) for (const name of names) await s.placedOn(name, []);
  }

  await s.create(decision('x', [], 'second'));
  await s.decide('x', []);
  await s.delete(PLACEMENTS, 'x');
  for (const page of ['x', 'second']) await s.delete(PLACEMENT_DECISIONS, page);
  await s.delete(PLACEMENT_BINDINGS, 'b');
  await s.delete(POLICY_SETS, 's');
  for (const name of clusters) {
    await s.delete(SECRETS, KEY_SECRET_NAME, name);
    await s.delete(MANAGED_CLUSTERS, name);
  }
  await eventually(async () => expect(await holdings()).toEqual(idle));
  expect(idle.lookups).toBe(0);

  await world.stopOperator();
  expect(timers.size).toBe(0);
});
