import { afterAll, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { PLACEMENT_RULES, PLACEMENTS, SECRETS } from '../../../../src/api/resources.js';
import { ScratchFolder } from '../../../../src/sandbox/scratch-folder.js';
import * as make from '../../../support/objects.js';
import { command, objectOf, textOf } from './command.js';

const folder = new ScratchFolder();
afterAll(() => folder.remove());

const render = (manifests: readonly make.Manifest[], ...args: string[]) =>
  command('render', '-f', folder.write('input.yaml', textOf(manifests)), ...args);
const using = (spec: Record<string, string>) => make.policy('p', make.templates(make.definition(spec)));
const fleet = [make.managedCluster('a', { env: 'prod' }), make.managedCluster('b', { env: 'dev' })];
const prod = { matchLabels: { env: 'prod' } };

test('schedules a Placement that has no decisions, and says what it assumed', async () => {
  const spec = { clusterSets: ['any'], predicates: [{ requiredClusterSelector: { labelSelector: prod } }] };
  const files = [
    ...fleet,
    make.policy('p'),
    make.manifest(PLACEMENTS, 'x', { spec }),
    make.binding('x', 'x', ['p']),
  ];
  const { status, out, err } = await render(files, '-o', 'name', '-n', 'team');
  expect([status, out]).toEqual([0, 'a/team.p\n']);
  expect(err).toContain('every cluster is a candidate');
  expect((await render(files, '--cluster', 'b')).err).toContain('default/p is not placed on b');
});

test('uses the decisions in the files, and a rule without any by its selector', async () => {
  const decided = [...fleet, make.policy('p'), ...make.selecting('x', ['b']), make.binding('x', 'x', ['p'])];
  expect((await render(decided, '-o', 'name')).out).toBe('b/default.p\n');
  const rule = make.manifest(PLACEMENT_RULES, 'r', { spec: { clusterSelector: prod } });
  const ruled = [
    ...fleet,
    make.policy('p'),
    rule,
    make.binding('r', make.ruleRef('r'), ['p'], make.ENFORCING),
  ];
  expect(JSON.parse((await render(ruled, '-o', 'json')).out).items).toMatchObject([
    { metadata: { namespace: 'a' }, spec: { remediationAction: 'enforce' } },
  ]);
});

test('masks a Secret, whether encrypted, clear or transformed', async () => {
  const value = '(lookup "v1" "Secret" "" "s").data.k';
  const root = using({
    sealed: '{{hub fromSecret "" "s" "k" hub}}',
    clear: `{{hub ${value} hub}}`,
    shouted: `{{hub ${value} | base64dec | upper hub}}`,
    lines: `user: me\npassword: {{hub ${value} | base64dec | trunc 5 hub}}\n`,
    name: '{{hub .ManagedClusterName hub}}',
  });
  const { status, out } = await render(
    [root, make.secret('s', { k: 'hunter-two' })],
    '--cluster',
    'a',
    '-o',
    'json',
  );
  expect(status).toBe(0);
  expect(JSON.parse(out).items[0].spec['policy-templates'][0].objectDefinition.spec).toEqual({
    sealed: '$ocm_encrypted:***',
    clear: '***',
    shouted: '***',
    lines: 'user: me\npassword: ***\n',
    name: 'a',
  });
});

test('shows a failure once for all clusters, without the secret', async () => {
  const root = using({ x: '{{hub fail ((lookup "v1" "Secret" "" "s").data.k | base64dec) hub}}' });
  const { status, out, err } = await render(
    [root, make.secret('s', { k: 'hunter-two' })],
    '--cluster',
    'a,b',
  );
  expect(status).toBe(1);
  expect(err).toMatch(/error: default\/p on a, b: .*\[redacted\]/);
  expect(out + err).not.toContain('hunter');
});

test('keeps lookups in scope, and heeds the denylist', async () => {
  const foreign = using({ x: '{{hub fromConfigMap "other" "c" "k" hub}}' });
  const files = [foreign, make.configMap('c', { k: 'v' }, { namespace: 'other' })];
  expect((await render(files, '--cluster', 'a')).err).toContain('restricted to default');
  const denied = await render(
    [using({ x: '{{hub upper "a" hub}}' })],
    '--cluster=a',
    '--template-function-denylist=upper',
  );
  expect(denied.status).toBe(1);
});

test('blames the file for a malformed object', async () => {
  const broken = make.manifest(SECRETS, 's', { stringData: { k: 1 } });
  const { status, err } = await render(
    [using({ x: '{{hub fromSecret "" "s" "k" hub}}' }), broken],
    '--cluster=a',
  );
  expect(status).toBe(1);
  expect(err).toMatch(/input\.yaml: Secret default\/s: stringData\.k must be a string/);
  expect((await render(fleet)).err).toContain('no Policy');
});

test.each([
  [{ name: 'My_Policy' }, '4:3: metadata.name must be lower-case'],
  [{ name: 2024 }, '4:3: metadata.name must be a string'],
  [{ generateName: 'p-' }, 'metadata.name is required'],
  [{ name: 'q', namespace: 'a.b' }, 'metadata.namespace must be lower-case'],
])('refuses a policy with the metadata %j, and says where', async (metadata, message) => {
  const text = `${stringify({ ...objectOf(make.policy('q')), metadata })}---\n${textOf([make.policy('p')])}`;
  const file = folder.write('named.yaml', text);
  const refusal = { out: '', err: expect.stringContaining(message) };
  expect(await command('render', '-f', file, '--cluster=a')).toEqual({ status: 1, ...refusal });
  expect(await command('diff', '-f', file, '--kubeconfig', file)).toEqual({ status: 2, ...refusal });
});

test('diff keeps status 1 for differences', async () => {
  expect((await command('diff', '--bogus')).status).toBe(2);
  expect((await command('diff', '-f', `${folder.path}/missing.yaml`)).status).toBe(2);
});
