import { execFileSync } from 'node:child_process';
import { expect, it } from 'vitest';
import { shellWords } from '../../../src/api/shell-words.js';
import { agreeingWith } from '../../../src/dashboard/cell/headline.js';
import { wantedOf } from '../../../src/dashboard/cell/wanted.js';
import type { Period } from '../../../src/dashboard/cell/wire.js';
import { hasGapAfter, withPage } from '../../../src/dashboard/page/cell/periods.js';
import { duration } from '../../../src/dashboard/page/format.js';
import type { CellExplanation } from '../../../src/inspect/explain/explanation.js';

it('quotes words so that a shell gives them back', () => {
  const words = ['plain/a.b', '', "it's", 'a b', '$HOME', '*', '~', '{"a":1}', '=x', 'two\nlines', '#'];
  const printed = execFileSync('sh', ['-c', shellWords(['printf', '%s|', ...words])], { encoding: 'utf8' });
  expect(printed).toBe(`${words.join('|')}|`);
});

it.each([
  [-5000, 'under 1 s'],
  [59_999, '59 s'],
  [3_601_000, '1 h'],
  [90_000_000, '1 d 1 h'],
])('writes %i ms as %s', (ms, text) => expect(duration(ms)).toBe(text));

const entries = [
  ['ConfigMap', 'a', 'one'],
  ['ConfigMap', 'b', 'one'],
  ['NetworkPolicy', 'a', 'one'],
].map(([kind, namespace, name]) => ({ objectDefinition: { kind, metadata: { namespace, name } } }));

it.each([
  ['violation - configmaps [one] not found in namespace b', ['ConfigMap b/one']],
  ['violation - configmaps [one] not found in namespaces: a, b', ['ConfigMap a/one', 'ConfigMap b/one']],
  [
    'notification - configmaps [one] found as specified in namespace a; violation - networkpolicies [one] not found',
    ['NetworkPolicy a/one'],
  ],
  ['[withheld: it may quote a secret]', ['ConfigMap a/one', 'ConfigMap b/one', 'NetworkPolicy a/one']],
])('finds the objects of: %s', (report, objects) => {
  const { wanted } = wantedOf({ spec: { 'object-templates': entries } }, `NonCompliant; ${report}`, []);
  expect(wanted.map(({ object }) => object)).toEqual(objects);
});

it("keeps the cell's outcome, and drops a guess only where a right is missing", () => {
  const explanation: CellExplanation = {
    policy: 'ns/p',
    cluster: 'c',
    outcome: 'not-placed',
    summary: 'The policy is not placed on the cluster.',
    reasons: [{ topic: 'binding', effect: 'withholds', text: 'It lists no binding.' }],
    reads: [],
    templates: [],
    cause: { kind: 'not-selected' },
  };
  expect(agreeingWith('violation', explanation, [])).toMatchObject({
    headline: { outcome: 'violation' },
    explanation,
  });
  const right = { verb: 'list', resource: 'placementbindings.policy.open-cluster-management.io' } as const;
  const guessed = agreeingWith('violation', explanation, [{ verb: 'get', resource: 'namespaces' }, right]);
  expect(guessed.explanation).toMatchObject({
    outcome: 'violation',
    reasons: [],
    cause: { kind: 'hidden', right },
  });
  expect(JSON.stringify(guessed)).not.toContain('not placed');
});

const periods = (...ids: number[]): Period[] =>
  ids.map((id) => ({
    id: String(id),
    previous: id > 1 ? String(id - 1) : undefined,
    startedAt: '',
    end: { time: '', compliance: 'Compliant' },
    message: '',
  }));
const outline = (all: Period[]) =>
  all.map(({ id }, index) => (hasGapAfter(all, index) ? `${id} …` : id)).join(' ');

it.each([
  ['a refresh keeps older pages', periods(4, 3, 2, 1), periods(5, 4), undefined, '5 4 3 2 1'],
  ['many new periods leave a gap', periods(3, 2), periods(9, 8), undefined, '9 8 … 3 2 …'],
  ['a page fills a gap', periods(6, 3, 2), periods(5, 4), '6', '6 5 4 3 2 …'],
  ['what retention has deleted ends the list', periods(6, 5), [], '5', '6 5'],
  [
    'a stale open period is read again',
    [{ ...periods(3)[0]!, end: undefined }, ...periods(2)],
    periods(9),
    undefined,
    '9 … 2 …',
  ],
])('%s', (_, held, page, before, expected) => expect(outline(withPage(held, page, before))).toBe(expected));
