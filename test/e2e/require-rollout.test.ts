import { describe, expect, it, onTestFinished } from 'vitest';
import { stringAt } from '../../src/api/json.js';
import {
  NAMESPACES,
  PLACEMENT_BINDINGS,
  POLICIES,
  POLICY_ROLLOUTS,
  POLICY_SETS,
  type Resource,
} from '../../src/api/resources.js';
import { ROLLOUT_ANNOTATIONS } from '../../src/api/rollout-status.js';
import { ANNOTATIONS, LABELS } from '../../src/api/well-known.js';
import { decryptsTo, rotateKey } from '../support/keys.js';
import { binding, policy, policySet, secret, selecting, setSubject } from '../support/objects.js';
import { valued, valueOf, warningsOn } from '../support/rendered.js';
import { canaryThenProd, govern, holding, rollout, RolloutDriver, stageIn } from '../support/rollout.js';
import { eventually, useWorld, type Scene } from '../support/world.js';
import { command } from '../unit/inspect/preview/command.js';

const world = useWorld();
const stage = () => stageIn(world);
const requiring = (value: string | null = 'true') => ({
  annotations: { [ANNOTATIONS.requireRollout]: value },
});
const REQUIRING = { annotations: { [ANNOTATIONS.requireRollout]: 'true' } };

const warns = (scene: Scene, text: string) =>
  eventually(async () => expect(await warningsOn(scene, 'p')).toContain(text));

const records = (scene: Scene, sources: string | undefined) =>
  eventually(async () => {
    const replicas = Object.values(await scene.replicas('p'));
    const found = replicas.map((one) =>
      stringAt(one, 'metadata', 'annotations', ANNOTATIONS.rolloutRequiredBy),
    );
    expect(found).toEqual([sources, sources]);
  });

const run = (scene: Scene, ...words: string[]) =>
  command(...words, '--kubeconfig', world.hub.kubeconfigPath, '-n', scene.namespace);

const SOURCES: [string, Resource, (scene: Scene) => [name: string, namespace: string]][] = [
  ['Policy', POLICIES, ({ namespace }) => ['p', namespace]],
  ['PolicySet/s', POLICY_SETS, ({ namespace }) => ['s', namespace]],
  ['Namespace', NAMESPACES, ({ namespace }) => [namespace, '']],
];

describe.each(SOURCES)('on the %s', (source, resource, nameIn) => {
  const annotate = (scene: Scene, value?: string | null) => {
    const [name, namespace] = nameIn(scene);
    return scene.patch(resource, name, { metadata: requiring(value) }, namespace);
  };

  it('holds edits and withdrawals until it is taken away', async () => {
    const { scene, p, a, b } = await stage();
    await scene.create(policySet('s', ['p']));
    await scene.place(policy('p', holding('v1')));
    await p.reaches('v1', a, b);
    await annotate(scene);
    await records(scene, source);
    await world.expectNoWrites([a, b], async () => {
      await p.edit('v2');
      await warns(scene, 'is not delivered, because no PolicyRollout governs');
      await scene.decide('p', [a]);
      await warns(scene, 'is not withdrawn');
    });
    await annotate(scene, null);
    await p.reaches('v2', a);
    await scene.placedOn('p', [a]);
  });

  it('counts for a binding that is applied just after it, though its watch lags', async () => {
    const { scene, a, b } = await stage();
    await scene.create(policySet('s', ['p']), policy('p'), selecting('p', [a, b]));
    await world.settle();
    onTestFinished(world.proxy.holdWatches(resource));
    await annotate(scene);
    await scene.create(binding('p', 'p', ['p']));
    await warns(scene, 'is not delivered');
    expect(await scene.replicas('p')).toEqual({});
  });
});

it('makes the order of an apply harmless, and explain and diff say what it waits for', async () => {
  const { scene, p, a } = await stage();
  await scene.place(policy('p', holding('v1'), REQUIRING));
  await warns(scene, 'is not delivered');
  expect(await scene.replicas('p')).toEqual({});
  const why = 'no PolicyRollout governs the policy';
  expect((await run(scene, 'explain', 'p', '--cluster', a)).out).toContain(why);
  expect((await run(scene, 'explain', 'p')).out).toContain('waits for the rollout that it requires');
  const { groups } = JSON.parse((await run(scene, 'diff', '-o', 'json')).out);
  expect(groups.filter(({ policy }) => policy === `${scene.namespace}/p`)).toMatchObject([
    { action: 'gain', notes: [expect.stringContaining(why)], rollout: { holds: ['rollout-required'] } },
  ]);

  await scene.create(rollout('p', canaryThenProd(scene)));
  await p.succeeds('v1', a);
  await p.shows({ phase: 'AwaitingApproval', progress: '1/2' });
  await scene.placedOn('p', [a]);
});

it('keeps what a rollout held when that is deleted, and goes on under its replacement', async () => {
  const { scene, p, a, b } = await stage();
  await govern(p, canaryThenProd(scene));
  await p.edit('v2');
  await p.succeeds('v2', a);
  const { revision } = await p.shows({ phase: 'AwaitingApproval' });
  await scene.patch(POLICIES, 'p', { metadata: REQUIRING });
  await records(scene, 'Policy');
  await p.shows({ phase: 'AwaitingApproval', revision });
  await scene.delete(POLICY_ROLLOUTS, 'p');
  await warns(scene, 'is not delivered');
  await scene.create(rollout('p', canaryThenProd(scene)));
  await p.shows({ phase: 'AwaitingApproval' });
  expect(valueOf(await scene.replica('p', b))).toBe('v1');
  await p.approve('prod');
  await p.reaches('v2', b);
});

it('repairs nothing once the rollout is deleted, though its watch lags', async () => {
  const { scene, p, a, b } = await stage();
  await scene.create(rollout('p'));
  await scene.place(policy('p', holding('v1'), REQUIRING));
  await p.reaches('v1', a, b);
  onTestFinished(world.proxy.holdWatches(POLICY_ROLLOUTS));
  await scene.delete(POLICY_ROLLOUTS, 'p');
  await scene.delete(POLICIES, scene.replicaName('p'), a);
  await warns(scene, 'is not delivered');
  await scene.placedOn('p', [b]);
});

it('restores nothing once the rollout is deleted, though its watch lags', async () => {
  const { scene, p, a, b } = await stage();
  await govern(p, canaryThenProd(scene));
  await scene.patch(POLICIES, 'p', { metadata: REQUIRING });
  await records(scene, 'Policy');
  await p.edit('bad');
  await p.reaches('bad', a);
  await p.annotate({ [ROLLOUT_ANNOTATIONS.undo]: '2' });
  await p.reaches('v1', a);
  onTestFinished(world.proxy.holdWatches(POLICY_ROLLOUTS));
  await scene.delete(POLICY_ROLLOUTS, 'p');
  await scene.delete(POLICIES, scene.replicaName('p'), a);
  await warns(scene, 'is not delivered');
  await scene.placedOn('p', [b]);
});

describe('a policy that is deleted together with its rollout', () => {
  async function deleteAll() {
    const { scene, p, a, b } = await stage();
    await scene.create(secret('db', { password: 'kept' }));
    const spec = { ...valued('fromSecret "" "db" "password"'), copyPolicyMetadata: false };
    await scene.create(rollout('p', { maxRemovals: 0 }));
    await scene.place(policy('p', spec, REQUIRING));
    await records(scene, 'Policy');
    for (const resource of [POLICIES, POLICY_ROLLOUTS, PLACEMENT_BINDINGS]) await scene.delete(resource, 'p');
    await warns(scene, 'is not withdrawn');
    return { scene, p, a, b };
  }

  it('keeps readable replicas through a restart, until a rollout names it', async () => {
    const { scene, a, b } = await deleteAll();
    await world.restart();
    await rotateKey(scene, a);
    await decryptsTo(scene, a, btoa('kept'));
    await world.settle();
    await scene.placedOn('p', [a, b]);
    expect((await run(scene, 'explain', 'p')).err).toContain('Its replicas are not withdrawn');
    expect((await run(scene, 'diff')).out).toContain('when that was deleted');
    await scene.create(rollout('p'));
    await scene.placedOn('p', []);
  });

  it('loses no replica in between, though the rollout has no maxRemovals and goes last', async () => {
    const { scene, p, a, b } = await stage();
    const manifests = [policy('p', holding('v1'), REQUIRING), binding('p', 'p', ['p']), rollout('p')];
    await scene.create(selecting('p', [a, b]), manifests);
    await p.shows({ phase: 'Complete', policies: ['p'] });
    await records(scene, 'Policy');
    await world.expectNoWrites([a, b], async () => {
      for (const { resource } of manifests) await scene.delete(resource, 'p');
      await warns(scene, 'is not withdrawn');
      await scene.create(manifests.toReversed());
      await p.shows({ phase: 'Complete', observedPolicies: [{ name: 'p' }] });
    });
  });

  it('can have its replicas deleted by hand', async () => {
    const { scene } = await deleteAll();
    const selector = `${LABELS.rootPolicy}=${scene.replicaName('p')}`;
    await world.hub.kubectl(['delete', 'policies', '--all-namespaces', '--selector', selector]);
    await world.settle();
    expect(await scene.replicas('p')).toEqual({});
  });
});

it('outlives a set that is deleted with its rollout, until the policy says otherwise', async () => {
  const { scene, a, b } = await stage();
  await scene.create(
    policySet('s', ['p'], undefined, REQUIRING),
    rollout('s', { targetRef: { kind: 'PolicySet', name: 's' } }),
    selecting('s', [a, b]),
    binding('s', 's', [setSubject('s')]),
    policy('p'),
  );
  await records(scene, 'PolicySet/s');
  await scene.delete(POLICY_ROLLOUTS, 's');
  await scene.delete(POLICY_SETS, 's');
  await warns(scene, 'was set on the PolicySet s when that was deleted');
  await scene.placedOn('p', [a, b]);
  await scene.patch(POLICIES, 'p', { metadata: requiring('false') });
  await scene.placedOn('p', []);
});

it('holds a change while its policy moves from one set to another', async () => {
  const { scene, p, a, b } = await stage();
  const ofSet = (name: string) =>
    rollout(name, { targetRef: { kind: 'PolicySet', name }, ...canaryThenProd(scene) });
  await scene.place(policy('p', holding('v1')));
  await p.succeeds('v1', a, b);
  await scene.create(
    policySet('old', ['p'], undefined, REQUIRING),
    policySet('new', [], undefined, REQUIRING),
  );
  await scene.create(ofSet('old'), ofSet('new'));
  await records(scene, 'PolicySet/old');
  await p.edit('v2');
  await p.succeeds('v2', a);
  await scene.patch(POLICY_SETS, 'old', { spec: { policies: [] } });
  await warns(scene, 'when that dropped the policy');
  await scene.patch(POLICY_SETS, 'new', { spec: { policies: ['p'] } });
  await new RolloutDriver(scene, 'new').shows({ phase: 'AwaitingApproval' });
  expect(valueOf(await scene.replica('p', b))).toBe('v1');
});
