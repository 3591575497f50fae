import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { projectPath } from '../../src/api/project-path.js';
import type { Hub } from '../../src/sandbox/hub.js';
import { formatKubeconfig } from '../../src/sandbox/kubeconfig.js';
import { freePort, requestText } from '../../src/sandbox/loopback.js';
import { waitFor } from '../../src/sandbox/wait-for.js';
import { borrowHub, borrowMember } from '../support/shared-servers.js';

let hub: Hub;
beforeAll(async () => {
  hub = await borrowHub();
});
afterAll(() => hub?.stop());

/** With no subcommand, no listener and nothing of the user's environment, unless the caller adds them. */
function start(args: string[], env: NodeJS.ProcessEnv = {}, subcommand: string[] = []) {
  const quiet = [
    '--metrics-bind-address=0',
    '--health-probe-bind-address=0',
    '--compliance-history-api-port=0',
  ];
  const alone = ['--leader-elect=false', '--enable-webhooks=false'];
  const child = spawn(
    process.execPath,
    [projectPath('bin/policy-propagator.js'), ...subcommand, ...quiet, ...alone, ...args],
    {
      env: { HOME: hub.folder.path, ...env },
    },
  );
  onTestFinished(() => void child.kill('SIGKILL'));
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));
  return { child, output: () => output, status: once(child, 'close').then(([status]) => status) };
}

async function failureOf(...args: string[]): Promise<string> {
  const { status, output } = start(args);
  expect(await status, output()).toBe(1);
  expect(output()).toMatch(/^error: .+\n( {2}[a-z, ]+ on .+\n)*$/);
  return output();
}

const as = (user: Record<string, string>) => `--kubeconfig=${hub.writeKubeconfig('user', user)}`;

test.each<[string, () => string[] | Promise<string[]>, RegExp]>([
  ['no kubeconfig', () => [], /No kubeconfig was found/],
  ['a missing kubeconfig', () => ['--kubeconfig', join(hub.folder.path, 'absent')], /no such file/],
  ['an unknown flag', () => ['--frobnicate'], /unknown option '--frobnicate'/],
  [
    'an unreachable server',
    async () => {
      const server = `https://127.0.0.1:${await freePort()}`;
      const text = formatKubeconfig({ server, ca: hub.ca, name: 'user', user: { token: 'unused' } });
      return ['--kubeconfig', hub.folder.write('unreachable', text)];
    },
    /Cannot reach the hub.*ECONNREFUSED/,
  ],
  ['a refused token', () => [as({ token: 'expired' })], /refused the credentials/],
  [
    'missing CRDs',
    async () => {
      const bare = await borrowMember();
      onTestFinished(bare.stop);
      return ['--kubeconfig', bare.kubeconfigPath];
    },
    /lacks these CRDs: policies\..*kubectl apply -k crds/,
  ],
  [
    'a busy port',
    async () => {
      return [as({ token: hub.token }), `--metrics-bind-address=${new URL(hub.server).host}`];
    },
    /Cannot serve metrics.*EADDRINUSE/,
  ],
  [
    'no namespace for the Lease',
    async () => {
      return [as({ token: hub.token }), '--leader-elect'];
    },
    /namespace open-cluster-management.*--operator-namespace/,
  ],
  [
    'missing permissions',
    async () => {
      const path = '/api/v1/namespaces/default/serviceaccounts';
      await hub.client.request({ method: 'POST', path, body: '{"metadata":{"name":"nobody"}}' });
      const answer = await hub.client.request({ method: 'POST', path: `${path}/nobody/token`, body: '{}' });
      return [as({ token: (answer.status as { token: string }).token })];
    },
    /lacks permissions[^]*list, watch on namespaces/,
  ],
])('%s gives one plain message', async (_, args, message) => {
  expect(await failureOf(...(await args()))).toMatch(message);
});

test.each([
  ['SIGTERM', ['run']],
  ['SIGINT', []],
] as const)('serves probes and metrics until %s, with the subcommand %j', async (signal, subcommand) => {
  const [probes, metrics] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
  const flags = [
    '--health-probe-bind-address',
    probes,
    '--metrics-bind-address',
    metrics,
    '--log-encoder=json',
  ];
  const { child, output, status } = start(flags, { KUBECONFIG: hub.kubeconfigPath }, [...subcommand]);
  await waitFor('the start', () => output().includes('"Started"') || child.exitCode !== null);
  expect(child.exitCode, output()).toBeNull();
  for (const path of ['healthz', 'readyz']) expect(await requestText(`http://${probes}/${path}`)).toBe('ok');
  expect(await requestText(`http://${metrics}/metrics`)).toContain('\nhub_templates_active_watches 0\n');
  child.kill(signal);
  expect(await status, output()).toBe(0);
  const records = output()
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(records.filter(({ level }) => level !== 'info')).toEqual([]);
});
