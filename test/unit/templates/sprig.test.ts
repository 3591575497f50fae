import { describe, expect, test } from 'vitest';
import { findFunction, FUNCTIONS } from '../../../src/templates/functions/library.js';
import { toBytes } from '../../../src/templates/go/values/bytes.js';
import { Dict, int64, List, Struct, type Value } from '../../../src/templates/go/values/value.js';
import { Budget } from '../../../src/templates/limits.js';
import { Replay } from '../../../src/templates/replay.js';
import { Secrets } from '../../../src/templates/secrets.js';
import { LimitError } from '../../../src/templates/template-error.js';
import { environment } from './harness.js';

function call(name: string, args: Value[], budget = new Budget()): Value {
  const declaration = FUNCTIONS.get(name);
  if (declaration === undefined) throw new Error(`no function ${name}`);
  const secrets = new Secrets(undefined, budget);
  const world = environment();
  return declaration.call(args, {
    budget,
    typing: 'go',
    environment: world,
    secrets,
    replay: new Replay(world),
  });
}

const strings = (...items: string[]): List => new List(items, 'string');
const dict = (members: Record<string, Value>): Dict => Dict.of(Object.entries(members));

test.each([
  ['HTTPServer', 'Httpserver', 'http_server'],
  ['_complex__case_', '_Complex_Case_', '_complex__case_'],
  ['HTTP20xOK', 'Http20xOK', 'http_20x_ok'],
  ['Bld4Floor3rd', 'Bld4Floor3rd', 'bld4_floor_3rd'],
  ['a.-b', 'A.B', 'a.-b'],
  ['é中Éa', 'É中Éa', 'é_中_éa'],
  ['__', '___', '__'],
])('the words of %j', (text, camel, snake) => {
  expect(call('camelcase', [toBytes(text)])).toBe(toBytes(camel));
  expect(call('snakecase', [toBytes(text)])).toBe(toBytes(snake));
});

test.each<[string, Value[], Value]>([
  ['kebabcase', ['GO PATH'], 'go-path'],
  ['swapcase', ['This Is'], 'tHIS iS'],
  ['untitle', ['GO PATH'], 'gO pATH'],
  ['title', [toBytes('ǆa ა')], toBytes('ǅa ა')],
  ['upper', [toBytes('ᾳ')], toBytes('ᾼ')],
  ['initials', ['no-https x'], 'nx'],
  ['nospace', [toBytes('é')], toBytes('é')],
  ['nospace', [toBytes('a é')], toBytes('aÃ©')],
  ['abbrevboth', [5n, 10n, '1234 5678 9123'], '...5678...'],
  ['wrap', [3n, 'abcde f g h'], 'abcde\nf g\nh'],
  ['wrapWith', [3n, '|', 'abcde f'], 'abc|de|f'],
  ['addf', [0.1, 0.2], 0.3],
  ['divf', [2n, 3n], 0.6666666666666667],
  ['mulf', [-1n, 0n], 0],
  ['maxf', ['inf', 'NaN'], Infinity],
  ['float64', ['1_000'], 1000],
  ['float64', ['0x1.8p1'], 3],
  ['round', [-2n, -5n], -99999.99999999999],
  ['toDecimal', ['0777'], int64(511n)],
  ['toDecimal', ['8'], int64(0n)],
  ['clean', ['/../a//b/../c/'], '/a/c'],
  ['dir', ['a'], '.'],
  ['base', ['//'], '/'],
  ['ext', ['a/.profile'], '.profile'],
  ['regexMatch', ['(?=a)', 'a'], false],
  ['regexFind', ['.', toBytes('éa')], toBytes('é')],
  ['regexFindAll', ['a*', 'baac', -1n], strings('', 'aa', '')],
  ['regexSplit', [' *, *', 'a , b,c', 2n], strings('a', 'b,c')],
  ['regexReplaceAll', ['(?P<n>a)', 'a', '$1x|${1}x|$n|$$|$|$constructor'], '|ax|a|$|$|'],
  ['regexReplaceAllLiteral', ['a', 'a\xff', '$0'], '$0\xff'],
  ['regexQuoteMeta', ['a.b-c'], 'a\\.b-c'],
  [
    'mustToJson',
    [call('merge', [dict({ a: dict({}) }), dict({ a: dict({ b: null }) })])],
    '{"a":{"b":null}}',
  ],
  ['toStrings', [List.nil('string')], List.nil('string')],
  [
    'urlJoin',
    [dict({ scheme: 'https', host: 'h', path: 'a b', userinfo: 'u:p@' })],
    'https://u:p%40@h/a%20b',
  ],
  ['urlJoin', [dict({ path: 'a:b' })], './a:b'],
])('%s, case %#', (name, args, expected) => expect(call(name, args)).toEqual(expected));

test.each<[string, Value[], string]>([
  ['divf', [1n, 0n], 'decimal division by 0'],
  ['addf', ['inf'], 'Cannot create a Decimal from +Inf'],
  ['deepCopy', [null], 'zero Value'],
  ['merge', [dict({ a: Dict.of([], 'string') }), dict({ a: dict({ b: 1n }) })], 'not assignable'],
  ['mustFromJson', ['[1e999]'], 'not valid JSON'],
  ['mustRegexMatch', ['(', ''], 'missing closing )'],
  ['urlParse', [':'], 'missing protocol scheme'],
  ['urlParse', ['http://a:1:2'], 'invalid port ":1:2"'],
  ['urlParse', ['//a[b]'], 'invalid IP-literal'],
  ['semver', ['1.2.3.4'], 'invalid semantic version'],
  ['semver', ['1.2.3-01'], 'version segment starts with 0'],
  ['semverCompare', ['x y', '1'], 'improper constraint: "x y"'],
])('%s fails, case %#', (name, args, reason) => {
  expect(() => call(name, args)).toThrow(
    expect.objectContaining({ reason: expect.stringContaining(reason) }),
  );
});

test('urlParse decodes the path and leaves the query', () => {
  expect(call('toRawJson', [call('urlParse', ['HTTP://u:p@[::1]:80/a%20b?x=%20#f'])])).toBe(
    '{"fragment":"f","host":"[::1]:80","hostname":"::1","opaque":"","path":"/a b",' +
      '"query":"x=%20","scheme":"http","userinfo":"u:p"}',
  );
});

test('getHostByName is handed out only where the operator allows it', () => {
  const real = FUNCTIONS.get('getHostByName');
  expect(real).toBeDefined();
  expect(findFunction('getHostByName', { denylist: [] })).not.toBe(real);
  expect(findFunction('getHostByName', { denylist: [], allowDnsLookups: true })).toBe(real);
});

describe('versions', () => {
  test.each([
    ['>= 4.10, < 4.12', '4.11.9', '4.12.0'],
    ['<4 || >4.17', 'v4.18', '4.17.5'],
    ['~4.18.1', '4.18.9', '4.19.0'],
    ['^0.2.3', '0.2.9', '0.3.0'],
    ['1.2 - 1.4', '1.4.7', '1.5.0'],
    ['!=4.x', '5.0.0', '4.9.0'],
    ['>=4.16.0', '4.18.0', '4.18.0-rc.1'],
    ['>1.0.0-rc.2 <2', '1.0.0-rc.10', '1.0.0-rc.1'],
  ])('%s admits %s and not %s', (constraint, inside, outside) => {
    expect(call('semverCompare', [constraint, inside])).toBe(true);
    expect(call('semverCompare', [constraint, outside])).toBe(false);
  });

  test('a version has methods', () => {
    const version = call('semver', ['v1.2-rc.1+b']);
    if (!(version instanceof Struct)) throw new Error('not a version');
    const texts = ['Original', 'IncPatch', 'IncMinor', 'IncMajor', 'Minor'].map((name) =>
      call('toString', [version.member(name, []) ?? null]),
    );
    expect(texts).toEqual(['v1.2-rc.1+b', '1.2.0', '1.3.0', '2.0.0', '2']);
    expect(version.member('Compare', [call('semver', ['1.2'])])).toBe(-1n);
    expect(version.member('constructor', [])).toBeUndefined();
  });
});

describe('the budget', () => {
  test.each<[string, Value[]]>([
    ['regexMatch', ['a{1000}'.repeat(100), 'a']],
    ['regexFindAll', ['a*b|a', 'a'.repeat(20_000), -1n]],
    ['regexReplaceAll', ['', 'a'.repeat(1000), 'b'.repeat(10_000)]],
    ['wrapWith', [1n, 'b'.repeat(10_000), 'a'.repeat(1000)]],
    ['mulf', Array.from({ length: 1000 }, () => 1.1e300)],
    ['semverCompare', ['1'.repeat(100_000), '1']],
    ['toDecimal', ['0'.repeat(2_000_000)]],
  ])('stops %s, case %#', (name, args) => expect(() => call(name, args)).toThrow(LimitError));

  test('lets a pattern that would backtrack for ever finish', () => {
    expect(call('regexMatch', ['^(a+)+$', `${'a'.repeat(5000)}b`])).toBe(false);
  });

  test('allows a thousand matches in ordinary text', () => {
    const text = 'some-name , '.repeat(1000);
    expect(call('regexReplaceAll', ['\\s*,\\s*', text, ';'])).toBe('some-name;'.repeat(1000));
  });

  test('charges the same whether or not a pattern is cached', () => {
    const [cold, warm] = [new Budget(), new Budget()];
    for (const budget of [cold, warm]) call('regexFindAll', ['[a-c]{2,7}|fresh', 'abc fresh', -1n], budget);
    expect(warm.steps).toBe(cold.steps);
  });
});
