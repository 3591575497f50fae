import { execFile } from 'node:child_process';
import { afterEach, beforeAll, expect, onTestFinished, test } from 'vitest';
import { projectPath } from '../../src/api/project-path.js';
import { POLICIES } from '../../src/api/resources.js';
import { explainCell } from '../../src/inspect/explain/explain-cell.js';
import { hubSource } from '../../src/inspect/source/hub-source.js';
import { KubeClient } from '../../src/kube/client.js';
import { connectionFromToken } from '../../src/kube/connection.js';
import { formatKubeconfig } from '../../src/sandbox/kubeconfig.js';
import { configMap, definition, policy, secret, templates } from '../support/objects.js';
import { HubProxy, isWrite } from '../support/proxy.js';
import { eventually, useWorld, type Scene } from '../support/world.js';

const world = useWorld();
let scene: Scene;
let proxy: HubProxy;
let kubeconfig: string;

beforeAll(async () => {
  scene = await world.scene(3);
  const level = definition({ level: '{{hub fromConfigMap "" "levels" "default" hub}}' });
  const login = definition({ password: '{{hub fromSecret "" "login" "password" hub}}' }, 'login');
  await scene.create(configMap('levels', { default: 'verbose' }), secret('login', { password: 'hunter2' }));
  await scene.place(policy('baseline', templates(level, login)), [scene.a, scene.b, 'nowhere']);
  await scene.report('baseline', scene.a, 'NonCompliant');
  await scene.report('baseline', scene.b, 'Compliant');
  await eventually(async () =>
    expect(await scene.statusOf(POLICIES, 'baseline')).toMatchObject({ compliant: 'NonCompliant' }),
  );

  // The operator has a proxy of its own, so this one sees only the commands.
  proxy = await HubProxy.start(world.hub);
  const { ca, token, folder } = world.hub;
  kubeconfig = folder.write(
    'reader',
    formatKubeconfig({ server: proxy.url, ca, name: 'reader', user: { token } }),
  );
  return () => proxy.stop();
});

afterEach(() => {
  expect(proxy.requests).not.toEqual([]);
  expect(proxy.seen(isWrite)).toEqual([]);
});

function run(...args: string[]): Promise<{ status: unknown; out: string; err: string }> {
  const command = [projectPath('bin/policy-propagator.js'), ...args, '--kubeconfig', kubeconfig];
  return new Promise((resolve) =>
    execFile(process.execPath, command, { env: { HOME: world.hub.folder.path } }, (error, out, err) =>
      resolve({ status: error?.code ?? 0, out, err }),
    ),
  );
}

async function ask(name = 'baseline') {
  const client = new KubeClient(connectionFromToken({ server: proxy.url, token: world.hub.token }));
  const root = { namespace: scene.namespace, name };
  const { signal } = new AbortController();
  return explainCell({
    source: hubSource(client, signal),
    root,
    cluster: scene.a,
    templates: { denylist: [] },
    signal,
  }).finally(() => client.close());
}

test('explain names what was read for a cluster, and no value', async () => {
  const { status, out, err } = await run('explain', 'baseline', '-n', scene.namespace, '--cluster', scene.a);
  expect({ status, err }).toEqual({ status: 0, err: '' });
  expect(out).toContain(`${scene.a}: Violation`);
  expect(out).toMatch(/settings +ConfigMap s1\/levels key default +found/);
  expect(out).toMatch(/login +Secret s1\/login key password +found/);
  expect(out).not.toMatch(/verbose|hunter2|aHVudGVyMg|ocm_encrypted/);
});

test('explain groups the fleet without looking anything up', async () => {
  const before = proxy.count({ plural: 'configmaps' });
  const { out } = await run('explain', `${scene.namespace}/baseline`);
  expect(out.split('\n').filter((line) => /^\S/.test(line))).toEqual([
    's1/baseline is placed on 3 of 4 clusters.',
    'Delivery failure on 1 cluster: nowhere',
    `Violation on 1 cluster: ${scene.a}`,
    `Compliant on 1 cluster: ${scene.b}`,
    `Not placed on 1 cluster: ${scene.c}`,
  ]);
  expect(proxy.count({ plural: 'configmaps' })).toBe(before);
});

test('status counts each outcome', async () => {
  const { out } = await run('status', '-A');
  expect(out).toContain('3 clusters, 0 unavailable');
  expect(out).toMatch(/s1\/baseline +1 +1 +0 +0 +1\n/);
  expect(out).toMatch(/WORST CLUSTERS.*\nnowhere .*\ns1-c00 /);
});

test('a replica is no policy to explain, and neither is a missing one', async () => {
  expect(await ask('missing')).toBeUndefined();
  expect(await run('explain', `${scene.a}/s1.baseline`)).toMatchObject({
    status: 1,
    err: expect.stringContaining('no root policy'),
  });
});

test('a caller who may read only the root gets its status, and is told so', async () => {
  const hidden = ['placementbindings', 'managedclusters', 'namespaces', 'configmaps', 'secrets'];
  onTestFinished(
    proxy.fail(({ plural, namespace }) => hidden.includes(plural) || namespace === scene.a, 403),
  );
  const answer = await ask();
  expect(answer).toMatchObject({ outcome: 'violation', reads: [], templates: [] });
  expect(answer?.reasons.map(({ text }) => text)).toEqual(
    ['all of the bindings', 'the replica', 'the ManagedCluster', 'a ConfigMap', 'a Secret'].map((what) =>
      expect.stringContaining(`You may not read ${what}`),
    ),
  );
});
