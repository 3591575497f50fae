import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect, type AddressInfo } from 'node:net';
import { pipeline } from 'node:stream';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { stringAt, type JsonObject } from '../../src/api/json.js';
import { versionOf } from '../../src/api/object.js';
import { clusterScoped, CONFIG_MAPS, EVENTS, SERVICE_ACCOUNTS } from '../../src/api/resources.js';
import { KubeClient } from '../../src/kube/client.js';
import { connectionFromContext } from '../../src/kube/connection-from-context.js';
import { bearerCredentials } from '../../src/kube/connection.js';
import { Discovery } from '../../src/kube/discovery.js';
import { findContext, type KubeContext } from '../../src/kube/kubeconfig.js';
import { Informer } from '../../src/runtime/cache/informer.js';
import { systemClock } from '../../src/runtime/clock.js';
import { EventRecorder } from '../../src/runtime/event-recorder.js';
import { createLogger } from '../../src/runtime/logger.js';
import { Metrics } from '../../src/runtime/metrics/metrics.js';
import { startHub, type Hub } from '../../src/sandbox/hub.js';
import { waitFor } from '../../src/sandbox/wait-for.js';
import { getToken } from '../../src/token/token.js';
import { FakeClock } from '../support/fake-clock.js';

const SELF_REVIEWS = clusterScoped('authentication.k8s.io/v1', 'SelfSubjectReview', 'selfsubjectreviews');
const READER = 'system:serviceaccount:default:reader';
const namespace = 'default';
const runtime = {
  clock: systemClock,
  log: createLogger({ level: 'silent', encoder: 'json' }),
  metrics: new Metrics(),
};

let hub: Hub;
let readerToken: string;
beforeAll(async () => {
  hub = await startHub({ crds: false });
  const account = { namespace, name: 'reader' };
  await hub.client.create(SERVICE_ACCOUNTS, { metadata: account });
  const options = { clock: new FakeClock(), signal: new AbortController().signal };
  readerToken = (await getToken(hub.client, account, undefined, options)).current();
});
afterAll(() => hub?.stop());

const contextOf = (user: JsonObject) =>
  findContext({ kubeconfig: hub.writeKubeconfig('user', user), env: {} });
const whoIs = async (client: KubeClient) =>
  stringAt(await client.create(SELF_REVIEWS, {}), 'status', 'userInfo', 'username');
const createMap = async (name: string, labels = {}) =>
  versionOf(
    await hub.client.create(CONFIG_MAPS, { metadata: { namespace, name, labels }, data: { a: 'b' } }),
  );

async function clientFor(context: KubeContext, now?: () => number): Promise<KubeClient> {
  const client = new KubeClient(await connectionFromContext(context, now));
  onTestFinished(() => client.close());
  return client;
}

describe('credentials', () => {
  test('a token', async () => {
    expect(await whoIs(await clientFor(contextOf({ token: readerToken })))).toBe(READER);
  });

  test('a token file is read again after a 401, and after a minute', async () => {
    let now = 0;
    const client = await clientFor(
      contextOf({ tokenFile: hub.folder.write('rotating', 'expired') }),
      () => now,
    );
    await expect(whoIs(client)).rejects.toMatchObject({ status: 401 });
    hub.folder.write('rotating', `${hub.token}\n`);
    now += 1000;
    expect(await whoIs(client)).toBe('admin');
    hub.folder.write('rotating', readerToken);
    expect(await whoIs(client)).toBe('admin');
    now += 60_000;
    expect(await whoIs(client)).toBe(READER);
  });

  test('a client certificate, which a derived client does not inherit', async () => {
    const { cert, key } = hub.clientCertificate;
    const client = await clientFor(
      contextOf({ 'client-certificate-data': btoa(cert), 'client-key': hub.folder.write('user.key', key) }),
    );
    const derived = client.withCredentials(bearerCredentials(() => readerToken));
    onTestFinished(() => derived.close());
    expect([await whoIs(client), await whoIs(derived)]).toEqual(['admin', READER]);
  });

  test('an exec plug-in', async () => {
    const script =
      'JSON.stringify({ ...JSON.parse(process.env.KUBERNETES_EXEC_INFO), status: { token: process.env.TOKEN } })';
    const exec = {
      apiVersion: 'client.authentication.k8s.io/v1',
      command: process.execPath,
      args: ['-p', script],
      env: [{ name: 'TOKEN', value: readerToken }],
    };
    expect(await whoIs(await clientFor(contextOf({ exec })))).toBe(READER);
  });

  test("a pod's service account", async () => {
    hub.folder.write('token', readerToken);
    hub.folder.write('ca.crt', hub.ca);
    const { hostname, port } = new URL(hub.server);
    const env = { HOME: hub.folder.path, KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port };
    expect(await whoIs(await clientFor(findContext({ env, serviceAccountFolder: hub.folder.path })))).toBe(
      READER,
    );
  });

  test('a server that the authority did not sign is refused', async () => {
    const client = await clientFor({ cluster: { server: hub.server }, user: { token: hub.token } });
    await expect(whoIs(client)).rejects.toThrow('certificate');
  });
});

test('requests go through a CONNECT proxy, over connections that are reused', async () => {
  const { host, hostname, port } = new URL(hub.server);
  const tunnels: (string | undefined)[] = [];
  const proxy = createServer().on('connect', (request, socket) => {
    tunnels.push(request.url);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(socket, connect(Number(port), hostname), socket, () => undefined);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  const { cluster, user } = contextOf({ token: hub.token });
  const proxyUrl = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  const client = await clientFor({ cluster: { ...cluster, 'proxy-url': proxyUrl }, user });
  for (let count = 0; count < 20; count++) expect(await whoIs(client)).toBe('admin');
  for (let count = 0; count < 20; count++)
    await client.delete(CONFIG_MAPS, { namespace: 'default', name: 'absent', uid: 'x' });
  expect(new Set(tunnels)).toEqual(new Set([host]));
  // The next request can begin just before the last one's connection is free.
  expect(tunnels.length).toBeLessThanOrEqual(2);
});

test('discovery finds kinds, and tells what is not served', async () => {
  const discovery = new Discovery(hub.client);
  expect(await discovery.find('v1', 'ConfigMap')).toMatchObject(CONFIG_MAPS);
  expect(await discovery.find(SELF_REVIEWS.apiVersion, SELF_REVIEWS.kind)).toMatchObject(SELF_REVIEWS);
  for (const version of ['v1', 'example.com/v1', 'a/b/c'])
    expect(await discovery.find(version, 'Thing')).toBeUndefined();
});

test('the server accepts an Event with the longest name and note, and its series', async () => {
  const recorder = new EventRecorder(runtime, hub.client);
  const regarding = await createMap('e'.repeat(253));
  const event = {
    resource: CONFIG_MAPS,
    regarding,
    controller: 'policy-propagator',
    type: 'Warning',
    reason: 'Test',
    note: '€'.repeat(999),
  } as const;
  const stored = () => hub.client.list(EVENTS, { namespace, fieldSelector: 'reason=Test' });
  for (const expected of [
    { note: `${'€'.repeat(340)}...` },
    { series: { count: 2 } },
    { series: { count: 3 } },
  ]) {
    recorder.record(event);
    await expect.poll(stored, { timeout: 30_000 }).toMatchObject([expected]);
  }
  await recorder.stop();
});

test('a metadata-only informer catches up across a restart and a compaction', async () => {
  const labels = { followed: 'yes' };
  const [first] = await Promise.all([createMap('a', labels), createMap('b', labels)]);
  const [clock, abort] = [new FakeClock(), new AbortController()];
  const failures: Error[] = [];
  const informer = new Informer(
    { ...runtime, clock },
    {
      client: hub.client,
      resource: CONFIG_MAPS,
      labelSelector: 'followed',
      metadataOnly: true,
      pageSize: 1,
      onHealth: (failure) => failure && failures.push(failure),
      transform: (object) => ({ ...versionOf(object), data: object.data }),
    },
  );
  const running = informer.run(abort.signal);
  onTestFinished(() => {
    abort.abort();
    return running;
  });
  const holds = (names: string) =>
    waitFor(names, () => [...informer.store.values()].map(({ name }) => name).join() === names);
  await holds('a,b');
  await createMap('c', labels);
  await holds('a,b,c');
  expect([...informer.store.values()].map(({ data }) => data)).toEqual([undefined, undefined, undefined]);

  // The clock stands still, so the informer stays in its back-off while these changes are made.
  await hub.stopApiServer();
  await waitFor('the watch to fail', () => failures.length > 0);
  await hub.compact();
  await hub.startApiServer();
  await hub.client.delete(CONFIG_MAPS, first);
  await createMap('d', labels);
  await waitFor('a fresh list', () => {
    informer.wake();
    return informer.store.has('default/d');
  });
  await holds('b,c,d');
  expect(await runtime.metrics.text()).toContain('cache_misses_total{resource="configmaps"} 2');
});
