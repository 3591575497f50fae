import { expect, test } from 'vitest';
import { CONFIG_MAPS, POLICIES } from '../../src/api/resources.js';
import { Agent } from '../support/agent.js';
import { configMap, definition, policy, templates } from '../support/objects.js';
import { eventually, useWorld, type Scene } from '../support/world.js';

const world = useWorld();
const LONG_NAME = 'n'.repeat(61);

function warned(scene: Scene, root: string, reason: string, note: RegExp) {
  return eventually(async () =>
    expect(await scene.events(root)).toContainEqual(
      expect.objectContaining({ type: 'Warning', reason, note: expect.stringMatching(note) }),
    ),
  );
}

const retries = () =>
  world.metric('workqueue_retries_total{controller="replicated-policy",name="replicated-policy"}');

test('a name that no replica can have gets an Event, and no request or retry', async () => {
  const scene = await world.scene();
  const before = await retries();
  await scene.place(policy(LONG_NAME));
  await warned(scene, LONG_NAME, 'PolicyLimitExceeded', /has 64 characters, and the limit is 63/);
  await world.settle();
  expect(world.proxy.count({ verb: 'create', name: scene.replicaName(LONG_NAME) })).toBe(0);
  expect(before).toBeDefined();
  expect(await retries()).toBe(before);
});

test('a replica that outgrows etcd is sent once, leaves the working one, and follows when it shrinks', async () => {
  const scene = await world.scene(1);
  const text = '{{hub repeat (fromConfigMap "" "size" "times" | toInt | int) "x" hub}}y';
  await scene.create(configMap('size', { times: '1' }));
  await scene.place(policy('big', templates(definition({ text }))));
  const working = await scene.replica('big', scene.a);

  await scene.patch(CONFIG_MAPS, 'size', { data: { times: '1700000' } });
  await warned(
    scene,
    'big',
    'PolicyLimitExceeded',
    /a replica of about 1660 KiB is more than the hub stores/,
  );
  await world.settle();
  expect(world.proxy.count({ verb: 'update', name: scene.replicaName('big') })).toBe(1);
  expect(await scene.replica('big', scene.a)).toEqual(working);

  await scene.patch(CONFIG_MAPS, 'size', { data: { times: '3' } });
  await eventually(async () => expect(JSON.stringify(await scene.replica('big', scene.a))).toContain('xxxy'));
});

test("one cluster's large status holds back only its own replica, and only until it shrinks", async () => {
  const scene = await world.scene(2);
  await scene.place(policy('p'));
  await scene.placedOn('p', scene.clusters);
  const agent = new Agent(scene, 'p');
  await agent.report(`NonCompliant; ${'x'.repeat(1_200_000)}`);
  const isEdited = async (cluster: string) =>
    JSON.stringify((await scene.replica('p', cluster)).spec).includes('yyyy');

  await scene.patch(POLICIES, 'p', { spec: templates(definition({ text: 'y'.repeat(500_000) })) });
  await warned(scene, 'p', 'PolicyLimitExceeded', new RegExp(`on cluster ${scene.a}, .* and its status`));
  // This write comes after the refusal, whichever cluster the edit reached first.
  await scene.delete(POLICIES, scene.replicaName('p'), scene.b);
  expect([await isEdited(scene.a), await isEdited(scene.b)]).toEqual([false, true]);

  await agent.write('settings', []);
  await eventually(async () => expect(await isEdited(scene.a)).toBe(true));
});

test('a status that outgrows etcd lists fewer clusters, and says so', async () => {
  const scene = await world.scene(0);
  const fleet = Array.from({ length: 1000 }, (_, index) => `cluster-${index}`.padEnd(63, 'x'));
  // The long name spares the test a thousand replicas.
  await scene.place(policy(LONG_NAME, templates(definition({ text: 'x'.repeat(1_460_000) }))), fleet);
  await eventually(async () => expect((await scene.statusOf(POLICIES, LONG_NAME))?.status).toHaveLength(500));
  await warned(
    scene,
    LONG_NAME,
    'PolicyLimitExceeded',
    /more clusters than its status can list.*It lists 500/,
  );
  await scene.delete(POLICIES, LONG_NAME);
});

test('lookups past the limit of one policy mark the definition that makes them', async () => {
  const scene = await world.scene(1);
  const reading = (name: string) =>
    definition(
      {
        text: `{{hub range until 400 hub}}{{hub len (lookup "v1" "ConfigMap" "" (print "${name}" .)) hub}}{{hub end hub}}x`,
      },
      name,
    );
  await scene.place(policy('curious', templates(reading('a'), reading('b'), reading('c'))));
  await warned(scene, 'curious', 'PolicyPropagation', /more than 1000 different lookups in one policy/);
  const { spec } = await scene.replica('curious', scene.a);
  expect(
    spec['policy-templates'].map((entry) => JSON.stringify(entry).includes('hub-templates-error')),
  ).toEqual([false, false, true]);
});
