import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { CLUSTER_GROUP } from '../../../../src/api/resources.js';
import { ANNOTATIONS } from '../../../../src/api/well-known.js';
import { formatReport } from '../../../../src/cli/lint/lint.js';
import type { LintFinding } from '../../../../src/inspect/lint/finding.js';
import { lint, type LintReport } from '../../../../src/inspect/lint/lint.js';

const API = 'policy.open-cluster-management.io/v1';
const run = (text: string): Promise<LintReport> => lint(['-'], { stdin: Readable.from([text]) });
const summary = ({ line, severity, rule }: LintFinding): string => `${line} ${severity} ${rule}`;
const found = async (text: string): Promise<string[]> => (await run(text)).findings.map(summary);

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
const policySet = (spec = 'policies: []'): string =>
  `apiVersion: ${API}beta1\nkind: PolicySet\nmetadata: {name: s, namespace: team}\nspec: {${spec}}\n`;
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
  ['{{hub fail "no" hub}}', '18 warning template-failure'],
  [
    '{{hub lookup "cluster.open-cluster-management.io/v1" "ManagedCluster" "" "east" hub}}',
    '18 warning lookup-out-of-scope',
  ],
  [`<<hub ${SECRET}.data.k | upper hub>>`, '18 warning secret-in-clear'],
  [`{{hub $s := ${SECRET} hub}}\n{{hub $s.data.k hub}}`, '18 warning secret-in-clear'],
  [`{{hub ${SECRET}.data.k | protect hub}}`, undefined],
  ['{{ fromSecret "other" "{{hub .ManagedClusterName hub}}" "k" }}', undefined],
  ['x\n{{ .ManagedClusterName }}', '19 error hub-only-name'],
  ['{{ if false }}\n{{ index .ManagedClusterLabels "a" }}{{ end }}', '19 error hub-only-name'],
  ['{{ range list 1 }}\n{{ $.PolicyMetadata.name }}{{ end }}', '19 error hub-only-name'],
  ['{{hub .ManagedClusterName hub}}\n{{ "a" | protect }}', '19 error hub-only-name'],
  ['{{ with dict "ManagedClusterName" 1 }}{{ .ManagedClusterName }}{{ end }}', undefined],
  ['{{ define "t" }}{{ .a }}{{ $.b }}{{ end }}{{ .ObjectName }}', undefined],
  ['{{ {{hub index .ManagedClusterLabels "a" hub}} | default 4 }}', '17 warning template-syntax'],
  ['{{ "{{hub index .ManagedClusterLabels "a" hub}}" | default 4 }}', undefined],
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
  [policy().replace('management', 'managment'), ['1 error unknown-kind']],
  ['apiVersion: kyverno.io/v1\nkind: Policy\nmetadata: {name: a}', []],
  [policy().replace('Policy', 'Polity'), ['2 warning unknown-kind']],
  [`${policy()}---\n${policy().replace('team', 'other')}`, ['31 warning template-name-clash']],
  [
    policy().replace('ConfigMap', 'Secret\n                stringData: {k: v, empty: ""}'),
    ['17 warning secret-in-clear'],
  ],
  ['a: b: c', ['1 error unreadable-file']],
])('judges object %#', async (text, findings) => {
  expect(await found(text)).toEqual(findings);
});

test("finds a hub-only name although the hub's trial fails", async () => {
  expect(await found(policy('{{hub fail "no" hub}}\n{{ .ManagedClusterName }}'))).toEqual([
    '18 warning template-failure',
    '19 error hub-only-name',
  ]);
});

const annotated = (text: string, annotation: string): string =>
  text.replace('metadata: {name: a}', `metadata: {name: a, annotations: {${annotation}}}`);

test.each([
  '{{request.object.metadata.name}}',
  '{{ @ }}',
  '{{ $labels.instance }}',
  '{{ .CommonLabels.job }}',
])('names disable-templates for %s, and that annotation ends the error', async (value) => {
  expect((await run(policy(value))).findings).toMatchObject([
    { severity: 'error', message: expect.stringContaining('disable-templates: "true"') },
  ]);
  expect(await found(annotated(policy(value), `${ANNOTATIONS.disableTemplates}: "true"`))).toEqual([]);
});

test.each(['{{ .ManagedClusterName }}', '{{ hub .ManagedClusterName hub }}', '{{ if true }}'])(
  'does not take %s for the braces of another tool',
  async (value) => {
    expect((await run(policy(value))).findings).toMatchObject([
      { message: expect.not.stringContaining('disable-templates') },
    ]);
  },
);

test.each([
  ['x', 250_000, []],
  ['x', 263_000, ['3 warning too-large-to-apply']],
  ['<', 44_000, ['3 warning too-large-to-apply']],
])('judges the size of a policy that has %s %i times', async (character, count, findings) => {
  expect(await found(policy(character.repeat(count)))).toEqual(findings);
});

test.each([
  ['unknown-function', [], 1],
  ['"schema, unknown-function,"', [], 1],
  ['schema', ['18 error unknown-function'], 0],
  ['unknown-functon', ['3 warning unknown-rule', '18 error unknown-function'], 0],
  ['constructor', ['3 warning unknown-rule', '18 error unknown-function'], 0],
  ['[unknown-function]', ['3 error schema', '3 warning unknown-rule', '18 error unknown-function'], 0],
])('silences %s', async (value, findings, silenced) => {
  const annotations = `annotations: {${ANNOTATIONS.lintIgnore}: ${value}}`;
  const report = await run(policy('{{ nope }}').replace('team}', `team, ${annotations}}`));
  expect([report.findings.map(summary), report.silenced]).toEqual([findings, silenced]);
});

test("a template's annotation silences nothing outside that template", async () => {
  const silenced = annotated(
    policy('{{ nope }}', 'a', 'typo: 1'),
    `${ANNOTATIONS.lintIgnore}: schema unknown-function`,
  );
  const report = await run(`${silenced}---\n${policy('{{ nope }}', 'b')}`);
  expect(report.findings.map(summary)).toEqual(['19 error schema', '38 error unknown-function']);
  expect(formatReport(report, 'text')).toMatch(/, 1 finding silenced$/);
});

test('only warns of what may be on the hub, and of stock taints until they are tolerated', async () => {
  const text = readFileSync('examples/placement.yaml', 'utf8');
  expect(await found(text)).toEqual(['11 warning dangling-reference']);
  expect(await found(text.replace('/unreachable', '/other'))).toEqual([
    '11 warning dangling-reference',
    '27 warning placement-drops-unreachable',
  ]);
});

test('finds nothing in the examples', async () => {
  expect(await lint(['examples'])).toMatchObject({ objects: 7, findings: [], silenced: 0 });
});

test('escapes control characters in every format, and gives SARIF a position', async () => {
  const report = await run(policy('x', 'a', '"\\e[2J\\x9b": 1'));
  for (const format of ['text', 'json', 'sarif'] as const)
    expect(formatReport(report, format).replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);
  expect(JSON.parse(formatReport(report, 'sarif')).runs[0].results).toMatchObject([
    { ruleId: 'schema', level: 'error', locations: [{ physicalLocation: { region: { startLine: 19 } } }] },
  ]);
});

test('refuses a namespace other than the one asked for, but not a missing or an ignored one', async () => {
  const inNamespace = async (namespace: string, text: string): Promise<string[]> =>
    (await lint(['-'], { namespace, stdin: Readable.from([text]) })).findings.map(summary);
  const clusterSet = `apiVersion: ${CLUSTER_GROUP}/v1beta2\nkind: ManagedClusterSet\nmetadata: {name: a, namespace: team}`;
  expect(await inNamespace('other', policy())).toEqual(['3 error namespace-mismatch']);
  expect(await inNamespace('team', policy())).toEqual([]);
  expect(await inNamespace('other', policy().replace(', namespace: team', ''))).toEqual([]);
  expect(await inNamespace('other', clusterSet)).toEqual([]);
});

test('warns of an object that a later one replaces, but not of a namesake in another namespace', async () => {
  expect((await run(`${policySet()}---\n${policySet()}`)).findings).toMatchObject([
    {
      line: 3,
      severity: 'warning',
      rule: 'duplicate-object',
      message: 'it is defined again at STDIN:6, which wins',
    },
  ]);
  expect(await found(`${policySet()}---\n${policySet().replace('team', 'other')}`)).toEqual([]);
});

test.each([
  [['a'], []],
  [['a', 'a'], ['has a duplicate entry: a']],
  [['b'], ['is not listed in spec.policies: b']],
  [
    ['a', 'a', 'b'],
    ['has a duplicate entry: a', 'is not listed in spec.policies: b'],
  ],
])('judges the exclusions of %j', async (names, errorMessages) => {
  const exclusions = names.map((name) => `{policyName: ${name}, clusterNames: [east]}`).join();
  const { findings } = await run(
    `${policySet(`policies: [a], exclusions: [${exclusions}]`)}---\n${policy()}`,
  );
  expect(findings).toMatchObject(
    errorMessages.map((errorMessage) => ({
      severity: 'error',
      rule: 'invalid-exclusion',
      field: 'spec.exclusions',
      message: `policy in spec.exclusions ${errorMessage}`,
    })),
  );
});

test.each([
  ['name: b, compliance: NonCompliant', ['19 error dependency-conflict']],
  ['name: b, compliance: Compliant', []],
  ['name: c, compliance: NonCompliant', []],
  ['name: b, namespace: other, compliance: NonCompliant', []],
  ['name: b, namespace: team, compliance: NonCompliant', ['19 error dependency-conflict']],
  ['name: team.b, compliance: NonCompliant', ['19 error dependency-conflict']],
])('judges a template that waits for {%s} in a policy that waits for b', async (entry, findings) => {
  const extra = `    extraDependencies: [{apiVersion: ${API}, kind: Policy, ${entry}}]`;
  expect(await found(policy('x', 'a', `${extra}\n  ${waitsFor('b')}`))).toEqual(findings);
});

const selecting = (selector: string, operator: string): string =>
  `predicates: [{requiredClusterSelector: {${selector}: {matchExpressions: [{key: a, operator: ${operator}}]}}}]`;

test.each([
  ['', selecting('labelSelector', 'Exists'), []],
  ['', selecting('labelSelector', 'In'), ['6 error invalid-placement']],
  ['', selecting('claimSelector', 'Near'), ['6 error invalid-placement']],
  ['{operator: Equal, value: x}', '', ['5 error invalid-placement']],
  ['{key: a, operator: Exists, value: x}', '', ['5 error invalid-placement']],
])('judges a Placement with the toleration %j and %j', async (toleration, predicates, findings) => {
  const text = `apiVersion: ${CLUSTER_GROUP}/v1beta1
kind: Placement
metadata: {name: a, namespace: team}
spec:
  tolerations: [{operator: Exists}, ${toleration}]
  ${predicates}`;
  expect(await found(text)).toEqual(findings);
});
