import { expect, test } from 'vitest';
// The command loads these late, which would count against the first test's time.
import '../../../../src/cli/test/load.js';
import '../../../../src/cli/test/test.js';
import { folderWith, must, site, WEB } from '../../../support/policy-test.js';
import { command } from '../preview/command.js';

const TEST = `apiVersion: policy-propagator.io/v1alpha1
kind: PolicyTest
metadata: {name: site}
spec:
  files: [policy.yaml]
  cases:
    - name: empty
      cluster: {name: oslo}
      objects: []
      expect:
        - {policy: site, compliance: NonCompliant}
`;
const POLICY = site([must('have', WEB)]);
const FILES = { 'policy.yaml': [POLICY], 'test.yaml': TEST };
const MAP = '{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}';
const VERDICT = 'compliance: NonCompliant';

test.each([
  ['expect:', 'expects:', /:10:7: spec.cases\[0\].expects: is not a field/],
  ['compliance', 'compliant', /:11:\d+: .*compliant: is not a field/],
  ['NonCompliant', 'Noncompliant', /:11:\d+: .*compliance: .*"NonCompliant"/],
  ['policy: site', 'policy: sight', /:11:\d+: .*no Policy sight. They have team\/site/],
  ['[policy.yaml]', '[policy.yaml, other.yaml]', /:11:\d+: .*write team\/site or other\/site/],
  [`, ${VERDICT}`, '', /:11:\d+: .*checks nothing/],
  [VERDICT, 'afterEnforcing: {present: []}', /:11:\d+: .*checks nothing/],
  [VERDICT, 'message: " "', /:11:\d+: .*would match any message/],
  [VERDICT, `${VERDICT}, placed: false`, /:11:\d+: .*not placed has no verdict/],
  [
    VERDICT,
    'afterEnforcing: {present: [{kind: Pod, apiVersion: v1}]}',
    /:11:\d+: metadata.name: is required/,
  ],
  [/expect:[^]*/, 'expect: []', /:10:7: .*needs at least one expectation/],
  [/ +expect:[^]*/, '', /:7:7: .*expect: is required/],
  [/cases:[^]*/, 'cases: []', /:6:3: .*needs at least one case/],
  [/ +- name[^]*/, '$&$&', /:12:7: .*same name/],
  ['policy.yaml', 'none.yaml', /:5:11: .*none.yaml: there is no such file/],
  ['[policy.yaml]', '[]', /:5:3: .*no Policy to test/],
  ['objects: []', 'objects: [none.yaml]', /:9:17: .*no such file/],
  ['objects: []', 'objects: [empty.yaml]', /:9:17: .*holds no objects/],
  ['objects: []', `objects: [${MAP}, ${MAP}]`, /:9:\d+: .*has this object already/],
  ['objects: []', `objects: [${MAP.replace('Map', 'map')}]`, /:9:\d+: .*serves no Configmap/],
  ['{name: oslo}', '{name: oslo, labels: {prod: true}}', /:8:\d+: .*labels.prod: .*expected string/],
  ['kind: PolicyTest', 'kind: Policytest', /:2:1: kind: .*"PolicyTest"/],
  ['v1alpha1', 'v1', /:1:1: apiVersion: /],
  ['{name: oslo}', '{name: oslo', /:\d+:\d+: invalid YAML/],
])('refuses a test with %s as "%s", and names the line', async (from, to, reason) => {
  const other = { ...POLICY, metadata: { name: 'site', namespace: 'other' } };
  const folder = folderWith({
    ...FILES,
    'test.yaml': TEST.replace(from, to),
    'other.yaml': [other],
    'empty.yaml': '',
  });
  const { status, out, err } = await command('test', folder);
  expect(err).toMatch(new RegExp(`^error: ${folder}/test\\.yaml${reason.source}`));
  expect({ status, out }).toEqual({ status: 1, out: '' });
});

test('refuses a path with no test, even beside one that has some', async () => {
  const folder = folderWith(FILES);
  expect(await command('test', folder, `${folder}/policy.yaml`)).toEqual({
    status: 1,
    out: '',
    err: `error: ${folder}/policy.yaml: there is no PolicyTest here\n`,
  });
});

test('leaves a case undecided if a member would refuse one of its objects', async () => {
  const folder = folderWith({
    ...FILES,
    'test.yaml': TEST.replace('[]', `[${MAP.replace('}}', '}, data: {a: 1}}')}]`),
  });
  expect((await command('test', folder)).out).toMatch(
    /^UNDECIDED[^]*test.yaml:9:17: .*data.a must be a string/,
  );
});

test('searches folders at any depth, once, and says what it leaves out', async () => {
  const folder = folderWith({
    'a/b/policy.yaml': [POLICY],
    'a/b/test.yaml': TEST,
    'drafts/test.yaml': TEST,
    'broken.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: {',
  });
  const { status, out, err } = await command('test', folder, `${folder}/a`, '--exclude', 'drafts');
  expect(out).toContain('1 case: 1 passed');
  expect(err).toMatch(/^note: found no test in 1 unreadable file .*\nnote: --exclude left out 1 path .*\n$/);
  expect(status).toBe(0);
});

test('a template error does not pass for a violation, unless its message is expected', async () => {
  const broken = site([must('have', { ...WEB, data: { a: '{{hub fromConfigMap "" "absent" "a" hub}}' } })]);
  const run = (text: string) => command('test', folderWith({ 'policy.yaml': [broken], 'test.yaml': text }));
  expect(await run(TEST)).toMatchObject({
    status: 1,
    out: expect.stringContaining('through a template error'),
  });
  expect(await run(TEST.replace(VERDICT, `${VERDICT}, message: absent`))).toMatchObject({ status: 0 });
});

test('a Secret with a type gets the note that a server may refuse it', async () => {
  const tls = {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { namespace: 'default', name: 'tls' },
    type: 'kubernetes.io/tls',
  };
  const text = TEST.replace(VERDICT, 'afterEnforcing: {compliance: Compliant}');
  const { out, err } = await command(
    'test',
    folderWith({ 'policy.yaml': [site([must('have', tls)])], 'test.yaml': text }),
  );
  expect(out + err).toContain('validation for Secret');
});
