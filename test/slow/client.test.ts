import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect, type AddressInfo } from 'node:net';
import { pipeline } from 'node:stream';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { stringAt, type JsonObject } from '../../src/api/json.js';
import { versionOf } from '../../src/api/object.js';
import { projectPath } from '../../src/api/project-path.js';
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
import { installCrds } from '../../src/sandbox/crds.js';
import { startHub, type Hub } from '../../src/sandbox/hub.js';
import { formatKubeconfig } from '../../src/sandbox/kubeconfig.js';
import { freePort } from '../../src/sandbox/loopback.js';
import { ScratchFolder } from '../../src/sandbox/scratch-folder.js';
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

async function startProxy() {
  const { hostname, port } = new URL(hub.server);
  const tunnels: { to?: string; authorization?: string }[] = [];
  const proxy = createServer().on('connect', (request, socket) => {
    tunnels.push({ to: request.url, authorization: request.headers['proxy-authorization'] });
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(socket, connect(Number(port), hostname), socket, () => undefined);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  return { tunnels, address: `127.0.0.1:${(proxy.address() as AddressInfo).port}` };
}

function setEnv(variables: Record<string, string>): void {
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const [name, value] of Object.entries(variables)) {
    vi.stubEnv(name, value);
    vi.stubEnv(name.toLowerCase(), value);
  }
}

test('requests go through a CONNECT proxy, over connections that are reused', async () => {
  const { tunnels, address } = await startProxy();
  const { cluster, user } = contextOf({ token: hub.token });
  const client = await clientFor({ cluster: { ...cluster, 'proxy-url': `http://${address}` }, user });
  for (let count = 0; count < 20; count++) expect(await whoIs(client)).toBe('admin');
  for (let count = 0; count < 20; count++)
    await client.delete(CONFIG_MAPS, { namespace: 'default', name: 'absent', uid: 'x' });
  expect(new Set(tunnels.map(({ to }) => to))).toEqual(new Set([new URL(hub.server).host]));
  // The next request can begin just before the last one's connection is free.
  expect(tunnels.length).toBeLessThanOrEqual(2);
});

test('HTTPS_PROXY needs no scheme, and its password goes to the proxy', async () => {
  const { tunnels, address } = await startProxy();
  setEnv({ HTTPS_PROXY: `me:p%40ss@${address}`, NO_PROXY: '10.0.0.0/8' });
  const { cluster, user } = contextOf({ token: hub.token });
  // Only the proxy knows this name. It sends every tunnel to the hub.
  const named = { ...cluster, server: 'https://hub.invalid', 'tls-server-name': 'localhost' };
  expect(await whoIs(await clientFor({ cluster: named, user }))).toBe('admin');
  expect(tunnels).toEqual([{ to: 'hub.invalid:443', authorization: `Basic ${btoa('me:p@ss')}` }]);
});

test('a proxy that does not answer is named, without its password', async () => {
  const address = `127.0.0.1:${await freePort()}`;
  const { cluster, user } = contextOf({ token: hub.token });
  const client = await clientFor({
    cluster: { ...cluster, 'proxy-url': `http://me:hunter2@${address}` },
    user,
  });
  await expect(whoIs(client)).rejects.toThrow(
    `${hub.server} through the proxy ${address}: connect ECONNREFUSED`,
  );
});

test('as, as-groups, as-uid and as-user-extra are sent, and a derived client has none of them', async () => {
  const acting = {
    as: 'ada',
    'as-uid': '7',
    'as-groups': ['one', 'two'],
    'as-user-extra': { 'example.com/team': ['a', 'b'] },
  };
  const client = await clientFor(contextOf({ token: hub.token, ...acting }));
  expect((await client.create(SELF_REVIEWS, {})).status).toEqual({
    userInfo: {
      username: 'ada',
      uid: '7',
      groups: ['one', 'two', 'system:authenticated'],
      extra: { 'example.com/team': ['a', 'b'] },
    },
  });
  const derived = client.withCredentials(bearerCredentials(() => readerToken));
  onTestFinished(() => derived.close());
  expect(await whoIs(derived)).toBe(READER);
});

describe('a command', () => {
  const status = (kubeconfig: string) => [
    process.execPath,
    projectPath('bin/policy-propagator.js'),
    'status',
    '--kubeconfig',
    kubeconfig,
  ];
  async function run([program, ...args]: string[], env = {}, typed = '') {
    const child = spawn(program, args, { env: { PATH: process.env.PATH, HOME: hub.folder.path, ...env } });
    child.stdin.write(typed);
    const [stdout, stderr] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, 'close'),
    ]);
    return { code: child.exitCode, stdout, stderr };
  }
  const withPlugin = (name: string, script: string, interactiveMode: string) =>
    hub.writeKubeconfig(name, {
      exec: {
        apiVersion: 'client.authentication.k8s.io/v1',
        command: 'sh',
        args: ['-c', `${script}; printf '{"status":{"token":"%s"}}' "$TOKEN"`],
        env: [{ name: 'TOKEN', value: hub.token }],
        interactiveMode,
      },
    });
  beforeAll(() => installCrds(hub.client, projectPath('crds')));

  test('with no authority in its kubeconfig trusts SSL_CERT_FILE and SSL_CERT_DIR', async () => {
    const kubeconfig = hub.folder.write(
      'no-authority',
      formatKubeconfig({ server: hub.server, ca: '', name: 'admin', user: { token: hub.token } }),
    );
    const authorities = new ScratchFolder();
    onTestFinished(() => authorities.remove());
    const file = authorities.write('company.pem', hub.ca);
    expect(await run(status(kubeconfig))).toMatchObject({ stderr: expect.stringContaining('certificate') });
    expect(await run(status(kubeconfig), { SSL_CERT_FILE: file })).toMatchObject({ code: 0 });
    expect(await run(status(kubeconfig), { SSL_CERT_DIR: authorities.path })).toMatchObject({ code: 0 });
    expect((await run(status(kubeconfig), { SSL_CERT_FILE: `${file}.absent` })).stderr).toContain(
      'SSL_CERT_FILE',
    );
  });

  test('shows what its plug-in writes to standard error', async () => {
    const result = await run(status(withPlugin('talking', 'echo "Enter the code ABCD" >&2', 'IfAvailable')));
    expect(result).toMatchObject({ code: 0, stderr: expect.stringContaining('Enter the code ABCD') });
  });

  test('lets its plug-in ask a question on the terminal, and says so where there is none', async () => {
    const asking = `echo "$KUBERNETES_EXEC_INFO" >&2; test -t 0 || exit 1; read -r pin; test "$pin" = 1234 || exit 1`;
    const command = status(withPlugin('asking', asking, 'Always'));
    const inTerminal =
      process.platform === 'darwin'
        ? ['script', '-q', '/dev/null', ...command]
        : ['script', '-qec', command.map((word) => `'${word}'`).join(' '), '/dev/null'];
    expect(await run(inTerminal, {}, '1234\n')).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('"interactive":true'),
    });
    expect((await run(command)).stderr).toContain('needs a terminal');
  });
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
