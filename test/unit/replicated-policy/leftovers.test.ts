import { describe, expect, it } from 'vitest';
import { encodeJson } from '../../../src/api/json-codec.js';
import type { JsonObject } from '../../../src/api/json.js';
import { countOfLeftovers, leftoverPhrases, mergeLeftovers } from '../../../src/api/leftovers.js';
import { parsePolicySpec, type PolicySpec } from '../../../src/api/policy.js';
import { rolloutStatusSchema } from '../../../src/api/rollout-status.js';
import { leftoversText } from '../../../src/cli/rollout/leftovers.js';
import { compareForLeftovers } from '../../../src/replicated-policy/leftovers/compare.js';
import { withoutRestored } from '../../../src/replicated-policy/leftovers/settle.js';
import { definition, templates } from '../../support/objects.js';

const specOf = (spec: JsonObject, remediationAction = 'enforce', name = 't'): PolicySpec =>
  parsePolicySpec({ spec: { disabled: false, remediationAction, ...templates(definition(spec, name)) } });
const entry = (body: JsonObject, complianceType = 'musthave', more: JsonObject = {}): JsonObject => ({
  complianceType,
  objectDefinition: { apiVersion: 'v1', kind: 'K', metadata: { namespace: 'n', name: 'o' }, ...body },
  ...more,
});
const listing = (...entries: JsonObject[]): JsonObject => ({ 'object-templates': entries });
const having = (...args: Parameters<typeof entry>): PolicySpec => specOf(listing(entry(...args)));
const raw = (text: string): PolicySpec => specOf({ 'object-templates-raw': text });
const labelled = (labels: JsonObject): JsonObject => ({ metadata: { namespace: 'n', name: 'o', labels } });
const pod = (...containers: JsonObject[]): PolicySpec => having({ spec: { containers } });
const [A, AB] = [{ data: { a: '1' } }, { data: { a: '2', b: '3' } }];
const PRUNING = { pruneObjectBehavior: 'DeleteAll' };
const [B, WHOLE] = ['data.b of K n/o', 'the whole of K n/o'];
const UNKNOWN = 'perhaps something from ConfigurationPolicy t (it could not be compared)';
const selecting = (include: string): PolicySpec =>
  specOf({ namespaceSelector: { include: [include] }, ...listing(entry({ metadata: { name: 'o' } })) });

const CASES: readonly [string, PolicySpec | undefined, PolicySpec, string[]][] = [
  ['an added field, and no changed one', having(A), having(AB), [B]],
  ['no dropped field', having(AB), having(A), []],
  ['nothing that is only informed about', having(A), specOf(listing(entry(AB)), 'inform'), []],
  ['nothing that the earlier mustonlyhave removes', having(A, 'mustonlyhave'), having(AB), []],
  ['what a new mustonlyhave adds', having(A), having({ data: { b: '3' } }, 'mustonlyhave'), [B]],
  ['nothing for an added mustnothave', having(A), having(AB, 'mustnothave'), []],
  ['nothing that the earlier mustnothave deletes', having({}, 'mustnothave'), having(AB), []],
  ['a label', having({}), having(labelled({ 'a.io/b': 'c' })), ['metadata.labels["a.io/b"] of K n/o']],
  [
    'no label that goes by itself',
    having(labelled({}), 'musthave', { metadataComplianceType: 'mustonlyhave' }),
    having(labelled({ a: 'b' })),
    [],
  ],
  ['no status', having(A), having({ ...A, status: { up: true } }), []],
  [
    'a named item, and none of its fields',
    pod({ name: 'a' }),
    pod({ name: 'a' }, { name: 'b', image: 'i' }),
    ['spec.containers[b] of K n/o'],
  ],
  [
    'an item without its value',
    pod({ name: 'a', args: ['x'] }),
    pod({ name: 'a', args: ['y'] }),
    ['an item in spec.containers[a].args of K n/o'],
  ],
  [
    'no item that is changed in place',
    having({ limits: [{ type: 'Pod', max: 1 }] }),
    having({ limits: [{ type: 'Pod', max: 2 }] }),
    [],
  ],
  ['an object of a first delivery', undefined, having(A), [WHOLE]],
  ['no object that its own template prunes', undefined, specOf({ ...PRUNING, ...listing(entry(A)) }), []],
  ['no object that the earlier template prunes', specOf({ ...PRUNING, ...listing() }), having(A), []],
  [
    'an object that only the new template would prune',
    specOf(listing()),
    specOf({ ...PRUNING, ...listing(entry(A)) }),
    [WHOLE],
  ],
  ['only the fields of an object that moves', specOf(listing(entry(A)), 'enforce', 'old'), having(AB), [B]],
  ['nothing for a search', undefined, having({ metadata: {} }), []],
  [
    'the fields of selected objects',
    undefined,
    having({ ...A, metadata: {} }, 'musthave', { objectSelector: {} }),
    ['data.a of K [selected]'],
  ],
  [
    'a change of namespaces',
    selecting('a'),
    selecting('*'),
    ['perhaps something from K o (it could not be compared)'],
  ],
  [
    'that nothing is put back',
    specOf(listing(entry(A)), 'inform'),
    having(A),
    ['every change to K n/o (the earlier content only informs, so nothing is put back)'],
  ],
  ['a field in raw text', having(A), raw(encodeJson([entry(AB, 'MustHave')])), [B]],
  ['raw text with a template', having(A), raw('{{ range $x }}{{ end }}'), [UNKNOWN]],
  ['earlier raw text with a template', raw('{{ range $x }}{{ end }}'), having(A), [UNKNOWN]],
  ['raw text that is no YAML', having(A), raw('- ['), [UNKNOWN]],
  ['no unchanged raw text', raw('{{ $x }}'), raw('{{ $x }}'), []],
  [
    'a map that the cluster fills',
    having(A),
    having({ data: '{{ copyConfigMapData "n" "c" }}' }),
    ['perhaps something from data of K n/o (it could not be compared)'],
  ],
  [
    'no key that moves to stringData',
    having({ kind: 'Secret', data: { a: 'MQ==' } }),
    having({ kind: 'Secret', stringData: { a: '2' } }),
    [],
  ],
];

it.each(CASES)('names %s', (_, before, after, phrases) => {
  expect(leftoverPhrases(compareForLeftovers(before, after, []))).toEqual(phrases);
});

it('hides names that may come from a secret', () => {
  const data = { 'x-hunter22': '', '$ocm_encrypted:AAAA': '', '{{ "pass" }}': '', 'typed-password': '' };
  const typed = entry({ kind: 'Secret', stringData: { key: 'typed-password' } });
  const found = compareForLeftovers(
    specOf(listing(entry(A), typed)),
    specOf(listing(entry({ data }), typed)),
    ['hunter22'],
  );
  expect(found.items.map(({ path }) => path).sort()).toEqual([
    'data.[computed]',
    ...Array(3).fill('data.[redacted]'),
  ]);
});

it('drops what the restored content has or removes', () => {
  const found = compareForLeftovers(having(A), having(AB), []);
  for (const restored of [having(A), raw('{{ $x }}')])
    expect(withoutRestored(found, restored)).toEqual(found);
  for (const restored of [having(AB), having(A, 'mustonlyhave'), specOf(listing())])
    expect(withoutRestored(found, restored).items).toEqual([]);
});

it('escapes names for the terminal', () => {
  const leftovers = { items: [{ type: 'Object', object: 'K \u001b[2Jo' }] };
  expect(leftoversText(rolloutStatusSchema.parse({ phase: 'Halted', leftovers }))).not.toContain('\u001b');
});

describe('bounds', () => {
  const withKeys = (length: number): PolicySpec =>
    having({ data: Object.fromEntries(Array.from({ length }, (_, index) => [`key${index}`, ''])) });

  it('counts what does not fit, and counts it once', () => {
    const found = compareForLeftovers(having(A), withKeys(500), []);
    const capped = mergeLeftovers([found], 1000);
    expect(encodeJson(capped.items).length).toBeLessThanOrEqual(1001);
    expect(countOfLeftovers(capped)).toBe(500);
    expect(mergeLeftovers([capped, found], 1000)).toEqual(capped);
  });

  it('says so when a template is too large to compare', () => {
    expect(leftoverPhrases(compareForLeftovers(having(A), withKeys(50_000), []))).toEqual([UNKNOWN]);
  });
});
