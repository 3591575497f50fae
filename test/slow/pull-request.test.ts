// Runs the job of docs/pull-requests.md, with real git and kubectl and a stand-in for gh.
import { spawnSync } from 'node:child_process';
import { chmodSync, cpSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { isJsonObject, stringAt } from '../../src/api/json.js';
import { projectPath } from '../../src/api/project-path.js';
import { ScratchFolder } from '../../src/sandbox/scratch-folder.js';
import { findServerBinaries } from '../../src/sandbox/tools/server-binaries.js';
import { findActionlint } from '../support/image/actionlint.js';
import { listAt } from '../support/install.js';

const [, WORKFLOW = ''] =
  /```yaml\n([^]*?)```/.exec(readFileSync(projectPath('docs/pull-requests.md'), 'utf8')) ?? [];

/** It records each write, and lists the comments whose ids are in `COMMENTS`. */
const GH = `#!/bin/sh
case "$*" in
  *--paginate*) printf '%s' "$COMMENTS" ;;
  *) echo "$4 $5"; cat "\${7#body=@}" ;;
esac
`;

function scratch(): ScratchFolder {
  const folder = new ScratchFolder();
  onTestFinished(() => folder.remove());
  return folder;
}

type Edit = (policies: string) => void;

/** A repository with one commit for each edit of its folder `policies`. Gives a function that runs a step there. */
async function repositoryWith(...edits: readonly Edit[]) {
  const folder = scratch();
  const [bin, repository] = [join(folder.path, 'bin'), join(folder.path, 'repository')];
  for (const path of [bin, repository]) mkdirSync(path);
  chmodSync(folder.write('bin/gh', GH), 0o755);
  symlinkSync(projectPath('bin/policy-propagator.js'), join(bin, 'policy-propagator'));
  symlinkSync((await findServerBinaries()).kubectl, join(bin, 'kubectl'));
  const env = {
    PATH: [bin, dirname(process.execPath), process.env.PATH].join(delimiter),
    HOME: folder.path,
    RUNNER_TEMP: folder.path,
    GITHUB_STEP_SUMMARY: join(folder.path, 'summary.md'),
    GITHUB_REPOSITORY: 'owner/site',
    FOLDER: 'policies',
    NUMBER: '7',
  };
  const shell = (script: string, more = {}) =>
    spawnSync('bash', ['-e', '-c', script], { cwd: repository, env: { ...env, ...more }, encoding: 'utf8' });
  for (const edit of edits) {
    edit(join(repository, 'policies'));
    const commit =
      'git init -q; git add -A; git -c user.name=Test -c user.email=test@example.com commit -q --allow-empty -m Edit';
    expect(shell(commit).status).toBe(0);
  }
  const workflow: unknown = parse(WORKFLOW);
  const steps = listAt(isJsonObject(workflow) ? workflow : {}, 'jobs', 'check', 'steps');
  return (id: string, more = {}) =>
    shell(
      stringAt(
        steps.find((step) => stringAt(step, 'id') === id),
        'run',
      ) ?? 'exit 99',
      more,
    );
}

const nothing: Edit = () => undefined;
const addExamples: Edit = (policies) => cpSync(projectPath('examples'), policies, { recursive: true });
const kustomizing =
  (lines: string): Edit =>
  (policies) =>
    writeFileSync(join(policies, 'kustomization.yaml'), lines, { flag: 'a' });

test('the workflow passes actionlint', async () => {
  const actionlint = await findActionlint();
  expect(actionlint(scratch().write('policies.yaml', WORKFLOW))).toMatchObject({ status: 0, stdout: '' });
}, 600_000);

test('a change that only a build shows is linted, posted and then updated', async () => {
  const run = await repositoryWith(addExamples, kustomizing('commonAnnotations: { owner: payments }\n'));
  expect(run('lint')).toMatchObject({ status: 0 });
  expect(run('diff')).toMatchObject({ status: 0, stderr: expect.stringContaining('without a hub') });
  const { stdout } = run('comment');
  expect(stdout).toMatch(/^POST repos\/owner\/site\/issues\/7\/comments\n<!-- policy-propagator diff -->/);
  expect(stdout).toMatch(/\*\*Objects: \d+ changed\.\*\*[^]*^\+ +owner: payments$/m);
  expect(run('comment', { COMMENTS: '11\n12\n' }).stdout).toMatch(
    /^PATCH repos\/owner\/site\/issues\/comments\/12\n/,
  );
});

test.each<[string, Edit, Edit, number, RegExp]>([
  ['no change', addExamples, nothing, 0, /Nothing differs/],
  ['the first policy', nothing, addExamples, 0, /Objects: \d+ added\./],
  [
    'the last policy deleted',
    addExamples,
    (policies) => rmSync(policies, { recursive: true }),
    0,
    /Objects: \d+ deleted\./,
  ],
  ['a build that fails', addExamples, kustomizing('components: [missing]\n'), 1, /The comparison failed/],
])('the comment tells of %s', async (_, base, head, status, comment) => {
  const run = await repositoryWith(base, head);
  expect(run('diff')).toMatchObject({ status });
  expect(run('comment').stdout).toMatch(comment);
});
