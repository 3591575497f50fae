import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { createKubectl } from '../../src/sandbox/kubectl.js';
import { launch } from '../../src/sandbox/launch.js';
import { projectPath } from '../../src/api/project-path.js';
import { ScratchFolder } from '../../src/sandbox/scratch-folder.js';
import { findServerBinaries } from '../../src/sandbox/tools/server-binaries.js';
import { waitFor } from '../../src/sandbox/wait-for.js';
import { queryAt } from '../support/postgres.js';

/** Gives the demo its own temporary folder, whose path is then in the arguments of all that it starts. */
function startDemo(...args: string[]) {
  const temporary = new ScratchFolder();
  const command = [projectPath('bin/policy-propagator.js'), 'demo', ...args];
  const demo = launch(process.execPath, command, { ...process.env, TMPDIR: temporary.path });
  onTestFinished(async () => {
    await demo.stop();
    temporary.remove();
  });
  const leftovers = () => [
    ...readdirSync(temporary.path),
    ...execFileSync('ps', ['-Aww', '-o', 'args='], { encoding: 'utf8' })
      .split('\n')
      .filter((line) => line.includes(temporary.path)),
  ];
  return { ...demo, leftovers };
}

it('governs two members, stays up with --keep for the printed commands, and leaves nothing behind', async () => {
  const demo = startDemo('--keep');
  await waitFor('the demo to hand over', () => !demo.isRunning() || demo.logs().includes('Press Ctrl-C'), {
    timeoutMs: 240_000,
  });
  const output = demo.logs();
  expect(output).toContain('Press Ctrl-C');

  expect(output).toContain('The scheduler chose dublin and toronto');
  expect(output).toMatch(/toronto +NonCompliant; violation - configmaps \[storefront\] not found/);
  expect(output).toMatch(/toronto +ca-central +debug +1\n/);
  expect(output).toMatch(/dublin +\$ocm_encrypted:\S+ +equal to the original/);
  expect(output).toContain('logLevel is warn again');
  expect(output).toMatch(/toronto +ca-central +debug +12 \*/);
  expect(output).toContain('Replicas rewritten: toronto.');
  expect(output).toMatch(/dublin +\$ocm_encrypted:\S+ \*/);
  expect(output).toContain('The new password reached dublin');
  expect(output).toMatch(/dublin +storefront +[\d.]+ +Compliant +.*found but not as specified/);

  const password = 'example-only-not-a-real-password';
  expect(output).not.toContain(password);
  expect(output).not.toContain(btoa(password));
  expect(output).not.toContain('\u001b[');

  const setup = readFileSync(/^ +source (\S+)$/m.exec(output)?.[1] ?? '', 'utf8');
  const exported = (name: string) => new RegExp(`export ${name}=(\\S+)`).exec(setup)?.[1] ?? '';
  const kubeconfigPath = exported('KUBECONFIG');
  expect(new Set([kubeconfigPath, exported('DUBLIN'), exported('TORONTO'), '']).size).toBe(4);
  const { kubectl: binary } = await findServerBinaries();
  const kubectl = createKubectl({ binary, kubeconfigPath, home: dirname(kubeconfigPath) });
  const outputs = [];
  for (const [, args = ''] of output.matchAll(/^ +kubectl (.+)$/gm)) {
    outputs.push(
      await kubectl(args.split(' ').map((arg) => (arg === '"$TORONTO"' ? exported('TORONTO') : arg))),
    );
  }
  expect(outputs[0]).toMatch(/dublin +policies\.storefront +enforce +Compliant/);
  const secret = ['get', 'secret', 'storefront-database', '-o', 'jsonpath={.data.password}'];
  expect(await kubectl(['--kubeconfig', exported('DUBLIN'), ...secret])).toBe(
    await kubectl(['-n', 'policies', ...secret]),
  );

  const [, url = '', sql = ''] = /^ +psql '(.+)' -c '(.+)'$/m.exec(output) ?? [];
  expect(url).toContain('@127.0.0.1:');
  expect(new Set((await queryAt(url, sql)).map(({ cluster }) => cluster))).toEqual(
    new Set(['dublin', 'toronto']),
  );

  const [, dashboard = '', token = ''] = /^ +(http:\/\/127\.0\.0\.1:\d+\/)#token=(\S+)$/m.exec(output) ?? [];
  expect((await fetch(dashboard)).headers.get('content-type')).toContain('text/html');
  const signIn = await fetch(`${dashboard}api/session`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ token }),
  });
  const headers = { cookie: signIn.headers.get('set-cookie')?.split(';')[0] ?? '' };
  const cell = await fetch(`${dashboard}api/cell?policy=policies/storefront&cluster=dublin`, { headers });
  expect(await cell.json()).toMatchObject({
    explanation: { outcome: 'compliant' },
    history: expect.arrayContaining([expect.objectContaining({ compliance: 'NonCompliant' })]),
  });
  const rights = await kubectl([
    'auth',
    'can-i',
    '--list',
    `--as=system:serviceaccount:policies:dashboard-viewer`,
  ]);
  expect(rights).toMatch(/^policies\.policy\S+ .*\[get list\]$/m);
  expect(rights).not.toMatch(/secrets|update|patch|delete/);

  expect(await demo.stop('SIGINT')).toEqual({ code: 0, signal: null });
  expect(demo.leftovers()).toEqual([]);
}, 300_000);

it('cleans up when it is interrupted while the servers are starting', async () => {
  const demo = startDemo();
  await waitFor('the API server', () => demo.leftovers().some((line) => line.includes('kube-apiserver')));

  expect(await demo.stop('SIGTERM')).toEqual({ code: 0, signal: null });
  expect(demo.leftovers()).toEqual([]);
});
