import { mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import type { JsonObject } from '../../../../src/api/json.js';
import { projectPath } from '../../../../src/api/project-path.js';
import type { Group } from '../../../../src/inspect/preview/groups.js';
import type { ObjectChange } from '../../../../src/inspect/preview/object-changes.js';
import { ScratchFolder } from '../../../../src/sandbox/scratch-folder.js';
import * as make from '../../../support/objects.js';
import { command, textOf } from './command.js';
import { ALL, changedLines, placed } from './hub.js';

const folder = new ScratchFolder();
afterAll(() => folder.remove());

const [BEFORE, AFTER] = [
  projectPath('test/fixtures/diff-ssa/before.yaml'),
  projectPath('test/fixtures/diff-ssa/after.yaml'),
];
const CLUSTERS = ALL.map((name) => make.managedCluster(name));
let trees = 0;

function tree(files: Readonly<Record<string, string>>): string {
  const name = `tree-${++trees}`;
  mkdirSync(join(folder.path, name));
  for (const [file, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder.path, name, file)), { recursive: true });
    folder.write(join(name, file), text);
  }
  return join(folder.path, name);
}

const treeOf = (manifests: readonly make.Manifest[]) => tree({ 'all.yaml': textOf(manifests) });

async function compare(base: string, head: string, ...args: string[]) {
  const { status, out, err } = await command('diff', '--base', base, '-f', head, '-o', 'json', ...args);
  const { groups, objects }: { groups: Group[]; objects: ObjectChange[] } = JSON.parse(out);
  return { status, out, err, groups, objects };
}

test('a change shows though the files describe no cluster', async () => {
  const { status, out, err } = await command('diff', '--base', BEFORE, '-f', AFTER);
  expect(status).toBe(1);
  expect(out).toMatch(/^Placement policies\/ssa is changed\n[^]*^- +environment: staging$/m);
  expect(out).toMatch(/^Policy policies\/ssa is changed\n[^]*^- +remediationAction: inform$/m);
  expect(out).toContain('Objects: 2 changed.');
  expect(err).toContain('the files describe no cluster');
  expect(err).toContain('compared 3 objects in the files with 3 in the base, without a hub');
});

test('with clusters in the files, it shows where the policy would be enforced', async () => {
  const clusters = textOf(
    ['staging', 'prod'].map((environment) => make.managedCluster(environment, { environment })),
  );
  const side = (file: string) =>
    tree({ 'policy.yaml': readFileSync(file, 'utf8'), 'clusters.yaml': clusters });
  const { groups } = await compare(side(BEFORE), side(AFTER));
  expect(groups).toMatchObject([
    { action: 'gain', clusters: ['prod'] },
    { action: 'change', clusters: ['staging'] },
  ]);
  expect(changedLines(groups[1]!)).toEqual(['-remediationAction: inform']);
});

test('equal trees differ in nothing, whatever their layout, nulls and random values', async () => {
  const manifests = [...CLUSTERS, ...placed({ token: '{{hub randAlpha 9 hub}}', at: null })];
  const split = tree({
    'a/one.yaml': `# Moved.\n${textOf(manifests.slice(4))}`,
    'two.yaml': textOf(manifests.slice(0, 4)),
  });
  const result = await command('diff', '--base', treeOf(manifests), '-f', split, '-R');
  expect(result).toMatchObject({ status: 0, out: '' });
  expect(result.err).toContain('without a hub, for 1 policy and 3 clusters: nothing differs');
});

test.each(['Policy', 'PlacementBinding', 'Placement'])(
  'a deleted %s takes the replicas away',
  async (kind) => {
    const all = placed({});
    const { groups, objects } = await compare(
      treeOf(all),
      treeOf(all.filter(({ resource }) => resource.kind !== kind)),
    );
    expect(groups).toMatchObject([{ policy: 'default/p', action: 'lose', clusters: ALL }]);
    expect(objects).toMatchObject([{ kind, action: 'delete' }]);
  },
);

test('a deleted ConfigMap breaks the template that reads it', async () => {
  const rest = [...CLUSTERS, ...placed({ size: '{{hub fromConfigMap "" "sizes" "all" hub}}' })];
  const { groups } = await compare(
    treeOf([...rest, make.configMap('sizes', { all: 'small' })]),
    treeOf(rest),
  );
  expect(groups).toMatchObject([{ action: 'change', notes: [expect.stringContaining('a template fails')] }]);
});

test.each([
  ['a missing folder', () => join(folder.path, 'missing'), 'does not exist, so it counts as empty'],
  ['a folder without manifests', () => tree({ 'README.md': '' }), 'has no YAML or JSON file'],
  ['a file of comments', () => tree({ 'all.yaml': '# None.\n' }), 'compared'],
])('%s is an empty side', async (_, emptySide, note) => {
  const [empty, full] = [emptySide(), treeOf([...CLUSTERS, ...placed({})])];
  const [first, last] = [await compare(empty, full), await compare(full, empty)];
  expect(first).toMatchObject({ status: 1, groups: [{ action: 'gain', clusters: ALL }] });
  expect(last).toMatchObject({ status: 1, groups: [{ action: 'lose', clusters: ALL }] });
  for (const { err } of [first, last]) expect(err).toContain(note);
});

test.each([
  [['--base', 'no-such-base', '-f', 'no-such-head'], 'Neither the base nor the files hold an object'],
  [['--base', BEFORE], 'Name the files to compare'],
  [['--base', '-', '-f', '-'], 'Only one of --base and -f'],
  [['--base', BEFORE, '-f', AFTER, '--field-manager', 'x'], 'cannot be used with'],
])('%j is refused', async (args, message) => {
  expect(await command('diff', ...args)).toMatchObject({
    status: 2,
    out: '',
    err: expect.stringContaining(message),
  });
});

test.each(['text', 'json', 'markdown'])('no secret of either side is in the %s', async (format) => {
  const side = (word: string, ...more: make.Manifest[]) => {
    const typed: JsonObject = { kind: 'Secret', stringData: { key: `hush-typed-${word}` } };
    const lastApplied = { 'kubectl.kubernetes.io/last-applied-configuration': `hush-noted-${word}` };
    return treeOf([
      ...CLUSTERS,
      ...placed({
        typed,
        'object-templates-raw': `- kind: Secret\n  stringData:\n    key: hush-raw-${word}\n`,
        clear: '{{hub (lookup "v1" "Secret" "" "login").data.key | base64dec | upper hub}}',
        sealed: '{{hub fromSecret "" "login" "key" hub}}',
      }),
      make.secret('login', { key: `hush-login-${word}` }, { annotations: lastApplied }),
      ...more,
    ]);
  };
  const base = side('old', make.secret('gone', { key: 'hush-gone' }));
  const head = side('new', make.configMap('copy', { url: 'https://me:hush-gone@host' }));
  const { status, out, err } = await command(
    'diff',
    '--base',
    base,
    '-f',
    head,
    '-o',
    format,
    '--show-stale',
  );
  expect(status).toBe(1);
  expect(out).toContain('$ocm_encrypted:*** (after)');
  expect(out).toContain('https://me:***@host');
  expect(out + err).not.toMatch(/hush|aHVza/i);
});

const target = (spec: string) =>
  `apiVersion: policy-propagator.io/v1alpha1\nkind: SyncTarget\nmetadata: {name: east}\nspec: {mode: Agent, ${spec}}\n`;
const STAGING = 'cells: {environment: staging}';

test.each([
  ['gets other cells', target(STAGING), target('cells: {environment: prod}'), 'lose'],
  ['is to be drained', target(STAGING), target(`${STAGING}, evictAfter: '2999-01-01T00:00:00Z'`), 'lose'],
  ['is deleted', target(STAGING), '', 'lose'],
  ['is new', '', target(STAGING), 'gain'],
])('a SyncTarget that %s shows on its cluster', async (_, before, after, action) => {
  const [base, head] = [before, after].map((text) =>
    tree({ 'target.yaml': text, 'policy.yaml': readFileSync(BEFORE, 'utf8') }),
  );
  expect((await compare(base, head)).groups).toMatchObject([
    { policy: 'policies/ssa', action, clusters: ['east'] },
  ]);
});

const override = (operation: string) =>
  `apiVersion: policy-propagator.io/v1alpha1\nkind: PolicyOverride\nmetadata: {name: o}\nspec: {policyName: p, clusterSelector: {}, reason: r, patches: [{template: t, patch: [${operation}]}]}`;

test.each([
  [
    "a patch of a Secret's key",
    override('{op: replace, path: /spec/object-templates/0/objectDefinition/stringData/p, value: VALUE}'),
  ],
  [
    'a patch of all its data',
    override('{op: add, path: /spec/object-templates/0/objectDefinition/data, value: {p: VALUE}}'),
  ],
  [
    'a literal for protect',
    `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {p: '{{hub "VALUE" | protect hub}}'}`,
  ],
  [
    'a misspelt field of a Secret',
    'apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringdata: {p: VALUE}',
  ],
  ['a misspelt Secret', 'apiVersion: v1\nkind: secret\nmetadata: {name: a}\ndata: {p: VALUE}'],
])('%s is masked, and its change still shows', async (_, text) => {
  const [base, head] = ['hunter1', 'hunter2'].map((value) =>
    tree({ 'a.yaml': text.replace('VALUE', value) }),
  );
  const { status, out, err } = await compare(base, head);
  expect([status, out]).toEqual([1, expect.stringContaining('*** (after)')]);
  expect(out + err).not.toContain('hunter');
});

test('a misspelt API group is an error, and not a policy that is passed over', async () => {
  const head = tree({ 'a.yaml': readFileSync(AFTER, 'utf8').replace('management', 'managment') });
  expect(await command('diff', '--base', BEFORE, '-f', head)).toMatchObject({
    status: 2,
    err: expect.stringContaining('the API group of a Policy'),
  });
});
