import { expect, test } from 'vitest';
import { errorOf, hub, valueOf } from './harness.js';

const forever = (body: string): string => `«#each (until 9000)»«#each (until 9000)»${body}«/each»«/each»`;
const cycle = (use: string): string => `«#with (dict "a" 1) as |d|»«set d "d" d | ${use}»«/with»`;
const aliases = Array.from({ length: 40 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join('\n');

test.each([
  ['nested loops', forever(''), 'steps'],
  ['swallowed errors', forever('«#if (fromJson "{")»«/if»'), 'steps'],
  ['YAML in a loop', forever('«#if (fromYaml "a: [1, 2]" | toYaml)»«/if»'), 'steps'],
  ['encryption in a loop', forever('«#if (protect "x")»«/if»'), 'steps'],
  ['a quadratic function', '«uniq (until 50000)»', 'steps'],
  [
    'a slow search',
    '«contains (print (repeat 500000 "a") "b" (repeat 500000 "a")) (repeat 3000000 "a")»',
    'steps',
  ],
  ['YAML aliases', `«fromYaml "a0: &a0 x\n${aliases}"»`, 'steps'],
  ['a huge list', '«until 9999999999»', 'items'],
  ['a huge sequence', '«seq 9999999999»', 'items'],
  ['a huge string', '«repeat 9999999999 "x"»', 'a string of'],
  ['a huge indent', '«nindent 99999 (repeat 9999 "\n")»', 'a string of'],
  ['many large strings', forever('«#if (repeat 1000000 "x")»«/if»'), 'in all'],
  ['a huge result', '«repeat 4000000 "x"»', 'output'],
  ['many lookups', '«#each (until 501)»«lookup "v1" "ConfigMap" "" this»«/each»', 'lookups'],
  ['deep blocks', '«#if 1»'.repeat(200) + '«/if»'.repeat(200), 'nesting'],
  ['a long else chain', `«#if 0»${'«else if 0»'.repeat(200)}«/if»`, 'nesting'],
  ['deep parentheses', `«${'('.repeat(9000)}1${')'.repeat(9000)}»`, 'nesting'],
  ['a long pipeline', `«1${' | print'.repeat(9000)}»`, 'nesting'],
  ['deep JSON', '«fromJson (print (repeat 9000 "[") (repeat 9000 "]"))»', 'nesting'],
  ['deep YAML', '«fromYaml (print (repeat 200 "[") (repeat 200 "]"))»', 'nesting'],
  ...['default 1', 'toJson', 'toYaml', 'print', 'deepCopy', 'merge d'].map((use) => [
    `a cycle in ${use}`,
    cycle(use),
    'contains itself',
  ]),
])('%s is an ordinary error', async (_name, template, limit) => {
  expect(await errorOf(hub(template))).toMatch(new RegExp(`template limit exceeded: .*${limit}`));
});

test('a large but honest template is well within the limits', async () => {
  const template = '«#each (until 5000)»«printf "%s-%04d" @root.ManagedClusterName this | upper»,«/each»';
  expect(await valueOf(hub(template))).toHaveLength(50_000);
});
