import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import type { JsonObject } from '../../src/api/json.js';
import { definitionsOf } from '../../src/api/policy.js';
import { MANAGED_CLUSTERS, POLICY_OVERRIDES } from '../../src/api/resources.js';
import { formatTime } from '../../src/api/time.js';
import { ANNOTATIONS } from '../../src/api/well-known.js';
import { definition, manifest, policy, templates, type Manifest } from '../support/objects.js';
import { eventually, useWorld, type Scene } from '../support/world.js';

const world = useWorld();

const override = (spec: JsonObject): Manifest =>
  manifest(POLICY_OVERRIDES, 'o', {
    spec: { policyName: 'p', reason: 'a trial', clusterSelector: { matchLabels: { env: 'dev' } }, ...spec },
  });

const label = (cluster: string, env: string): Promise<JsonObject> =>
  world.client.patch(MANAGED_CLUSTERS, { name: cluster }, { metadata: { labels: { env } } });

const hasStatus = (scene: Scene, reason: string, fields: JsonObject = {}): Promise<void> =>
  eventually(async () =>
    expect(await scene.statusOf(POLICY_OVERRIDES, 'o')).toMatchObject({
      ...fields,
      conditions: [{ reason }],
    }),
  );

const hasDefinition = (scene: Scene, cluster: string, expected: JsonObject): Promise<void> =>
  eventually(async () => expect(definitionsOf(await scene.replica('p', cluster))).toMatchObject([expected]));

async function command(...words: string[]): Promise<string> {
  const line = ['bin/policy-propagator.js', ...words, '--kubeconfig', world.hub.kubeconfigPath];
  return (await promisify(execFile)(process.execPath, line)).stdout;
}

it('patches the clusters that it picks, follows their labels, and reports a patch that fails', async () => {
  const scene = await world.scene();
  const { a, b } = scene;
  const patches = (path: string): JsonObject => ({
    patches: [{ template: 'settings', patch: [{ op: 'replace', path, value: 'high' }] }],
  });
  await label(a, 'dev');
  await scene.create(override(patches('/spec/severity')));
  await hasStatus(scene, 'PolicyNotFound');
  await scene.place(policy('p', templates(definition({ severity: 'low' }))));
  await hasStatus(scene, 'Patched', { matched: 1, failed: 0, observedGeneration: 1 });
  await hasDefinition(scene, a, { spec: { severity: 'high' } });
  await hasDefinition(scene, b, { spec: { severity: 'low' } });
  expect(await command('explain', `${scene.namespace}/p`, '--cluster', a)).toContain(
    'PolicyOverride o patches',
  );

  await Promise.all([label(a, 'prod'), label(b, 'dev')]);
  await hasDefinition(scene, a, { spec: { severity: 'low' } });
  await hasDefinition(scene, b, { spec: { severity: 'high' } });

  const untouched = await scene.replica('p', a);
  await scene.patch(POLICY_OVERRIDES, 'o', { spec: patches('/spec/nothing') });
  const message =
    'PolicyOverride o does not apply: template settings: operation 1 (replace /spec/nothing): there is nothing at /spec/nothing';
  await hasStatus(scene, 'PatchFailed', { failed: 1, failures: [{ cluster: b, message }] });
  await hasDefinition(scene, b, { metadata: { annotations: { [ANNOTATIONS.templateError]: message } } });
  expect(await scene.replica('p', a)).toEqual(untouched);

  await scene.delete(POLICY_OVERRIDES, 'o');
  await eventually(async () =>
    expect(definitionsOf(await scene.replica('p', b))).toEqual([definition({ severity: 'low' })]),
  );
});

it('exempts a cluster only once the server agrees, and until the exemption expires', async () => {
  const scene = await world.scene();
  const { a, b } = scene;
  await Promise.all([label(a, 'dev'), label(b, 'dev')]);
  await scene.place(policy('p'));
  await scene.placedOn('p', [a, b]);
  const kept = await scene.replica('p', b);

  const release = world.proxy.holdWatches(MANAGED_CLUSTERS);
  await label(b, 'prod');
  await scene.create(override({ exempt: true }));
  await hasStatus(scene, 'Exempted', { matched: 2 });
  await scene.placedOn('p', [b]);
  release();
  await hasStatus(scene, 'Exempted', { matched: 1 });
  expect(await scene.replica('p', b)).toEqual(kept);

  await scene.patch(POLICY_OVERRIDES, 'o', { spec: { expiresAt: formatTime(Date.now() + 1500) } });
  await scene.placedOn('p', [a, b]);
  await hasStatus(scene, 'Expired', { matched: 0 });
});

it.each<[JsonObject, string]>([
  [{}, 'exactly one of exempt and patches'],
  [{ exempt: true, reason: ' ' }, 'spec.reason'],
  [{ exempt: true, clusterSelector: { matchLabels: { 'not a key': 'x' } } }, 'valid label key'],
  [{ patches: [{ template: 't', patch: [{ op: 'copy', path: '/a' }] }] }, 'need from'],
])('refuses %j', async (spec, cause) => {
  const scene = await world.scene(0);
  await expect(scene.create(override(spec))).rejects.toThrow(cause);
});
