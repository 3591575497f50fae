import { execFile } from 'node:child_process';
import { cpSync, rmSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { projectPath } from '../../src/api/project-path.js';
import { findServerBinaries } from '../../src/sandbox/tools/server-binaries.js';
import {
  ALTERED_BY_DEFAULTS,
  deployment,
  folderOf,
  folderWith,
  must,
  OSLO,
  site,
  SITUATIONS,
  testOf,
  WEB,
} from '../support/policy-test.js';
import { command } from '../unit/inspect/preview/command.js';

const outcomesIn = (out: string): string[] => out.match(/^(?:PASS|FAIL|UNDECIDED) .*/gm) ?? [];

test('a server agrees with the member in memory, except where a note says that it may not', async () => {
  const invalid = {
    hub: [site([])],
    objects: [deployment({ imagee: 'a' })],
    expect: [{ compliance: 'Compliant' }],
  };
  const folder = folderOf({ defaults: ALTERED_BY_DEFAULTS, invalid, ...SITUATIONS });
  const agreed = Object.keys(SITUATIONS).map((name) => `PASS site: ${name}`);

  const inMemory = await command('test', folder);
  expect(outcomesIn(inMemory.out), inMemory.out).toEqual([
    'PASS site: defaults',
    'PASS site: invalid',
    ...agreed,
  ]);

  const { out } = await command('test', folder, '--server');
  expect(outcomesIn(out), out).toEqual(['FAIL site: defaults', 'UNDECIDED site: invalid', ...agreed]);
  expect(out).toMatch(/test.yaml:\d+:\d+: the server refuses this object: .*unknown field/);
  expect(out).not.toContain('--server');
});

test('builds a kustomization that a test names, or that -k gives to all tests', async () => {
  vi.stubEnv('PATH', dirname((await findServerBinaries({})).kubectl) + delimiter + process.env.PATH);
  onTestFinished(() => void vi.unstubAllEnvs());
  const cases = [
    { name: 'built', cluster: OSLO, expect: [{ policy: 'prod/site', compliance: 'NonCompliant' }] },
  ];
  const folder = folderWith({
    'base/policy.yaml': [site([must('have', WEB)])],
    'base/kustomization.yaml': 'namespace: prod\nresources: [policy.yaml]\n',
    'base/tests/flag.yaml': [testOf(cases, {})],
    'named.yaml': [testOf(cases, { kustomize: 'base' })],
  });
  const passed = { status: 0, out: expect.stringContaining('1 case: 1 passed'), err: '' };
  expect(await command('test', `${folder}/named.yaml`)).toEqual(passed);
  expect(await command('test', '-k', `${folder}/base`)).toEqual(passed);
});

test("without the sandbox's file, as in the image, only --server is refused", async () => {
  const root = folderWith({});
  for (const part of ['bin', 'crds', 'package.json', 'dist/bundle'])
    cpSync(projectPath(part), join(root, part), { recursive: true });
  symlinkSync(projectPath('node_modules'), join(root, 'node_modules'));
  rmSync(join(root, 'dist/bundle/demo.js'));
  const run = (...flags: string[]) =>
    promisify(execFile)(process.execPath, [
      join(root, 'bin/policy-propagator.js'),
      'test',
      'examples',
      ...flags,
    ]);
  expect((await run()).stdout).toContain('3 passed');
  await expect(run('--server')).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringMatching(
      /^error: --server is not available here: the container image leaves out.*\n$/,
    ),
  });
});
