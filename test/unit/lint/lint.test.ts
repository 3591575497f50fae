import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { formatReport } from '../../../src/cli/lint.js';
import { lint, type Report } from '../../../src/lint/lint.js';

const API = 'policy.open-cluster-management.io/v1';
const run = (text: string): Promise<Report> => lint(['-'], { stdin: Readable.from([text]) });
const found = async (text: string): Promise<string[]> =>
  (await run(text)).findings.map(({ line, severity, rule }) => `${line} ${severity} ${rule}`);

/** The value starts on line 18. */
const policy = (value = 'x', name = 'a', spec = ''): string => `apiVersion: ${API}
kind: Policy
metadata: {name: ${name}, namespace: team}
spec:
  disabled: false
  remediationAction: inform
  policy-templates:
    - objectDefinition:
        apiVersion: ${API}
        kind: ConfigurationPolicy
        metadata: {name: ${name}}
        spec:
          object-templates:
            - complianceType: musthave
              objectDefinition:
                kind: ConfigMap
                a.b: |
                  ${value.replaceAll('\n', `\n${' '.repeat(18)}`)}
  ${spec}
`;
const waitsFor = (name: string, state = 'Compliant'): string =>
  `dependencies: [{apiVersion: ${API}, kind: Policy, name: ${name}, compliance: ${state}}]`;
const SECRET = '(lookup "v1" "Secret" "" "s")';

test.each([
  ['x\n<<hub nope 1 hub>>', '19 error unknown-function'],
  ['x\n{{hub nope hub}}', '19 error unknown-function'],
  ['x\n{{ nope }}', '19 error unknown-function'],
  ['{{hub .ManagedClusterName hub}}\n{{ nope }}', '19 error unknown-function'],
  ['{{hub if 1 hub}}\n{{hub end hub}}\n{{hub end hub}}', '20 error template-syntax'],
  [
    '{{hub if false hub}}\n{{hub fromSecret "other" "s" "k" hub}}{{hub end hub}}',
    '19 error lookup-out-of-scope',
  ],
  ['<<hub lookup "v1" "Node" "" "" hub>>', '18 error lookup-out-of-scope'],
  ['{{hub .ManagedClusterNam hub}}', '18 error template-failure'],
  [`<<hub ${SECRET}.data.k | upper hub>>`, '18 warning secret-in-clear'],
  [`{{hub $s := ${SECRET} hub}}\n{{hub $s.data.k hub}}`, '18 warning secret-in-clear'],
  [`{{hub ${SECRET}.data.k | protect hub}}`, undefined],
  ['{{ fromSecret "other" "{{hub .ManagedClusterName hub}}" "k" }}', undefined],
])('judges the template %j', async (value, finding) => {
  expect(await found(policy(value))).toEqual(finding ? [finding] : []);
});

test.each([
  [policy().replace('disabled: false', 'disable: 1'), ['4 error schema', '5 error schema']],
  [policy().replace('musthave', 'must'), ['14 error schema']],
  [policy().replace('  remediationAction: inform\n', ''), ['4 error missing-remediation']],
  [policy('x', 'a'.repeat(59)), ['3 error name-too-long']],
  [
    policy('x', 'a', '  - objectDefinition: {apiVersion: x/v1, kind: X, metadata: {name: a}}'),
    ['19 error template-name-clash'],
  ],
  [
    `${policy('x', 'a', waitsFor('b'))}---\n${policy('x', 'b', waitsFor('team.a'))}`,
    ['19 error dependency-cycle'],
  ],
  [policy('x', 'a', waitsFor('a', 'NonCompliant')), ['19 warning dependency-cycle']],
  [policy('{{hub fromSecret "other" "s" "k" hub}}', 'a', 'hubTemplateOptions: {serviceAccountName: x}'), []],
  [
    'apiVersion: policy-propagator.io/v1alpha1\nkind: SyncTarget\nmetadata: {name: a.b}\nspec: {mode: Agent}',
    ['1 error schema'],
  ],
  ...['POLICY', 'Policy.', 'Ｐｏｌｉｃｙ'].map((kind): [string, string[]] => [
    policy().replace('Policy', kind),
    ['2 error unknown-kind'],
  ]),
  ['a: b: c', ['1 error unreadable-file']],
])('judges object %#', async (text, findings) => {
  expect(await found(text)).toEqual(findings);
});

test('only warns of what may be on the hub, and of stock taints until they are tolerated', async () => {
  const text = readFileSync('examples/placement.yaml', 'utf8');
  expect(await found(text)).toEqual([
    '11 warning dangling-reference',
    '20 warning placement-drops-unreachable',
  ]);
  expect(await found(text.replace('  predicates:', '  tolerations: [{operator: Exists}]\n$&'))).toHaveLength(
    1,
  );
});

test('escapes control characters in every format, and gives SARIF a position', async () => {
  const report = await run(policy('x', 'a', '"\\e[2J\\x9b": 1'));
  for (const format of ['text', 'json', 'sarif'] as const)
    expect(formatReport(report, format).replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);
  expect(JSON.parse(formatReport(report, 'sarif')).runs[0].results).toMatchObject([
    { ruleId: 'schema', level: 'error', locations: [{ physicalLocation: { region: { startLine: 19 } } }] },
  ]);
});
