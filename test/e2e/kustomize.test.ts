import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { findServerBinaries } from '../../src/sandbox/tools/server-binaries.js';
import { CASES, policyText, repository, useEnvironment } from '../support/repository.js';
import { command } from '../unit/inspect/preview/command.js';

const { kubectl } = await findServerBinaries();
const PLUGIN =
  '.config/kustomize/plugin/policy.open-cluster-management.io/v1/policygenerator/PolicyGenerator';
/** Stands in for the PolicyGenerator: it prints a policy with one schema error for each entry. */
const STAND_IN = `#!${process.execPath}
const config = require('node:fs').readFileSync(process.argv[2], 'utf8');
for (const [, name] of config.matchAll(/- name: (.*)/g))
  console.log('---\\n' + ${JSON.stringify(policyText('NAME', 'maybe'))}.replace('NAME', name));`;
const GENERATED = {
  'kustomization.yaml': 'generators: [generator.yaml]',
  'generator.yaml':
    'apiVersion: policy.open-cluster-management.io/v1\nkind: PolicyGenerator\nmetadata: {name: g}\npolicies:\n  - name: a\n  - name: b\n',
};
const SECRET = 'apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {a: hunter2}\n';

function useHome(files: Record<string, string>): void {
  const home = repository(files);
  symlinkSync(kubectl, join(home, 'kubectl'));
  useEnvironment({
    PATH: home,
    HOME: home,
    XDG_CONFIG_HOME: join(home, '.config'),
    KUSTOMIZE_PLUGIN_HOME: '',
    KUBECONFIG: join(home, 'none'),
  });
}

beforeEach(() => useHome({}));

async function places(...args: string[]): Promise<string[]> {
  const { findings } = JSON.parse((await command('lint', '-o', 'json', ...args)).out);
  return findings.map(({ file, line, object }) => `${file}:${line} ${object}`);
}

test('renders what the patches make, with no origin annotation and no change to the folder', async () => {
  const folder = `${CASES}/kustomize-ignored`;
  const contents = () => readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), 'utf8')]);
  const before = contents();
  const { status, out, err } = await command('render', '-k', folder, '--cluster', 'a');
  expect([status, out]).toEqual([0, expect.stringContaining('remediationAction: enforce')]);
  expect(out + err).not.toMatch(/origin|passed over/);
  expect(contents()).toEqual(before);
});

test("points at the line in a base, through an overlay's prefix and namespace", async () => {
  const folder = repository({
    'base/kustomization.yaml': 'resources: [policies.yaml]',
    'base/policies.yaml': `${policyText('a')}---\n${policyText('aa', 'maybe')}`,
    'prod/kustomization.yaml': 'resources: [../base]\nnamePrefix: prod-\nnamespace: live',
  });
  expect(await places('-k', `${folder}/prod`)).toEqual([
    `${folder}/base/policies.yaml:13 Policy live/prod-aa`,
  ]);
});

test("runs a generator only when asked, and points at each policy's entry", async () => {
  useHome({ [PLUGIN]: STAND_IN });
  const folder = repository(GENERATED);
  expect(await command('lint', '-k', folder)).toMatchObject({
    status: 1,
    out: expect.stringContaining('add --enable-alpha-plugins'),
  });
  expect(await places('-k', folder, '--enable-alpha-plugins')).toEqual([
    `${folder}/generator.yaml:5 Policy team/a`,
    `${folder}/generator.yaml:6 Policy team/b`,
  ]);
});

test.each<[string, Record<string, string>, string[]?]>([
  [`as the executable ~/${PLUGIN}`, GENERATED, ['--enable-alpha-plugins']],
  ['add --enable-helm', { 'kustomization.yaml': 'helmCharts: [{name: x, valuesInline: {a: hunter2}}]' }],
  ['has an invalid entry', { 'kustomization.yaml': 'secretGenerator: [{name: x, literals: [hunter2]}]' }],
  [
    'not valid YAML (a.yaml, line',
    { 'kustomization.yaml': 'resources: [a.yaml]', 'a.yaml': `${SECRET}  b: [` },
  ],
  ['/nope.yaml)', { 'kustomization.yaml': 'resources: [nope.yaml]' }],
])('a failed build says "%s", and quotes no value', async (cause, files, flags = []) => {
  const { status, out, err } = await command('lint', '-k', repository(files), ...flags);
  expect([status, out]).toEqual([1, expect.stringContaining(cause)]);
  expect(out + err).not.toContain('hunter2');
});

test('does not repeat what a failing plug-in prints', async () => {
  useHome({ [PLUGIN]: `#!${process.execPath}\nthrow 'hunter2';` });
  const { status, err } = await command('render', '-k', repository(GENERATED), '--enable-alpha-plugins');
  expect([status, err]).toEqual([1, expect.stringContaining('such as the PolicyGenerator, failed')]);
  expect(err).not.toContain('hunter2');
});
