import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { createKubectl } from '../../src/sandbox/kubectl.js';
import { launch } from '../../src/sandbox/launch.js';
import { projectPath } from '../../src/sandbox/project-path.js';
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

it('shows replicas, an edit, a key rotation and history, and leaves nothing behind', async () => {
  const demo = startDemo();
  expect(await demo.exit, demo.logs()).toEqual({ code: 0, signal: null });

  const output = demo.logs();
  expect(output).toMatch(/toronto +ca-central +debug +1 +\$ocm_encrypted:/);
  expect(output).toMatch(/singapore +ap-southeast +warn +12 \*/);
  expect(output).toContain('Replicas rewritten: singapore.');
  expect(output).toMatch(/dublin +eu-west +warn +8 +\$ocm_encrypted:\S+ \*/);
  expect(output).toContain('with the new key, to the same password');
  expect(output).toContain('No agent runs here');
  expect(output).toMatch(/dublin +storefront +\S+ \S+ +00:45:00 +Compliant/);
  expect(output).toMatch(/toronto +storefront +\S+ \S+ +00:2\d:\d\d +still open/);

  const password = 'example-only-not-a-real-password';
  expect(output).not.toContain(password);
  expect(output).not.toContain(btoa(password));
  expect(output).not.toContain('\u001b[');
  expect(demo.leftovers()).toEqual([]);
});

it('stays up with --keep, for the printed commands, until it is interrupted', async () => {
  const demo = startDemo('--keep');
  await waitFor('the demo to hand over', () => !demo.isRunning() || demo.logs().includes('Press Ctrl-C'));
  const [, kubeconfigPath = '', suggestions = ''] = /export KUBECONFIG=(\S+)(.*)/s.exec(demo.logs()) ?? [];
  expect(kubeconfigPath, demo.logs()).not.toBe('');

  const { kubectl: binary } = await findServerBinaries();
  const kubectl = createKubectl({ binary, kubeconfigPath, home: dirname(kubeconfigPath) });
  const outputs = [];
  for (const [, args = ''] of suggestions.matchAll(/^ +kubectl (.+)$/gm)) {
    outputs.push(await kubectl(args.split(' ')));
  }
  expect(outputs[0]).toMatch(/dublin +policies\.storefront/);

  const [, url = '', sql = ''] = /^ +psql '(.+)' -c '(.+)'$/m.exec(suggestions) ?? [];
  expect(url).toContain('@127.0.0.1:');
  expect((await queryAt(url, sql)).map(({ cluster }) => cluster).sort()).toEqual(['dublin', 'toronto']);

  expect(await demo.stop('SIGINT')).toEqual({ code: 0, signal: null });
  expect(demo.leftovers()).toEqual([]);
});

it('cleans up when it is interrupted while the hub is starting', async () => {
  const demo = startDemo();
  await waitFor('the API server', () => demo.leftovers().some((line) => line.includes('kube-apiserver')));

  expect(await demo.stop('SIGTERM')).toEqual({ code: 0, signal: null });
  expect(demo.leftovers()).toEqual([]);
});
