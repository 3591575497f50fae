import { expect, test } from 'vitest';
import { CONFIG_MAPS, NAMESPACES } from '../../../../src/api/resources.js';
import { ApiError, ConnectionError } from '../../../../src/kube/errors.js';
import { unifiedDiff } from '../../../../src/standalone/providers/configuration-policy/diff.js';
import {
  conditionOf,
  policyMessage,
} from '../../../../src/standalone/providers/configuration-policy/messages.js';
import { namespaceFilter } from '../../../../src/standalone/providers/configuration-policy/namespaces.js';
import {
  violation,
  type ObjectOutcome,
} from '../../../../src/standalone/providers/configuration-policy/outcome.js';
import { refusalText } from '../../../../src/standalone/providers/configuration-policy/refusals.js';
import { parsePolicy } from '../../../../src/standalone/providers/configuration-policy/spec.js';
import { boundedState } from '../../../../src/standalone/providers/configuration-policy/state.js';
import { truncated } from '../../../../src/standalone/providers/reports.js';

function outcome(key: string, result: ObjectOutcome['result'], secrets: string[] = []): ObjectOutcome {
  const [namespace = '', name = ''] = key.split('/');
  return { resource: namespace ? CONFIG_MAPS : NAMESPACES, namespace, name, result, secrets };
}

test('names that share their namespaces share a bracket', () => {
  expect(
    conditionOf(['b/y', 'a/z', 'a/y', 'a/x'].map((key) => outcome(key, 'found as specified'))).message,
  ).toBe(
    'configmaps [x, z] found as specified in namespace a; configmaps [y] found as specified in namespaces: a, b',
  );
});

test('a violation hides what complies, and errors come last', () => {
  const failing = conditionOf([
    outcome('c/app', violation('K8s creation error', 'refused')),
    outcome('d/app', 'found as specified'),
    outcome('b/app', 'not found'),
    outcome('a/app', 'not found'),
  ]);
  expect(failing.reason).toBe('K8s does not have a `must have` object; K8s creation error');
  expect(policyMessage([conditionOf([outcome('/web', 'found as specified')]), failing])).toBe(
    'NonCompliant; notification - namespaces [web] found as specified; violation - configmaps [app] not found in namespaces: a, b; refused',
  );
});

test('a name made from a secret is not shown', () => {
  expect(conditionOf([outcome('a/db-hunter22', 'found', ['hunter22'])]).message).toBe(
    'configmaps [[redacted]] found in namespace a',
  );
});

test('a long message is cut between characters', () => {
  expect(truncated('x'.repeat(5000))).toHaveLength(4096);
  expect(truncated('€'.repeat(2000))).toBe(`${'€'.repeat(1360)}...[truncated]`);
});

test('a refusal is text, silence is an error, and neither quotes a secret', () => {
  for (const status of [403, 500, 503])
    expect(refusalText(new ApiError(status, '', 'no hunter22'), ['hunter22'])).toBe('no [redacted]');
  for (const status of [410, 429])
    expect(() => refusalText(new ApiError(status, '', 'no hunter22'), ['hunter22'])).toThrow('no [redacted]');
  expect(() => refusalText(new ConnectionError('down'))).toThrow('down');
});

test('a diff has the stock headers and length', () => {
  expect(unifiedDiff('a/b', { x: 1 }, { x: 2 })).toBe(
    '--- a/b : existing\n+++ a/b : updated\n@@ -1,1 +1,1 @@\n-x: 1\n+x: 2\n',
  );
  const lines = unifiedDiff('b', [0], [...Array(100).keys()])
    .trimEnd()
    .split('\n');
  expect([lines[0], lines.length]).toEqual(['# Truncated: showing 50/103 diff lines:', 54]);
});

test('namespace patterns are whole-name globs', () => {
  const selects = namespaceFilter({ include: ['team-?', '[^a-s]*x'], exclude: ['*-[b-c]'] });
  const names = ['team-a', 'team-b', 'team-aa', 'ux', 'ax'];
  expect(names.filter((name) => selects({ metadata: { name } }))).toEqual(['team-a', 'ux']);
  expect(() => namespaceFilter({ include: ['[a'] })).toThrow('syntax error in pattern');
});

test.each([
  [{ 'object-templates': [], colour: 1 }, 'unknown field "spec.colour"'],
  [{ 'object-templates': [], 'object-templates-raw': '' }, 'spec may only contain one of'],
  [{}, 'spec must contain one of'],
  [
    { 'object-templates': [{ complianceType: 'may', objectDefinition: {} }] },
    'object-templates.0.complianceType',
  ],
  [
    { 'object-templates': [], evaluationInterval: { compliant: '5' } },
    'evaluationInterval.compliant: expected',
  ],
])('the spec %j is refused', (spec, text) => {
  expect(parsePolicy({ apiVersion: 'v', kind: 'k', metadata: { name: 'p' }, spec })).toContain(text);
});

test('the state gives up related objects to fit, violations last, and never ownership', () => {
  const tracked = Array.from({ length: 1000 }, (_, uid) => ({ uid, name: 'n'.repeat(100) }));
  const related = tracked.map((item) => ({
    ...item,
    compliant: item.uid === 999 ? 'NonCompliant' : 'Compliant',
  }));
  const state = boundedState({ tracked }, [], related);
  expect(JSON.stringify(state).length).toBeLessThanOrEqual(200_000);
  expect(state.tracked).toEqual(tracked);
  expect(state.relatedObjects).toContain(related[999]);
  expect(state.relatedObjectsOmitted).toBeGreaterThan(0);
});
