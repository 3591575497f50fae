import { expect, it, onTestFinished } from 'vitest';
import { encodeJson } from '../../src/api/json-codec.js';
import { projectPath } from '../../src/api/project-path.js';
import {
  CONFIG_MAPS,
  MANAGED_CLUSTERS,
  POLICIES,
  POLICY_ROLLOUTS,
  SECRETS,
} from '../../src/api/resources.js';
import { ROLLOUT_ANNOTATIONS } from '../../src/api/rollout-status.js';
import { configMap, grant, secret, serviceAccount } from '../support/objects.js';
import { valued } from '../support/rendered.js';
import {
  canaryThenProd,
  govern,
  MANUAL,
  override,
  replacing,
  rollout,
  stageIn,
  wave,
  type RolloutDriver,
} from '../support/rollout.js';
import { eventually, useWorld } from '../support/world.js';
import { command } from '../unit/inspect/preview/command.js';

// These tests change the hub's CRD and its admission, so it is their own.
const world = useWorld({ hub: {} });
const stage = (clusters?: number) => stageIn(world, clusters);
const PROD = ROLLOUT_ANNOTATIONS.approveWave('prod');

const run = ({ scene }: RolloutDriver, action: string, ...flags: string[]) =>
  command('rollout', action, 'p', '-n', scene.namespace, '--kubeconfig', world.hub.kubeconfigPath, ...flags);

const caller = (): Promise<string> =>
  world.hub.kubectl(['auth', 'whoami', '-o', 'jsonpath={.status.userInfo.username}']);

/** Waits until the newest record has these fields. */
const latest = (p: RolloutDriver, fields: object): Promise<void> =>
  eventually(async () => expect((await p.status()).history?.[0]).toMatchObject(fields));

async function expectNoStatusWrite({ scene }: RolloutDriver): Promise<void> {
  const writes = () =>
    world.proxy.count({ verb: 'patch', plural: POLICY_ROLLOUTS.plural, namespace: scene.namespace });
  await world.stopOperator();
  const before = writes();
  await world.restart();
  await world.settle();
  await govern((await stage(1)).p, {});
  expect(writes()).toBe(before);
}

it('lists what changed, who approved, and how each revision ended', async () => {
  const { scene, p, a, b } = await stage();
  await scene.create(configMap('values', { value: 'v1' }));
  await govern(
    p,
    { ...canaryThenProd(scene), onFailure: 'Rollback' },
    valued('fromConfigMap "" "values" "value"'),
  );
  await scene.patch(CONFIG_MAPS, 'values', { data: { value: 'v2' } });
  await p.succeeds('v2', a);
  await p.shows({ phase: 'AwaitingApproval' });
  expect(await run(p, 'approve')).toMatchObject({ status: 0 });
  await p.succeeds('v2', b);
  await p.shows({ phase: 'Complete', revision: 2 });

  await p.edit('bad');
  await p.reaches('bad', a);
  await p.report(a, 'NonCompliant; violation');
  await p.reaches('v2', a);
  await p.annotate({ [ROLLOUT_ANNOTATIONS.retry]: 'again' });
  await p.reaches('bad', a);
  await p.edit('v5');
  await p.succeeds('v5', a);
  await p.shows({ phase: 'AwaitingApproval', revision: 5 });
  const annotate = (text: string) =>
    world.hub.kubectl(['annotate', '--overwrite', '-n', scene.namespace, 'policyrollout/p', text]);
  await annotate(`${PROD}=5`);
  await p.succeeds('v5', b);
  await p.shows({ phase: 'Complete' });
  await annotate(`${ROLLOUT_ANNOTATIONS.undoNow}=5`);
  await p.reaches('v2', a, b);

  const edit = [{ type: 'PolicySpec', kind: 'Policy', name: 'p' }];
  const [manager, user, time] = ['kubectl-annotate', await caller(), expect.any(String)];
  expect(JSON.parse((await run(p, 'history', '-o', 'json')).out)).toMatchObject([
    {
      revision: 5,
      outcome: 'RolledBack',
      changes: edit,
      approvals: [{ wave: 'prod', manager }],
      rollback: { cause: 'Requested', toRevision: 2, completedAt: time, manager },
    },
    { revision: 4, outcome: 'Superseded', changes: [{ type: 'Retry' }] },
    { revision: 3, outcome: 'RolledBack', changes: edit, rollback: { cause: 'Halted' } },
    {
      revision: 2,
      startedAt: time,
      endedAt: time,
      outcome: 'Complete',
      changes: [{ type: 'Source', kind: 'ConfigMap', namespace: scene.namespace, name: 'values' }],
      approvals: [{ wave: 'prod', user }],
    },
    { revision: 1, outcome: 'Complete', changes: [{ type: 'RolloutCreated' }] },
  ]);
  const { out } = await run(p, 'history');
  expect(out).toContain(`source ConfigMap ${scene.namespace}/values changed`);
  expect(out).toContain('wave prod through the field manager kubectl-annotate');
  expect((await run(p, 'history', '--revision', '2')).out).toContain(`wave prod by ${user} at `);
  expect(await run(p, 'history', '--revision', '9')).toMatchObject({
    status: 1,
    err: expect.stringContaining('It has: 5, 4, 3, 2, 1.'),
  });
  await p.shows({ rollback: { pending: 0, restored: 2 } });
  await expectNoStatusWrite(p);
});

it('names overrides and metadata, and who approved a withdrawal', async () => {
  const { scene, p, a } = await stage();
  await govern(p, { maxRemovals: 0 });
  await scene.create(override('o', [a], replacing('one')));
  await latest(p, { changes: [{ type: 'OverrideAdded', name: 'o' }] });
  const target = ['-n', scene.namespace, 'policyoverride/o'];
  await world.hub.kubectl(['patch', ...target, '--type=merge', '-p', encodeJson({ spec: replacing('two') })]);
  await latest(p, { changes: [{ type: 'OverrideEdited', name: 'o' }] });
  await world.hub.kubectl(['delete', ...target]);
  await latest(p, { changes: [{ type: 'OverrideDeleted', name: 'o' }] });
  await scene.patch(POLICIES, 'p', { metadata: { labels: { team: 'a' } } });
  await latest(p, { changes: [{ type: 'PolicyMetadata', name: 'p' }] });
  await scene.decide('p', [a]);
  await p.shows({ removals: { held: true } });
  await run(p, 'approve', '--removals');
  await latest(p, { approvals: [{ removals: 1, user: await caller() }] });
});

it('names a cluster that needs an approval', async () => {
  const { scene, p, a, b } = await stage();
  await govern(p, { waves: [wave('canary', [a]), wave('prod', [b], MANUAL)] });
  await scene.decide('p', [a]);
  await scene.placedOn('p', [a]);
  await p.edit('v2');
  await p.succeeds('v2', a);
  await p.shows({ phase: 'Complete', revision: 2 });
  await scene.decide('p', [a, b]);
  await latest(p, { revision: 3, changes: [{ type: 'ClusterNeedsApproval', name: b }] });
});

it('lists only a source that changed content, and no name that came from a Secret', async () => {
  const { scene, p, a } = await stage(1);
  await scene.create(secret('pointer', { name: 'hunter2' }), configMap('hunter2', { value: 'v1' }));
  const name = '(lookup "v1" "Secret" "" "pointer").data.name | base64dec';
  await govern(
    p,
    {},
    valued(`printf "%s%s" (fromConfigMap "" (${name}) "value") (index .ManagedClusterLabels "x")`),
  );
  await scene.patch(SECRETS, 'pointer', { stringData: { unused: 'x' } });
  await world.settle();
  await scene.patch(CONFIG_MAPS, 'hunter2', { data: { value: 'v2' } });
  await latest(p, { revision: 2, changes: [{ kind: 'ConfigMap', name: '[computed]' }] });
  await scene.patch(MANAGED_CLUSTERS, a, { metadata: { labels: { x: 'y' } } }, '');
  await latest(p, { revision: 3, changes: [{ type: 'Source', kind: 'ManagedCluster', name: a }] });
  expect(encodeJson(await p.status())).not.toContain('hunter2');
});

it('hides a name that a ServiceAccount found in another namespace', async () => {
  const [{ scene, p }, other] = [await stage(1), await world.scene(0)];
  const { namespace } = other;
  await scene.create(serviceAccount('reader'));
  await other.create(grant({ namespace: scene.namespace, name: 'reader' }, ['configmaps'], { namespace }));
  await govern(
    p,
    {},
    {
      ...valued(`len (lookup "v1" "ConfigMap" "${namespace}" "").items`),
      hubTemplateOptions: { serviceAccountName: 'reader' },
    },
  );
  await other.create(configMap('merger-plans', {}));
  await latest(p, { changes: [{ kind: 'ConfigMap', namespace, name: '[computed]' }] });
});

it('says what is known of a change that was made while no operator ran', async () => {
  const { scene, p, a } = await stage();
  await govern(p, { waves: [wave('canary', [a])] });
  await world.stopOperator();
  await scene.decide('p', [a]);
  await world.restart();
  await latest(p, { revision: 2, changedNothing: true });
  await world.stopOperator();
  await p.edit('v2');
  await world.restart();
  await latest(p, { revision: 3, changes: [{ type: 'Unobserved' }, { type: 'PolicySpec' }] });
  expect((await run(p, 'history')).out).toContain('not known: what else changed while no operator ran');
});

it('lets nobody sign as someone else, and lets Git put old signatures back', async () => {
  const { scene, p, a } = await stage();
  await world.hub.kubectl(['create', '-f', projectPath('config/standalone/rollout-signatures.yaml')]);
  await govern(p, canaryThenProd(scene));
  const signed = (key: string, value: string, user: string) => ({
    [key]: value,
    [`by.${key}`]: `${value}:${user}`,
  });
  const refusal = 'only with your own name';
  const probe = ['annotate', '--dry-run=server', '-n', scene.namespace, 'policyrollout/p'];
  await eventually(() =>
    expect(world.hub.kubectl([...probe, `${PROD}=1`, `by.${PROD}=1:alice`])).rejects.toThrow(refusal),
  );
  await p.edit('v2');
  await p.succeeds('v2', a);
  await p.shows({ phase: 'AwaitingApproval' });
  for (const key of [PROD, ROLLOUT_ANNOTATIONS.undo, ROLLOUT_ANNOTATIONS.undoNow])
    await expect(p.annotate(signed(key, '2', 'alice'))).rejects.toThrow(refusal);
  await p.annotate({ [`by.${PROD}`]: '2:alice' });
  await expect(p.annotate({ [PROD]: '2' })).rejects.toThrow(refusal);
  await p.annotate(signed(PROD, '1', 'alice'));
  expect(await run(p, 'approve')).toMatchObject({ status: 0 });
  await latest(p, { approvals: [{ user: await caller() }] });
  await scene.patchStatus(POLICY_ROLLOUTS, 'p', { removals: { id: 7, held: false, clusters: 0 } });
  await expect(p.annotate(signed(ROLLOUT_ANNOTATIONS.approveRemovals, '7', 'alice'))).rejects.toThrow(
    refusal,
  );

  await scene.delete(POLICY_ROLLOUTS, 'p');
  const restored = rollout('p', canaryThenProd(scene));
  await scene.create({
    ...restored,
    metadata: { ...restored.metadata, annotations: signed(PROD, '2', 'alice') },
  });
  await latest(p, { revision: 3 });
  await p.configure({ maxFailures: 1 });
  expect(encodeJson(await p.status())).not.toContain('alice');
});

it('approves without a name where the server will not give one', async () => {
  const { scene, p, a } = await stage();
  await govern(p, canaryThenProd(scene));
  await p.edit('v2');
  await p.succeeds('v2', a);
  await p.shows({ phase: 'AwaitingApproval' });
  onTestFinished(world.proxy.fail({ plural: 'selfsubjectreviews' }, 403));
  const kubeconfig = world.hub.folder.write(
    'proxied.json',
    encodeJson({
      'current-context': 'c',
      contexts: [{ name: 'c', context: { cluster: 'c', user: 'u' } }],
      clusters: [{ name: 'c', cluster: { server: world.proxy.url, 'insecure-skip-tls-verify': true } }],
      users: [{ name: 'u', user: { token: world.hub.token } }],
    }),
  );
  expect(await run(p, 'approve', '--kubeconfig', kubeconfig)).toMatchObject({ status: 0 });
  await latest(p, { approvals: [{ wave: 'prod', manager: 'policy-propagator' }] });
});

it('writes in no loop where the CRD prunes the history, and begins one once it does not', async () => {
  const path = '/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/history';
  const crd = 'crd/policyrollouts.policy-propagator.io';
  const schema = await world.hub.kubectl([
    'get',
    crd,
    '-o',
    `jsonpath={${path.replace('/0', '[0]').replaceAll('/', '.')}}`,
  ]);
  const { scene, p, a } = await stage(1);
  const probe = rollout('probe', { targetRef: { kind: 'Policy', name: 'none' } });
  await scene.create(probe);
  const setSchema = async (operation: string, isKept: boolean): Promise<void> => {
    await world.hub.kubectl(['patch', crd, '--type=json', '-p', `[{"path":"${path}",${operation}}]`]);
    const history = [{ revision: 1, outcome: 'Complete', changes: [] }];
    await eventually(async () =>
      expect(
        encodeJson(await scene.patchStatus(POLICY_ROLLOUTS, 'probe', { history })).includes('"history":'),
      ).toBe(isKept),
    );
  };
  await setSchema('"op":"remove"', false);
  await govern(p, { waves: [wave('canary', [a])] });
  await p.edit('v2');
  await p.succeeds('v2', a);
  expect((await p.shows({ phase: 'Complete', revision: 2 })).history).toBeUndefined();
  await expectNoStatusWrite(p);
  expect((await run(p, 'history')).out).toContain('p has no history.');

  await setSchema(`"op":"add","value":${schema}`, true);
  await p.edit('v3');
  await p.shows({
    history: [
      { revision: 3, changes: [{ type: 'PolicySpec' }] },
      { revision: 2, outcome: 'Complete', changes: [{ type: 'Unknown' }] },
    ],
  });
});
