// Brings a cell into each situation, and runs every command of its next step in a shell.
import { expect, it } from 'vitest';
import { MANAGED_CLUSTERS, POLICIES, POLICY_GROUP } from '../../src/api/resources.js';
import { ANNOTATIONS } from '../../src/api/well-known.js';
import { explainCell } from '../../src/inspect/explain/explain-cell.js';
import { nextStepOf } from '../../src/inspect/explain/next-step.js';
import { rightToReplica } from '../../src/inspect/explain/rights.js';
import { hubSource } from '../../src/inspect/source/hub-source.js';
import { sharedTimeout } from '../../src/runtime/signals.js';
import { paste, reportOn } from '../support/dashboard-panel.js';
import { definition, managedCluster, policy, templates } from '../support/objects.js';
import { canaryThenProd, govern, holding, override, stageIn } from '../support/rollout.js';
import { current, maintenanceWindow } from '../support/windows.js';
import { eventually, useWorld, type Scene } from '../support/world.js';

const world = useWorld();

/** Waits for the cause, and resolves to what its commands print. */
async function follow({ namespace }: Scene, name: string, cluster: string, cause: object): Promise<string> {
  const explanation = await eventually(async () => {
    const found = await explainCell({
      source: hubSource(world.client),
      root: { namespace, name },
      cluster,
      templates: { denylist: [] },
      signal: sharedTimeout(30_000),
    });
    expect(found?.cause).toMatchObject(cause);
    return found!;
  });
  let output = '';
  for (const { line } of nextStepOf(explanation).commands) output += await paste(world, line);
  return output;
}

it('goes on from what the cluster reports', async () => {
  const s = await world.scene(1);
  await s.place(policy('p'));
  expect(await follow(s, 'p', s.a, { kind: 'no-report' })).toContain(s.a);
  await reportOn(s, 'p', s.a, { settings: 'NonCompliant; it differs' });
  await follow(s, 'p', s.a, { kind: 'violation', remediation: 'inform' });
  expect(await follow(s, 'p', s.a, { remediation: 'enforce' })).toContain(
    'settings: NonCompliant; it differs\n',
  );
  await s.patch(POLICIES, 'p', { spec: templates(definition({ remediationAction: 'InformOnly' })) });
  await follow(s, 'p', s.a, { remediation: 'inform-only' });
  await reportOn(s, 'p', s.a, { settings: 'NonCompliant; template-error; no such kind' });
  expect(await follow(s, 'p', s.a, { kind: 'template-error', on: 'cluster' })).toContain('no such kind');
  await reportOn(s, 'p', s.a, { settings: 'Compliant; as wanted' });
  expect(await follow(s, 'p', s.a, { kind: 'none' })).toBe('');

  const on = (name: string) => ({
    apiVersion: `${POLICY_GROUP}/v1`,
    kind: 'Policy',
    name,
    compliance: 'Compliant',
  });
  await s.place(policy('q', { dependencies: [on('p'), on('met')] }));
  await reportOn(s, 'q', s.a, {
    settings: `Pending; Dependencies were not satisfied: (Policy ${s.namespace}.p)`,
  });
  expect(await follow(s, 'q', s.a, { policies: [`${s.namespace}/p`] })).toContain(
    `${s.namespace}/p on ${s.a}`,
  );

  const down = { type: 'ManagedClusterConditionAvailable', status: 'Unknown', reason: 'Silent', message: '' };
  await s.patchStatus(
    MANAGED_CLUSTERS,
    s.a,
    { conditions: [{ ...down, lastTransitionTime: '2026-01-01T00:00:00Z' }] },
    '',
  );
  expect(await follow(s, 'p', s.a, { kind: 'unavailable' })).toContain('Silent');
});

it('goes on from a policy that is not placed or not delivered', async () => {
  const { scene: s } = await stageIn(world);
  await s.create(managedCluster(s.c));
  await s.place(policy('p', { disabled: true }), [s.a, s.c]);
  await follow(s, 'p', s.a, { kind: 'disabled' });
  expect(await follow(s, 'p', s.b, { kind: 'not-selected' })).toContain('kind: PlacementBinding');
  await follow(s, 'p', s.c, { kind: 'no-namespace' });
  await s.replica('p', s.c);
  await s.patch(POLICIES, s.replicaName('p'), { metadata: { finalizers: ['example.com/hold'] } }, s.c);
  await s.delete(POLICIES, s.replicaName('p'), s.c);
  expect(await follow(s, 'p', s.c, { kind: 'terminating' })).toContain('example.com/hold');
  await s.patch(POLICIES, s.replicaName('p'), { metadata: { finalizers: null } }, s.c);
  await s.patch(POLICIES, 'p', { spec: holding('{{hub fail "no" hub}}') });
  await follow(s, 'p', s.a, { kind: 'template-error', on: 'hub' });
  await s.create(override('away', [s.a], { exempt: true }));
  await follow(s, 'p', s.a, { kind: 'exempt', override: 'away' });
  await s.place(policy('n'.repeat(62)), [s.a]);
  expect(await follow(s, 'n'.repeat(62), s.a, { kind: 'undelivered' })).toContain('Events:');
  await s.create(maintenanceWindow('freeze', [s.b], { action: 'Deny', ...current() }));
  await s.decide('p', [s.b]);
  await follow(s, 'p', s.b, { kind: 'window', windows: ['freeze'] });

  const cause = {
    kind: 'hidden',
    right: rightToReplica({ namespace: s.namespace, name: 'p' }, s.a),
  } as const;
  const [asking] = nextStepOf({ policy: `${s.namespace}/p`, cluster: s.a, cause }).commands;
  expect(await paste(world, asking!.line)).toBe('yes\n');
});

it('goes on from each hold of a rollout', async () => {
  const { scene: s, p, a, b } = await stageIn(world);
  await govern(p, { ...canaryThenProd(s), paused: true, maxRemovals: 1 });
  await p.edit('v2');
  await follow(s, 'p', a, { kind: 'rollout-paused', rollout: 'p' });
  await p.reaches('v2', a);
  expect(await follow(s, 'p', b, { kind: 'rollout-turn' })).toContain('canary');
  await p.report(a);
  await follow(s, 'p', b, { kind: 'rollout-approval', wave: 'prod' });
  await p.succeeds('v2', b);
  await p.shows({ phase: 'Complete' });

  await p.configure({ progressDeadline: '1s' });
  await p.edit('v3');
  await p.reaches('v3', a);
  await p.report(a, 'NonCompliant; it broke');
  await follow(s, 'p', b, { kind: 'rollout-halted' });
  await p.reaches('v2', a);
  await follow(s, 'p', a, { kind: 'rolled-back' });
  await p.reaches('v3', a);

  const { waves } = canaryThenProd(s);
  await p.configure({ waves: [{ name: 'bad', clusterSelector: { matchLabels: { 'no key': 'x' } } }] });
  await follow(s, 'p', b, { kind: 'rollout-invalid' });
  await p.configure({ waves });
  await s.decide('p', []);
  await follow(s, 'p', a, { kind: 'removal-approval' });
  await s.placedOn('p', []);

  await s.place(policy('q', {}, { annotations: { [ANNOTATIONS.requireRollout]: 'true' } }), [a]);
  await follow(s, 'q', a, { kind: 'rollout-required' });
  await follow(s, 'q', a, { kind: 'rollout-approval', wave: 'all' });
  await s.placedOn('q', [a]);
}, 120_000);
