import { expect, test } from 'vitest';
import { checkConfigurationPolicy } from '../../../../src/inspect/lint/configuration-policy.js';
import { parseEntries } from '../../../../src/standalone/providers/configuration-policy/spec.js';
import { parseRawTemplates } from '../../../../src/templates/managed/compile.js';

const warnings = (text: string) =>
  checkConfigurationPolicy({
    apiVersion: 'policy.open-cluster-management.io/v1',
    kind: 'ConfigurationPolicy',
    metadata: { name: 'p' },
    spec: { 'object-templates-raw': text },
  }).map(({ severity, message }) => `${severity}: ${message}`);

test.each([
  [
    '[no, "no", On, !!str yes, 010, 2031-02-03, 2031-02-03T04:05:06+01:00]',
    [false, 'no', true, 'yes', 8, '2031-02-03', '2031-02-03T04:05:06+01:00'],
  ],
  ['{a: 1, b: 2, a: 3}', { a: 3, b: 2 }],
  ['{8080: x, on: z, 2031-02-03: d}', { 8080: 'x', true: 'z', '2031-02-03': 'd' }],
  ['[&m {a: off}, {<<: *m, b: é}]', [{ a: false }, { a: false, b: 'é' }]],
  ['', null],
])('text with no template is YAML 1.1: %s', (text, value) => {
  expect(parseRawTemplates(text)).toEqual({ kind: 'rendered', value, secrets: [] });
});

test('entries are read leniently, but a selector is not widened and a compliance type not guessed', () => {
  const base = { complianceType: 'musthave', objectDefinition: {} };
  const lenient = {
    ComplianceType: 'MUSTNOTHAVE',
    metadataComplianceType: '',
    objectDefinition: {},
    objectSelector: { matchLabels: { old: true } },
    recreateOption: 'always',
    recordDiff: 'Censored',
    note: 1,
  };
  expect(parseEntries([lenient])).toEqual([
    {
      complianceType: 'mustnothave',
      objectDefinition: {},
      objectSelector: { matchLabels: { old: 'true' } },
      recreateOption: 'None',
      recordDiff: 'Censored',
    },
  ]);
  expect(parseEntries([{ ...base, objectSelector: { matchLabel: { a: 'b' } } }])).toContain('matchLabel');
  expect(parseEntries([{ ...base, complianceType: 'shouldhave' }])).toContain('complianceType');
});

test('lint warns of what evaluation ignores', () => {
  const entry = '- complianceType: musthave\n  objectDefinition: {}\n';
  expect(warnings(entry)).toEqual([]);
  expect(warnings(`${entry}  severity: low\n  recreateOption: always\n  objectDefinition: {}\n`)).toEqual([
    'warning: "objectDefinition" on line 2 of the text is given again, and only the last counts',
    'warning: "recreateOption" in the entry at index 0 is none of None, IfRequired, Always, and counts as None',
    'warning: "severity" in the entry at index 0 is an unknown field, and is ignored',
  ]);
  expect(
    warnings(`{{ range until 2 }}\n${entry}  recordDiff: {{ "Log" }}\n  severity: low\n{{ end }}`),
  ).toEqual(['warning: "severity" in the entry at index 0 is an unknown field, and is ignored']);
});
