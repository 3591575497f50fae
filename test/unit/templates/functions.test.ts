import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { FUNCTIONS } from '../../../src/templates/functions/library.js';
import {
  decodeBase32,
  decodeBase64,
  encodeBase32,
  encodeBase64,
} from '../../../src/templates/go/format/base-encoding.js';
import { Dict, int64, List, type Value } from '../../../src/templates/go/values/value.js';
import { Budget } from '../../../src/templates/limits.js';
import { Secrets } from '../../../src/templates/secrets.js';
import { environment, errorOf, hub, valueOf } from './harness.js';

test.each<[string, unknown]>([
  [
    'list (toInt "010") (toInt "0x1f") (toInt "1_000") (toInt "3.9") (toInt "08") (toInt " 5") (toInt true)',
    [8, 31, 1000, 3, 0, 0, 1],
  ],
  ['list (atoi "007") (atoi "x") (atoi "99999999999999999999999")', [7, 0, 2n ** 63n - 1n]],
  ['list (toBool "T") (toBool "yes")', [true, false]],
  [
    'list (add 9223372036854775807 1) (div -7 2) (mod -7 2) (mul 2 "3") (max 1 5) (min 1 5)',
    [-(2n ** 63n), -3, -1, 6, 5, 1],
  ],
  ['list (round -2.4 0) (round 3.14159 2) (floor 1.5) (ceil "1.5")', [-3, 3.14, 1, 2]],
  [
    'list (seq 3) (seq 5 2) (seq 0 2 7) (seq 0) (until -2) (untilStep 0 5 2)',
    ['1 2 3', '5 4 3 2', '0 2 4 6', '1 0', [0, -1], [0, 2, 4]],
  ],
  [
    'list (len "é") (upper "straße é") (lower "ΟΣ") (title "a-b é_c") (trim "\u0085 à\u3000")',
    [2, 'STRAßE É', 'οσ', 'A-B É_c', 'à'],
  ],
  [
    'list (trunc -2 "abc") (substr 1 -1 "abc") (abbrev 5 "abcdefg") (trimAll "-é" "é-a-") (trimAll "a" "aa")',
    ['bc', 'bc', 'ab...', 'a', ''],
  ],
  [
    'list (replace "." "$&" "a.b") (replace "" "-" "aé") (trimSuffix "" "a") (nospace " a b")',
    ['a$&b', '-a-é-', 'a', 'ab'],
  ],
  [
    'list (quote "a\n" nope 1) (squote "a") (cat "a" nope 2) (quote (trunc 2 "日"))',
    ['"a\\n" "1"', "'a'", 'a 2', '"\\xe6\\x97"'],
  ],
  [
    'list (splitn "," 2 "a,b,c") (splitList "" "aé") (join "+" (sortAlpha (list "b" 1)))',
    [{ _0: 'a', _1: 'b,c' }, ['a', 'é'], '1+b'],
  ],
  [
    'list (uniq (list 1 "a" 1 "a")) (without (list 1 2) 1) (compact (list 0 1)) (chunk 2 (until 3))',
    [[1, 'a'], [2], [1], [[0, 1], [2]]],
  ],
  [
    'list (slice (until 4) 1 3) (concat (list 1) (list (list 2))) (rest (until 2)) (prepend (list 1) 0)',
    [[1, 2], [1, [2]], [1], [0, 1]],
  ],
  [
    'merge (dict "a" 0 "b" 1 "n" (dict "x" 1)) (dict "a" 2 "b" 2 "n" (dict "y" 2))',
    { a: 2, b: 1, n: { x: 1, y: 2 } },
  ],
  ['mergeOverwrite (dict "a" 1) (dict "a" "")', { a: '' }],
  [
    'list (dig "a" "b" "-" (dict "a" (dict))) (dig "env" "-" ManagedClusterLabels) (get (dict) "a") (keys (dict "b" 1 "a"))',
    ['-', 'prod', '', ['a', 'b']],
  ],
  [
    'list (pick (dict "a" 1 "b" 2) "a" "c") (omit (dict "a" 1 "b" 2) "a") (pluck "a" (dict "a" 1) (dict))',
    [{ a: 1 }, { b: 2 }, [1]],
  ],
  [
    'list (coalesce 0 "" 2) (ternary 1 2 nope) (empty (list)) (kindOf (dict)) (typeOf (until 1))',
    [2, 2, true, 'map', '[]int'],
  ],
  [
    'list (toJson (dict "b" "<" "a" (trunc 1 "é"))) (toRawJson "<") (toPrettyJson (list 1 (dict)))',
    ['{"a":"\\ufffd","b":"\\u003c"}', '"<"', '[\n  1,\n  {}\n]'],
  ],
  ['list (fromJson "{") (toJson (float64 "nan"))', [null, '']],
  ['toYaml (dict "b" (list "yes" "1" 2) "a" "x\ny")', 'a: |-\n  x\n  y\nb:\n  - "yes"\n  - "1"\n  - 2'],
  ['fromYaml "a: &x {k: 089}\nb: {<<: *x, j: ~}\n---\nc: 1"', { a: { k: 89 }, b: { j: null, k: 89 } }],
  [
    'list (b64dec "a") (b64dec "YQ=") (b32enc "hello!") (b32dec "nope")',
    [
      'illegal base64 data at input byte 0',
      'illegal base64 data at input byte 3',
      'NBSWY3DPEE======',
      'illegal base32 data at input byte 0',
    ],
  ],
  ['list (sha256sum "east" | trunc 8) (mod (adler32sum "east" | atoi) 60)', ['6bdb262b', 50]],
])('%j', async (expression, expected) => expect(await valueOf(hub(`«${expression}»`))).toEqual(expected));

test.each([
  ['div 1 0', 'error calling div: runtime error: integer divide by zero'],
  ['eq 1 "1"', 'incompatible types for comparison: int and string'],
  ['lt nope 1', 'invalid type for comparison'],
  ['index (list) 0', 'index out of range: 0'],
  ['repeat 1.5 "a"', 'wrong type for value; expected int; got float64'],
  ['fromYaml "a: 1\na: 2"', 'mapping key "a" already defined'],
  ['fromYaml "a: 1\nb: [}"', 'yaml: line 2: '],
  ['env "HOME"', "use of denylisted template function: function 'env' is considered a security risk"],
])('%j fails', async (expression, message) =>
  expect(await errorOf(hub(`«${expression}»`))).toContain(message),
);

test('a denied function fails only when it is called, and its alias still works', async () => {
  const denylist = ['b64enc'];
  expect(await errorOf(hub('«b64enc 1 2»'), { denylist })).toContain("function 'b64enc' is not allowed");
  expect(await valueOf(hub('«#if false»«b64enc "a"»«/if»«base64enc "a"»'), { denylist })).toBe('YQ==');
});

test('base64 and base32 carry any bytes', () => {
  const property = fc.property(fc.uint8Array(), (array) => {
    const bytes = Buffer.from(array).toString('latin1');
    expect([decodeBase64(encodeBase64(bytes)), decodeBase32(encodeBase32(bytes))]).toEqual([bytes, bytes]);
  });
  fc.assert(property, { seed: 4 });
});

test('the manual lists every function', () => {
  const manual = readFileSync(new URL('../../../docs/templates.md', import.meta.url), 'utf8');
  const names = [...FUNCTIONS.keys()].filter((name) => !/^must|JSON$|YAML$/.test(name));
  expect(names.filter((name) => !new RegExp(`\`${name}[\` ]`).test(manual))).toEqual([]);
});

describe("with Go's typing", () => {
  function call(name: string, ...args: Value[]): Value | undefined {
    const budget = new Budget();
    const context = {
      typing: 'go',
      budget,
      environment: environment(),
      secrets: new Secrets(undefined, budget),
    } as const;
    return FUNCTIONS.get(name)?.call(args, context);
  }

  test.each<[string, Value[], string]>([
    ['%5s|%-4s|%.1s|%q|% x', ['a', 'b', 'cd', 'e"', 'fg'], '    a|b   |c|"e\\""|66 67'],
    ['%05d|%+d|%.3d|%#o|%#x|%c|%U', [-42n, 1n, 7n, 8n, 255n, 65n, 65n], '-0042|+1|007|010|0xff|A|U+0041'],
    [
      '%.0f|%.0f|%.2f|%08.2f|%.2E|%.3g',
      [2.5, 1.5, 1.005, -1.5, 0.00012, 1234.5],
      '2|2|1.00|-0001.50|1.20E-04|1.23e+03',
    ],
    ['%v %v %v %v', [999999, 1200000, 0.00001, -0], '999999 1.2e+06 1e-05 -0'],
    [
      '%v %#v %T',
      [Dict.of([['a', new List([null])]]), new List([1n, 'a']), int64(1n)],
      'map[a:[<nil>]] []interface {}{1, "a"} int64',
    ],
    ['%[2]s %[1]s %[5]s', ['a', 'b'], 'b a %!s(BADINDEX)'],
    ['%*d|%.*f', [-3n, 1n, 1n, 2.55], '1  |2.5'],
    ['%d %d %s %s %', ['7', 3, null], '%!d(string=7) %!d(float64=3) %!s(<nil>) %!s(MISSING) %!(NOVERB)'],
    ['%s', ['a', 'b', 3n], 'a%!(EXTRA string=b, int=3)'],
  ])('printf %j', (format, args, expected) => expect(call('printf', format, ...args)).toBe(expected));

  test('types are told apart', () => {
    expect(call('has', 2n, new List([int64(2n), 2]))).toBe(false);
    expect(call('eq', 2n, int64(2n))).toBe(true);
    const reason = 'wrong type for value; expected int; got int64';
    expect(() => call('until', int64(3n))).toThrow(expect.objectContaining({ reason }));
  });

  test('the functions that differ have their own meaning', () => {
    expect(call('indent', 0n, ' a\nb\n')).toBe('a\n        b');
    expect(call('toLiteral', '[1]')).toBe('[1]');
    expect(call('copyConfigMapData', '', 'team-gamma')).toBe('{"quota":"1"}');
    expect(call('copyConfigMapData', '', 'no-data')).toBe('null');
  });
});
