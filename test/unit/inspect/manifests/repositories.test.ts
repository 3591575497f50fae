import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { CASES, policyText, repository, useEnvironment } from '../../../support/repository.js';
import { command } from '../preview/command.js';

const report = async (...args: string[]) => JSON.parse((await command('lint', '-o', 'json', ...args)).out);

test.each([[['lint']], [['render', '-f']]])('%j says that it passed over a kustomization', async (args) => {
  const { status, err } = await command(...args, `${CASES}/kustomize-ignored`);
  expect(status).toBe(0);
  expect(err).toMatch(/note: passed over 1 kustomization .* -k \S+kustomize-ignored\n/);
});

test('says that it passed over a generator, and that no policy was left', async () => {
  const { status, err } = await command('lint', `${CASES}/generator-ignored`);
  expect(status).toBe(0);
  expect(err).toMatch(/passed over 1 PolicyGenerator file .* --enable-alpha-plugins/);
  expect(err).toContain('the input holds no policy');
});

test('names the inner folders that it did not read', async () => {
  const folder = repository({ 'a.yaml': policyText('a'), 'more/b.yaml': policyText('b'), '.git/c.yaml': '' });
  expect((await report(folder)).notes).toEqual([`did not read 1 inner folder (${folder}/more): add -R`]);
  expect(await report('-R', folder)).toMatchObject({ objects: 2, notes: [] });
});

test("skips a folder's workflow and fragment, but not one that is named", async () => {
  const [fragments, policy] = [`${CASES}/lint-fragments`, `${CASES}/kustomize-ignored/policy.yaml`];
  expect(await command('lint', '-R', fragments, policy)).toMatchObject({
    status: 0,
    out: expect.stringMatching(/^0 errors .* 2 files skipped$/m),
    err: expect.stringContaining('workflows/ci.yml'),
  });
  expect(await report('-R', fragments, `${fragments}/raw.yaml`)).toMatchObject({ errors: 1, skipped: 1 });
  expect((await command('lint', '-R', fragments)).status).toBe(1);
});

const CONFIG_MAP = 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n';

test.each([
  ['a values file', 'skipped', 'image: {kind: x}\nmetadata: {}'],
  ['a chart', 'skipped', 'apiVersion: v2\nname: a'],
  ["a chart's template", 'skipped', `{{- if .Values.a }}\n${CONFIG_MAP}data: {{ .Values.b }}\n{{- end }}`],
  ['a JSON patch', 'skipped', '- op: add\n  path: /a\n  value:\n    kind: Policy'],
  ['a fragment that holds a policy', 'skipped', 'object-templates-raw: |\n  kind: Policy'],
  ['JSON with comments', 'skipped', '{\n  // Strict.\n  "compilerOptions": {},\n}'],
  ['braces that have lost their quotes', 'errors', `${CONFIG_MAP}data:\n  a: {{ $labels.instance }} is down`],
  ['a broken ConfigMap', 'errors', `${CONFIG_MAP}data: {a: "{{ b }}"`],
  ['a ConfigMap without its kind', 'errors', CONFIG_MAP.replace('kind', 'knd')],
  ['a policy with bad YAML', 'errors', `${policyText('a')}a: b: c`],
  ['a policy with bare braces', 'errors', policyText('a', '{{ .Values.off }}')],
  ['a policy after a fragment', 'errors', `a: 1\n---\n${policyText('a')}`],
  ['a policy without its head', 'errors', 'spec:\n  policy-templates: []'],
  ['an indented binding', 'errors', '  kind: PlacementBinding\n  a: b'],
  ['a policy in cut-off JSON', 'errors', '{\n  "kind": "Policy",\n  "spec": {'],
  ['a policy in UTF-16 with no mark', 'errors', Buffer.from(policyText('a'), 'utf16le')],
])('counts %s in a folder among the %s', async (_, count, text) => {
  const folder = repository({ 'a.yaml': text, 'b.yaml': policyText('b') });
  expect(await report(folder)).toMatchObject({ errors: 0, skipped: 0, [count]: 1 });
});

test.each([
  [['old/'], 2],
  [['team/old'], 3],
  [['*.yaml', '!a.yaml'], 1],
  [['./b.yaml', '**/d.*'], 2],
])('--exclude %j leaves %i of four objects', async (patterns, objects) => {
  const files = ['a', 'b', 'old/c', 'team/old/d'].map((path) => [`${path}.yaml`, policyText(path.slice(-1))]);
  const flags = patterns.flatMap((pattern) => ['--exclude', pattern]);
  expect(await report('-R', repository(Object.fromEntries(files)), ...flags)).toMatchObject({
    objects,
    notes: [expect.stringContaining('--exclude left out')],
  });
});

test('--exclude takes a path from the working folder, and tells of a pattern that matches nothing', async () => {
  const { notes } = await report('examples', '--exclude', 'examples/kustomization.yaml', '--exclude', 'nope');
  expect(notes).toEqual([
    expect.stringContaining('add -R'),
    '--exclude left out 1 path (examples/kustomization.yaml)',
    expect.stringContaining('--exclude nope matched no file'),
  ]);
});

test('escapes the name of a skipped file', async () => {
  const { err } = await command('lint', repository({ '\u001b[2J.yaml': 'a: 1' }));
  expect(err).toContain('skipped 1 file');
  expect(err).not.toContain('\u001b[2J');
});

test("checks an OperatorPolicy's outermost fields, and names the kinds that it cannot check", async () => {
  const { findings, notes } = await report(`${CASES}/operatorpolicy-unchecked`);
  expect(findings.filter(({ rule }) => rule === 'schema').map(({ message }) => message)).toEqual([
    'spec.complianceType is required',
    'spec.subscription is required',
    'spec.complianceTyp is not a known field of OperatorPolicy',
    'spec.upgradeApproval must be None or Automatic',
  ]);
  expect(notes).toEqual([expect.stringContaining('ClusterPolicy, OperatorPolicy')]);
});

test('SARIF describes every rule, has the notes, and gives paths from the top of the repository', async () => {
  const { out } = await command('lint', '-o', 'sarif', resolve(CASES, 'kustomize-ignored'));
  const [{ tool, results, invocations }] = JSON.parse(out).runs;
  const text = { text: expect.stringMatching(/\w/) };
  for (const rule of tool.driver.rules)
    expect(rule).toMatchObject({ shortDescription: text, fullDescription: text, help: text });
  expect(results[0].locations[0].physicalLocation.artifactLocation.uri).toBe(
    `${CASES}/kustomize-ignored/policy.yaml`,
  );
  expect(invocations[0].toolExecutionNotifications[0].message.text).toContain('1 kustomization');
});

/** Prints one policy, whose name is made of the program's name and its arguments before the folder. */
const BUILDER = `#!${process.execPath}
const words = [require('node:path').basename(process.argv[1]), ...process.argv.slice(2, -1)];
console.log(${JSON.stringify(policyText('NAME'))}.replace('NAME', words.join('')));`;

test.each([
  [['kustomize', 'kubectl'], [], 'kustomizebuild'],
  [['kubectl'], [], 'kubectlkustomize'],
  [['kubectl'], ['--enable-helm'], 'kubectlkustomize--enable-helm'],
  [['kustomize'], ['--enable-alpha-plugins'], 'kustomizebuild--enable-alpha-plugins'],
])('with %j installed, -k and %j run %s', async (programs, flags, name) => {
  useEnvironment({ PATH: repository(Object.fromEntries(programs.map((program) => [program, BUILDER]))) });
  const { out } = await command('render', '-k', 'examples', '--cluster', 'a', '-o', 'name', ...flags);
  expect(out).toBe(`a/team.${name}\n`);
});

test.each([
  ['examples', '-k needs kustomize or kubectl'],
  ['examples/policy.yaml', 'this is a file'],
  ['docs', 'has no kustomization.yaml'],
  ['nowhere', 'no such file or folder'],
])('with no program installed, -k %s fails with "%s"', async (folder, message) => {
  useEnvironment({ PATH: repository({}) });
  expect(await command('lint', '-k', folder)).toMatchObject({
    status: 1,
    err: expect.stringContaining(message),
  });
});

test('repeats nothing of an error that it does not know', async () => {
  useEnvironment({ PATH: repository({ kustomize: `#!${process.execPath}\nthrow 'hunter2';` }) });
  const { status, err } = await command('render', '-k', 'examples');
  expect([status, err.includes('hunter2')]).toEqual([1, false]);
  expect(err).toContain(`${join('examples', 'kustomization.yaml')}: kustomize cannot build it.`);
  expect(err).toContain('run: kustomize build examples');
});
