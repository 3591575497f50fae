import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { z } from 'zod';
import { CLUSTER_SETS, SET_BINDINGS } from '../../src/api/cluster-resources.js';
import { stringAt } from '../../src/api/json.js';
import { projectPath } from '../../src/api/project-path.js';
import { LEASES, namespaced, PLACEMENTS, POLICIES, SECRETS } from '../../src/api/resources.js';
import { AGENT_SECRET, HEARTBEAT_LEASE } from '../../src/api/sync-target-names.js';
import { MEMBER_NAMESPACE, USUAL_NAMESPACE } from '../../src/api/well-known.js';
import { createSandboxAuthority } from '../../src/sandbox/authority.js';
import { startHub, type Hub } from '../../src/sandbox/hub.js';
import { LOOPBACK, requestText } from '../../src/sandbox/loopback.js';
import { startMember } from '../../src/sandbox/member.js';
import { ScratchFolder } from '../../src/sandbox/scratch-folder.js';
import { joinCluster } from '../../src/standalone/membership/join.js';
import { parseStoredKubeconfig } from '../../src/standalone/sync-target/stored-kubeconfig.js';
import { Agent } from '../support/agent.js';
import { eventually } from '../support/eventually.js';
import { historyIs } from '../support/history.js';
import { buildImage, type Image } from '../support/image/build.js';
import { ARBITRARY_UID, startContainer } from '../support/image/container.js';
import { refuses, startPod, type Pod } from '../support/image/pod.js';
import { listAt, OPERATOR } from '../support/install.js';
import { decryptsTo } from '../support/keys.js';
import { binding, definition, manifest, namespace, policy, secret, templates } from '../support/objects.js';
import { usePostgres } from '../support/postgres.js';
import { valued, valueOf } from '../support/rendered.js';
import { Scene } from '../support/scene.js';
import { step } from '../support/step.js';

const SERVICES = namespaced('v1', 'Service', 'services');
const NPM_TOKEN = 'a-token-that-must-stay-out-of-the-image';
const CLEAN_EXIT = { code: 0, signal: null };
const SCENARIO_MS = 300_000;

const database = usePostgres();
const folder = new ScratchFolder();
let image: Image;

beforeAll(async () => {
  const path = execFileSync('npm', ['config', 'get', 'userconfig'], { encoding: 'utf8' }).trim();
  const settings = `${existsSync(path) ? readFileSync(path, 'utf8') : ''}\n//${LOOPBACK}:1/:_authToken=${NPM_TOKEN}\n`;
  const env = { ...process.env, npm_config_userconfig: folder.write('npmrc', settings) };
  image = await buildImage(join(folder.path, 'image'), env);
}, 1_200_000);
afterAll(() => folder.remove());

async function run(...command: string[]): Promise<{ code: number | null; output: string }> {
  const container = await startContainer(image, { command });
  return { code: (await container.exit).code, output: container.logs().trim() };
}

async function own(starting: Promise<Hub>): Promise<Hub> {
  const server = await starting;
  onTestFinished(() => server.stop());
  return server;
}

/** Asks the kernel, so that a flaw in the tests' own runtime cannot pass unnoticed. */
function expectConfined({ container: { hostPid } }: Pod): void {
  const read = (file: string): string => readFileSync(`/proc/${hostPid}/${file}`, 'utf8');
  expect(read('cmdline')).toMatch(/^node\0\/usr\/local\/bin\/governance-policy-propagator\0/);
  expect(read('status')).toMatch(/^NSpid:.*\t1$/m);
  expect(read('status')).toMatch(/^CapEff:\t0+$/m);
  expect(read('status')).toMatch(/^NoNewPrivs:\t1$/m);
  expect(read('mounts')).toMatch(/^\S+ \/ \S+ ro[, ]/m);
  expect(read('uid_map')).toMatch(new RegExp(`^ *${ARBITRARY_UID} `));
  expect(readFileSync(join(image.root, 'etc/passwd'), 'utf8')).not.toContain(String(ARBITRARY_UID));
}

/** With no kube-proxy, the Service becomes a name for loopback. The server still checks the Service's own name. */
async function routeWebhooks(hub: Hub, pod: Pod): Promise<void> {
  const service = { namespace: USUAL_NAMESPACE, name: 'propagator-webhook-service' };
  const [port] = listAt(await hub.client.get(SERVICES, service), 'spec', 'ports');
  const { targetPort } = z.object({ targetPort: z.union([z.number(), z.string()]) }).parse(port);
  await hub.client.delete(SERVICES, service);
  await hub.client.create(SERVICES, {
    metadata: service,
    spec: { type: 'ExternalName', externalName: LOOPBACK },
  });
  const patch = [0, 1].map((index) => ({
    op: 'add',
    path: `/webhooks/${index}/clientConfig/service/port`,
    value: pod.hostPort(targetPort),
  }));
  const configuration = 'validatingwebhookconfiguration/propagator-webhook-validating-configuration';
  await hub.kubectl(['patch', configuration, '--type=json', `--patch=${JSON.stringify(patch)}`]);
}

/** Call it before any policy is written, or the server would dial the webhook Service's cluster address. */
async function startOperatorPod(hub: Hub, ...reaches: string[]): Promise<Pod> {
  const pod = await startPod({ image, cluster: hub, namespace: USUAL_NAMESPACE, name: OPERATOR, reaches });
  await routeWebhooks(hub, pod);
  return pod;
}

describe('the build', () => {
  it(
    "asks npm's own registry, with its authority and its token, and shows why it failed",
    async () => {
      const { ca, issue } = await createSandboxAuthority();
      const identity = await issue({ commonName: 'registry', usages: ['server'], hosts: [LOOPBACK] });
      const authorizations = new Set<string | undefined>();
      const registry = createServer(identity, ({ headers }, response) => {
        authorizations.add(headers.authorization);
        response.writeHead(404).end();
      });
      await once(registry.listen(0, LOOPBACK), 'listening');
      onTestFinished(() => void registry.close());
      const host = `${LOOPBACK}:${z.object({ port: z.number() }).parse(registry.address()).port}`;
      const settings = [
        `cafile=${folder.write('registry.crt', ca)}`,
        `//${host}/:_authToken=\${OWN_TOKEN}`,
        `noproxy=${LOOPBACK}`,
      ];
      // "npm run" passes its settings on in the environment, where they would overrule the file.
      const inherited = Object.entries(process.env).filter(([name]) => !/^npm_config_/i.test(name));
      const build = buildImage(join(folder.path, 'failed'), {
        ...Object.fromEntries(inherited),
        npm_config_userconfig: folder.write('own-npmrc', settings.join('\n')),
        npm_config_registry: `https://${host}/`,
        OWN_TOKEN: NPM_TOKEN,
      });
      await expect(build).rejects.toThrow(/error: buildah failed:.*404/s);
      expect([...authorizations]).toEqual([`Bearer ${NPM_TOKEN}`]);
    },
    SCENARIO_MS,
  );

  it('refuses a folder that holds something', async () => {
    await expect(buildImage(folder.path, process.env)).rejects.toThrow('is not an empty folder');
  });
});

describe('the image', () => {
  it('runs its command under both names, as a numeric user', async () => {
    const version = stringAt(JSON.parse(readFileSync(projectPath('package.json'), 'utf8')), 'version');
    for (const command of [image.Entrypoint, ['governance-policy-propagator']])
      expect(await run(...command, '--version')).toEqual({ code: 0, output: version });
    expect(image.User).toMatch(/^[1-9]\d*:\d+$/);
  });

  it('leaves out the demo, and says so', async () => {
    const parts = [
      'node_modules/@electric-sql/pglite',
      'node_modules/tar',
      'dist/sandbox',
      'dist/bundle/demo.js',
    ];
    expect(parts.filter((part) => existsSync(projectPath(part)))).toEqual(parts);
    expect(parts.filter((part) => existsSync(join(image.root, 'app', part)))).toEqual([]);
    expect(await run(...image.Entrypoint, 'demo')).toEqual({
      code: 1,
      output: expect.stringMatching(
        /^error: The demo is not installed here: the container image leaves it out.*$/,
      ),
    });
  });

  it("can load the library, the dashboard's page and all the code that commands load late", async () => {
    const script = `
      import { readdirSync } from 'node:fs';
      const files = readdirSync('dist/bundle').filter((name) => name.endsWith('.js'));
      for (const name of files) await import('/app/dist/bundle/' + name);
      await import('@kubernetes/client-node/dist/config.js');
      await (await import('/app/dist/dashboard/assets.js')).loadAssets();
      console.log(typeof (await import('policy-propagator')).startOperator);`;
    expect(await run('node', '--input-type=module', '--eval', script)).toEqual({
      code: 0,
      output: 'function',
    });
  });

  // The kernel takes the container's uid for the files' owner here, so running it would not show this.
  it('lets any uid read its files, and has none that is built for one platform', async () => {
    const unreadable = ['!', '-type', 'l', '!', '-perm', '-o=r', '-o', '-type', 'd', '!', '-perm', '-o=x'];
    expect(await run('find', '/app', ...unreadable, '-o', '-name', '*.node')).toEqual({
      code: 0,
      output: '',
    });
  });

  it("holds none of npm's settings", () => {
    const search = spawnSync('grep', ['-rlF', NPM_TOKEN, join(image.root, '..')], { encoding: 'utf8' });
    expect(search).toMatchObject({ status: 1, stdout: '' });
  });
});

it(
  "runs as the operator's pod",
  async () => {
    const hub = await own(startHub());
    await hub.kubectl(['create', 'namespace', USUAL_NAMESPACE]);
    await hub.kubectl(['apply', '-k', projectPath('config/default')]);
    const home = new Scene(hub.client, USUAL_NAMESPACE, 0);
    await home.create(
      secret('governance-policy-database', { connectionURL: `${database.url}?sslmode=disable` }),
    );
    const scene = new Scene(hub.client, 'policies', 1);
    await scene.create(namespace(scene.namespace), secret('input', { key: 'first' }));
    await scene.addCluster(scene.a);
    const agent = new Agent(scene, 'p');
    const pod = await startOperatorPod(hub, database.url);

    await step('becomes ready', async () => {
      await pod.passesProbes();
      expectConfined(pod);
      expect(await requestText(`http://${LOOPBACK}:${pod.hostPort('http')}/metrics`)).toContain(
        'rest_client_requests_total',
      );
    });
    await step('places an encrypted policy', async () => {
      await scene.place(policy('p', valued('fromSecret "" "input" "key"')));
      expect(valueOf(await scene.replica('p', scene.a))).toMatch(/^\$ocm_encrypted:/);
      await decryptsTo(scene, scene.a, btoa('first'));
    });
    await step('records history', async () => {
      await agent.report('Compliant; notification - found');
      await historyIs(database.url, scene, [expect.stringMatching(/^Compliant: /)]);
    });
    await step('answers a webhook', async () => {
      const { body, metadata } = policy('n'.repeat(60), {}, { namespace: scene.namespace });
      const tooLong = JSON.stringify({
        apiVersion: POLICIES.apiVersion,
        kind: POLICIES.kind,
        ...body,
        metadata,
      });
      await eventually(() =>
        expect(hub.kubectl(['create', '--dry-run=server', '-f', '-'], tooLong)).rejects.toThrow(
          'denied the request',
        ),
      );
    });
    await step('goes on with a rotated token', async () => {
      await pod.rotate();
      await scene.patch(SECRETS, 'input', { stringData: { key: 'second' } });
      await decryptsTo(scene, scene.a, btoa('second'));
      await pod.passesProbes();
    });
    await step('stops on SIGTERM, and releases its Lease', async () => {
      const holder = async () =>
        stringAt(
          await home.get(LEASES, 'policy-propagator.open-cluster-management.io'),
          'spec',
          'holderIdentity',
        );
      expect(await holder()).toContain(OPERATOR);
      expect(await pod.terminate()).toEqual(CLEAN_EXIT);
      expect((await holder()) ?? '').toBe('');
      expect(pod.container.logs()).not.toMatch(/forbidden|EROFS|EACCES/i);
    });
  },
  SCENARIO_MS,
);

it(
  "runs as a standalone hub's pod and as an agent's",
  async () => {
    const [hub, member] = await Promise.all([own(startHub({ crds: false })), own(startMember())]);
    await hub.kubectl(['apply', '-k', projectPath('config/standalone')]);
    await hub.kubectl(['wait', '--for=condition=Established', 'crds', '--all']);
    const operator = await startOperatorPod(hub);
    await operator.passesProbes();

    const joinEdge = () =>
      joinCluster({ name: 'edge', hub: hub.client, member: member.client, agent: true, heartbeatSeconds: 1 });
    await joinEdge();
    await member.kubectl(['apply', '-k', projectPath('config/agent')]);
    const agent = await startPod({
      image,
      cluster: member,
      namespace: MEMBER_NAMESPACE,
      name: 'policy-propagator-agent',
      reaches: [hub.server],
    });
    const scene = new Scene(hub.client, 'policies', 0);
    const delivered = { namespace: 'default', name: 'delivered' };
    const delivers = (value: string) =>
      eventually(async () => {
        expect(stringAt(await member.client.get(SECRETS, delivered), 'data', 'key')).toBe(btoa(value));
        expect(await scene.statusOf(POLICIES, 'p')).toMatchObject({ compliant: 'Compliant' });
      });

    await step('enforces an encrypted policy', async () => {
      await agent.passesProbes();
      await eventually(async () =>
        expect(await hub.client.get(CLUSTER_SETS, { name: 'global' })).toBeDefined(),
      );
      const data = { key: '<<hub fromSecret "" "input" "key" hub>>' };
      const objectDefinition = { apiVersion: 'v1', kind: 'Secret', metadata: delivered, data };
      const wanted = definition({ 'object-templates': [{ complianceType: 'musthave', objectDefinition }] });
      await scene.create(
        namespace(scene.namespace),
        manifest(SET_BINDINGS, 'global', { spec: { clusterSet: 'global' } }),
        secret('input', { key: 'first' }),
        policy('p', { remediationAction: 'enforce', ...templates(wanted) }),
        manifest(PLACEMENTS, 'p', { spec: {} }),
        binding('p', 'p', ['p']),
      );
      await delivers('first');
      expect(JSON.stringify(await scene.replica('p', 'edge'))).toContain('$ocm_encrypted:');
      expectConfined(agent);
    });
    await step('goes on with a rotated token and a new kubeconfig for the hub', async () => {
      const stored = await member.client.get(SECRETS, { namespace: MEMBER_NAMESPACE, name: AGENT_SECRET });
      const { token = '' } = parseStoredKubeconfig(atob(stringAt(stored, 'data', 'kubeconfig') ?? ''));
      await joinEdge();
      await Promise.all([agent.rotate(), operator.rotate(), refuses(hub, token)]);
      await scene.patch(SECRETS, 'input', { stringData: { key: 'second' } });
      await delivers('second');
      // Watches outlive the token that opened them, so only a write shows that the hub takes the new one.
      const heartbeat = async () =>
        stringAt(await scene.get(LEASES, HEARTBEAT_LEASE, 'edge'), 'spec', 'renewTime');
      const before = await heartbeat();
      await eventually(async () => expect(await heartbeat()).not.toBe(before));
      await Promise.all([agent.passesProbes(), operator.passesProbes()]);
    });
    await step('stops on SIGTERM', async () => {
      expect(await Promise.all([agent.terminate(), operator.terminate()])).toEqual([CLEAN_EXIT, CLEAN_EXIT]);
      expect(agent.container.logs()).not.toMatch(/EROFS|EACCES/);
    });
  },
  SCENARIO_MS,
);
