import { existsSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { beforeEach, expect, it } from 'vitest';
import { CLUSTER_SETS, SET_LABEL } from '../../src/api/cluster-resources.js';
import { conditionsOf } from '../../src/api/conditions.js';
import type { JsonObject } from '../../src/api/json.js';
import type { StringMap } from '../../src/api/object.js';
import { NAMESPACES, namespaced, SECRETS, SYNC_TARGETS } from '../../src/api/resources.js';
import { MEMBER_NAMESPACE, USUAL_NAMESPACE } from '../../src/api/well-known.js';
import type { Hub } from '../../src/sandbox/hub.js';
import { formatKubeconfig } from '../../src/sandbox/kubeconfig.js';
import { freePort, LOOPBACK } from '../../src/sandbox/loopback.js';
import { ensureNamespace } from '../../src/standalone/membership/objects.js';
import { listClusters } from '../../src/standalone/membership/targets.js';
import { forThisTest, listen, madeByJoins, runCluster } from '../support/fleet.js';
import { HubProxy, isWrite } from '../support/proxy.js';
import { borrowMember } from '../support/shared-servers.js';
import { eventually, World } from '../support/world.js';

const CLUSTERS = namespaced('cluster.x-k8s.io/v1beta2', 'Cluster', 'clusters');
const HIDDEN = 'never-shown-3f9a';
let hub: Hub, east: Hub, west: Hub;

beforeEach(async () => {
  [east, west] = await Promise.all([borrowMember(), borrowMember()]);
  const world = new World({ operator: { standalone: { namespace: USUAL_NAMESPACE } } });
  await world.start();
  hub = world.hub;
  return async () => {
    await world.stop();
    await Promise.all([east.stop(), west.stop()]);
  };
});

const runImport = (...flags: string[]) => runCluster(hub, 'import', ...flags);
const cells = async () =>
  Object.fromEntries((await listClusters(hub.client)).map(({ name, cells }) => [name, cells]));

async function secret(server: Hub, namespace: string, name: string, stringData: StringMap, labels = {}) {
  await ensureNamespace(server.client, namespace, {});
  await server.client.create(SECRETS, { metadata: { namespace, name, labels }, stringData });
}

const argo = (name: string, data: StringMap, labels: StringMap = {}, namespace = 'argocd') =>
  secret(hub, namespace, name, { name, ...data }, { 'argocd.argoproj.io/secret-type': 'cluster', ...labels });
const argoData = ({ server, ca, token }: Pick<Hub, 'server' | 'ca' | 'token'>, more: JsonObject = {}) => ({
  server,
  config: JSON.stringify({ bearerToken: token, tlsClientConfig: { caData: btoa(ca) }, ...more }),
});
const kubeconfigOf = (member: Hub, user: JsonObject = { token: member.token }) =>
  formatKubeconfig({ ...member, name: 'admin', user });

async function serveClusters(): Promise<void> {
  const schema = { openAPIV3Schema: { type: 'object' } };
  const crd = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: 'clusters.cluster.x-k8s.io' },
    spec: {
      group: 'cluster.x-k8s.io',
      scope: 'Namespaced',
      names: { kind: 'Cluster', plural: 'clusters' },
      versions: [{ name: 'v1beta2', served: true, storage: true, schema }],
    },
  };
  await hub.kubectl(['apply', '-f', hub.folder.write('crd.json', JSON.stringify(crd))]);
  await eventually(() => hub.client.request({ method: 'GET', path: '/apis/cluster.x-k8s.io' }));
}

async function clusterApi(namespace: string, name: string, value: string | undefined, labels = {}) {
  await ensureNamespace(hub.client, namespace, {});
  await eventually(() => hub.client.create(CLUSTERS, { metadata: { namespace, name, labels } }));
  if (value !== undefined) await secret(hub, namespace, `${name}-kubeconfig`, { value });
}

it('joins the clusters of both tools with their labels, as its dry run says, and then changes nothing', async () => {
  await serveClusters();
  const { cert, key } = east.clientCertificate;
  const user = { 'client-certificate-data': btoa(cert), 'client-key-data': btoa(key) };
  await clusterApi('fleet', 'east', kubeconfigOf(east, user), { env: 'prod', [SET_LABEL]: 'payments' });
  await clusterApi('fleet', 'unborn', undefined);
  await secret(hub, 'fleet', 'east-user-kubeconfig', { value: kubeconfigOf(west) });
  await argo('east-again', argoData(east));
  await argo(
    'west',
    { ...argoData(west), name: 'Team_A/West' },
    { env: 'test', 'app.kubernetes.io/instance': 'app' },
  );
  const clusterSelector = { selectorType: 'LabelSelector', labelSelector: { matchLabels: { env: 'prod' } } };
  await hub.client.create(CLUSTER_SETS, { metadata: { name: 'production' }, spec: { clusterSelector } });

  const dry = await runImport('--dry-run', '--concurrency', '1', '--label', 'via=import');
  expect(dry).toEqual({
    code: 0,
    stderr: '',
    stdout: `east (fleet/east-kubeconfig): would join with env=prod,via=import
  Left out, since they have a meaning on the hub: ${SET_LABEL}.
  Its labels put it in these cluster sets: production.
east-again (argocd/east-again): skipped
  It is the same cluster as fleet/east-kubeconfig.
team-a-west (argocd/west): would join with env=test,via=import
  Its own name is not valid for a cluster.
unborn (fleet/unborn-kubeconfig): skipped
  It has no kubeconfig yet.
4 clusters: 2 would join, 0 unchanged, 2 skipped, 0 failed. Nothing was written.
`,
  });
  expect(await madeByJoins(hub, east, west)).toEqual([]);
  expect(await east.client.get(NAMESPACES, { name: MEMBER_NAMESPACE })).toBeUndefined();

  expect(await runImport('--concurrency', '1', '--label', 'via=import')).toEqual({
    ...dry,
    stdout: dry.stdout.replaceAll('would join', 'joined').replace(' Nothing was written.', ''),
  });
  expect(await cells()).toEqual({
    east: { env: 'prod', via: 'import' },
    'team-a-west': { env: 'test', via: 'import' },
  });
  await eventually(async () =>
    expect((await hub.client.list(SYNC_TARGETS)).map((each) => conditionsOf(each)[0]?.reason)).toEqual([
      'Ready',
      'Ready',
    ]),
  );

  const before = await madeByJoins(hub, east, west);
  await hub.client.patch(
    CLUSTERS,
    { namespace: 'fleet', name: 'east' },
    { metadata: { labels: { env: 'dev' } } },
  );
  const again = await runImport();
  expect(again.code).toBe(0);
  expect(again.stdout).toContain('unchanged\n  Its SyncTarget lacks env=dev');
  expect(again.stdout).toContain('0 joined, 2 unchanged, 2 skipped, 0 failed.');
  expect(await madeByJoins(hub, east, west)).toEqual(before);
});

it('runs no plug-in, reads no file, trusts no tenant, and shows no secret', async () => {
  const marker = join(hub.folder.path, 'ran');
  const exec = { apiVersion: 'client.authentication.k8s.io/v1', command: 'touch', args: [marker] };
  const proxy = await forThisTest(HubProxy.start(east));
  const watched = { ...east, server: proxy.url };
  const quoting = await listen(
    createHttpServer(({ headers }, response) =>
      response.writeHead(401).end(`\u001b[2J${headers.authorization}`),
    ),
  );
  await serveClusters();
  await clusterApi('fleet', 'exec', kubeconfigOf(watched, { exec }));
  await clusterApi(
    'fleet',
    'file',
    kubeconfigOf(watched, { tokenFile: east.folder.write('token', east.token) }),
  );
  await clusterApi('fleet', 'yaml', `token: *${HIDDEN}`);
  await argo('provider', argoData(watched, { execProviderConfig: exec }));
  await argo('role', argoData(watched, { awsAuthConfig: { clusterName: HIDDEN } }));
  await argo('json', { server: proxy.url, config: `{"bearerToken": ${HIDDEN}}` });
  await argo('shape', argoData(watched, { tlsClientConfig: HIDDEN }));
  await argo('password', { server: proxy.url, config: JSON.stringify({ username: 'a', password: HIDDEN }) });
  await argo('quoted', {
    ...argoData({ server: `http://${quoting}`, ca: '', token: HIDDEN }),
    name: 'quoted\u001b\n',
  });
  await argo('url', {
    ...argoData(watched),
    server: `ftp://a:${HIDDEN}@${LOOPBACK}`,
    name: `ftp://a:${HIDDEN}@`,
  });
  await argo('hub', argoData(hub));
  await argo('project', { ...argoData(watched), project: 'web' });
  await argo('tenant', argoData(watched), { env: 'prod' }, 'tenant');

  const { code, stdout, stderr } = await runImport();
  expect({ code, stderr }).toEqual({ code: 2, stderr: '' });
  const lines = [...stdout.matchAll(/^(\S+) \(.*\): (\w+)\n {2}(.*)$/gm)];
  const like = (pattern: RegExp) => expect.stringMatching(pattern);
  expect(
    Object.fromEntries(lines.map(([, name, outcome, reason]) => [name, `${outcome} ${reason}`])),
  ).toEqual({
    exec: like(/^skipped .*credential plug-in \(exec\)/),
    file: like(/^skipped .*tokenFile/),
    yaml: like(/^failed .*not valid YAML/),
    provider: like(/^skipped .*credential plug-in \(execProviderConfig\)/),
    role: like(/^skipped .*credential plug-in \(awsAuthConfig\)/),
    json: like(/^failed .*not valid JSON/),
    shape: like(/^failed .*malformed at tlsClientConfig/),
    password: like(/^skipped .*neither a token/),
    quoted: like(/^failed .*\\u001b\[2JBearer \[redacted\]/),
    url: like(/^failed .*not an HTTP or HTTPS URL/),
    hub: like(/^skipped It is the hub/),
    project: like(/^skipped .*--project-clusters/),
    tenant: like(/^skipped .*--namespace tenant/),
  });
  for (const text of [HIDDEN, east.token, '\u001b']) expect(stdout).not.toContain(text);
  expect([existsSync(marker), proxy.requests, await cells()]).toEqual([false, [], {}]);
});

it('goes on past clusters that are down or hang, before the join or in it', async () => {
  const proxy = await forThisTest(HubProxy.start(west));
  proxy.holdRequests((request) => isWrite(request) && request.subresource === 'token');
  await argo('a-down', argoData({ ...east, server: `https://${LOOPBACK}:${await freePort()}` }));
  await argo('b-silent', argoData({ ...east, server: `https://${await listen(createServer())}` }));
  await argo('c-stalls', argoData({ ...west, server: proxy.url }));
  await argo('east', argoData(east));
  const { code, stdout } = await runImport('--timeout-seconds', '8', '--concurrency', '2');
  expect(code).toBe(2);
  expect(stdout).toMatch(/a-down.*failed\n.*ECONNREFUSED/);
  expect(stdout).toMatch(/b-silent.*failed\n.*no answer within 8 seconds/);
  expect(stdout).toMatch(/c-stalls.*failed\n.*did not end within 8 seconds/);
  expect(await cells()).toEqual({ east: {} });
  expect(await madeByJoins(west)).toEqual([]);
});

it('joins neither of two clusters with one name until one is renamed, and never replaces a member', async () => {
  await secret(hub, 'one', 'web-kubeconfig', { value: kubeconfigOf(east) });
  await secret(hub, 'two', 'web-kubeconfig', { value: kubeconfigOf(west) });
  const untrusted = await runImport();
  expect(untrusted.stdout).toContain('no Cluster object. To trust it, pass --namespace one.');
  const both = await runImport('-n', 'one', '-n', 'two');
  expect(both).toMatchObject({ code: 2, stdout: expect.stringContaining('also that of two/web-kubeconfig') });
  expect(await cells()).toEqual({});

  expect((await runImport('-n', 'one')).code).toBe(0);
  expect(await runImport('-n', 'two')).toMatchObject({
    code: 2,
    stdout: expect.stringContaining('Another cluster has joined as web'),
  });
  expect((await runImport('-n', 'one', '-n', 'two', '--rename', 'two/web-kubeconfig=web-two')).code).toBe(0);
  expect(await cells()).toEqual({ web: {}, 'web-two': {} });
});

it("reads another cluster's Argo CD, by selector, and reaches a member through its proxy", async () => {
  let tunnels = 0;
  const tunnel = createHttpServer().on('connect', (_, socket) => {
    tunnels++;
    const upstream = connect(Number(new URL(east.server).port), LOOPBACK);
    socket.on('close', () => upstream.destroy()).write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(upstream.on('error', () => socket.destroy())).pipe(socket);
  });
  const { cert, key } = east.clientCertificate;
  const tlsClientConfig = {
    caData: btoa(east.ca),
    certData: btoa(cert),
    keyData: btoa(key),
    serverName: 'localhost',
  };
  const config = JSON.stringify({ tlsClientConfig, proxyUrl: `http://${await listen(tunnel)}` });
  const labels = { 'argocd.argoproj.io/secret-type': 'cluster' };
  await secret(
    west,
    'gitops',
    'a',
    { name: 'east', server: east.server, config, project: 'web' },
    { ...labels, env: 'prod' },
  );
  await secret(west, 'gitops', 'b', { name: 'west', ...argoData(west) }, labels);
  const source = ['--source-kubeconfig', west.kubeconfigPath, '--from', 'argocd', '-n', 'gitops'];
  expect((await runImport(...source, '-l', 'env=prod', '--project-clusters')).code).toBe(0);
  expect(await cells()).toEqual({ east: { env: 'prod' } });
  expect(tunnels).toBeGreaterThan(0);
});

it('exits with 1, and names the cause, when it cannot run', async () => {
  const cases = [
    [[], 'Found no cluster to import'],
    [['-l', 'a in'], 'selector is not valid'],
    [['--label', `${SET_LABEL}=x`], 'cannot set the label'],
    [['--rename', 'a/b=c'], 'Cannot rename a/b'],
    [['--rename', 'a/b=C'], 'valid for a namespace'],
  ] as const;
  for (const [flags, message] of cases)
    expect(await runImport(...flags)).toEqual({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining(message),
    });
});
