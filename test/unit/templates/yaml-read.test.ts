import { describe, expect, it } from 'vitest';
import { encodeJson } from '../../../src/templates/go/format/json.js';
import { stringOf } from '../../../src/templates/go/format/print.js';
import { AnyMap } from '../../../src/templates/go/values/any-map.js';
import { toBytes, toText } from '../../../src/templates/go/values/bytes.js';
import { Dict, typeOf, type Value } from '../../../src/templates/go/values/value.js';
import { readYaml } from '../../../src/templates/go/yaml/read.js';
import { Budget } from '../../../src/templates/limits.js';
import { TemplateError } from '../../../src/templates/template-error.js';

const read = (text: string): Value => readYaml(toBytes(text), new Budget());
const print = (value: Value): string => stringOf(value, { budget: new Budget(), typing: 'go' });
const asJson = (text: string): unknown => JSON.parse(toText(encodeJson(read(text), {}, new Budget())));

function reasonOf(action: () => unknown): string | undefined {
  try {
    action();
  } catch (error) {
    if (error instanceof TemplateError) return error.reason;
    throw error;
  }
  return undefined;
}

describe('reading YAML', () => {
  it.each([
    ['~', '<nil> <nil>'],
    ['TRUE', 'bool true'],
    ['yes', 'string yes'],
    ['010', 'int 8'],
    ['1_000', 'int 1000'],
    ['0b-1', 'int -1'],
    ['089', 'float64 89'],
    ['.5_0', 'float64 0.5'],
    ['._5', 'string ._5'],
    ['1e999', 'string 1e999'],
    ['18446744073709551615', 'uint64 18446744073709551615'],
    ['18446744073709551616', 'float64 1.8446744073709552e+19'],
    ['2024-2-30', 'string 2024-2-30'],
    ['2024-3-9T1:2:3', 'string 2024-3-9T1:2:3'],
    ['2024-3-9', 'time.Time 2024-03-09 00:00:00 +0000 UTC'],
    ['!!float 1', 'float64 1'],
    ['!!str 1', 'string 1'],
    ['!other 1', 'string 1'],
    ['! 1', 'int 1'],
    ['!!binary aGk=', 'string hi'],
  ])('types %j', (text, expected) => {
    expect(`${typeOf(read(text))} ${print(read(text))}`).toBe(expected);
  });

  it.each<[string, unknown]>([
    ["a:\n  b: 'x\ny\n\nz'", { a: { b: 'x y\nz' } }],
    ['a:\n  b: [1,\n2]', { a: { b: [1, 2] } }],
    ['"a\\\n  b\\x41\\u00e9\\\'"', "abAé'"],
    ['a: x\r  y\u0085  z\u2028  w\r\nb: 1', { a: 'x y z\u2028w', b: 1 }],
    ['- >\n  a\n  b\n\n   c\n- |+\n  a\n\n- |1-\n  a', ['a b\n\n c\n', 'a\n\n', ' a']],
    ['a:\n- 1\n-\nb:\t2', { a: [1, null], b: 2 }],
    ['{a:1, b: c:d, "x":y, z}', { 'a:1': null, b: 'c:d', x: 'y', z: null }],
    ['[a: b, ? c]', [{ a: 'b' }, { c: null }]],
    ["a: 'x'#c\n# d\n\t# e", { a: 'x' }],
    ['a: &x {k: 1, j: 1}\nb: {j: 2, <<: [*x, {k: 3, 4: 5}]}', { a: { j: 1, k: 1 }, b: { 4: 5, j: 2, k: 1 } }],
    ['"<<": 1', { '<<': 1 }],
    ['2001-2-3t4:5:6.50+05:30', '2001-02-03T04:05:06.5+05:30'],
    ['%TAG !e! tag:yaml.org,2002:\n--- !e!int "1"', 1],
    ['\ufeffa: 1\n---\nb: [', { a: 1 }],
    ['[a] ignored', ['a']],
  ])('reads %j', (text, expected) => {
    expect(asJson(text)).toEqual(expected);
  });

  it.each([
    ['a: 1\nb: c: d', 'line 2: mapping values are not allowed in this context'],
    ['a: 1\nb\nc: 2', "line 2: could not find expected ':'"],
    ['a: 1\n\n[1, 2]\nb: 2', "line 3: could not find expected ':'"],
    ['a: 1\n\n[\n', "line 3: could not find expected ':'"],
    ['a: 1\nb: 2\n"c"\n@', 'line 4: found character that cannot start any token'],
    ['a: 1\n]', 'line 1: did not find expected key'],
    ['a: b\n\t\nc: d', 'line 2: found a tab character that violates indentation'],
    ['a: |\n\tb', 'line 2: found a tab character where an indentation space is expected'],
    ['a: 1\n--- "x', 'line 2: found unexpected end of stream'],
    ['[a?b]', "did not find expected ',' or ']'"],
    ['"\\/"', 'found unknown escape character'],
    ['"\\uD83D"', 'found invalid Unicode character escape code'],
    ['%\n', 'could not find expected directive name'],
    ['a: \x01', 'control characters are not allowed'],
    ['a: 1\n"a": 2', 'unmarshal errors:\n  line 2: mapping key "a" already defined at line 1'],
    ['<<: 1', 'map merge requires map or sequence of maps as the value'],
    [`${'k'.repeat(1025)}: 1`, 'mapping values are not allowed in this context'],
    ['a: &secret [*secret]', 'line 1: anchor value contains itself'],
    ['a: *secret', 'line 1: unknown anchor referenced'],
    ['a: !!int secret', 'cannot decode !!str as a !!int'],
    ['[secret]: 1', 'line 1: invalid map key'],
  ])('refuses text %#', (text, reason) => {
    expect(reasonOf(() => read(text))).toBe(`yaml: ${reason}`);
  });

  it.each(['[', '- ', '? ', '{a: '])('refuses deep nesting with %j', (opening) => {
    expect(reasonOf(() => read(opening.repeat(10_000)))).toContain('levels of nesting');
  });

  it('pays for merges that multiply', () => {
    const levels = Array.from({ length: 40 }, (_, n) => `a${n + 1}: &a${n + 1} {<<: [*a${n}, *a${n}]}`);
    expect(reasonOf(() => read(['a0: &a0 {}', ...levels].join('\n')))).toContain('steps');
  });

  it('tells where the tokens of the first document start', () => {
    const text = 'é: &x [1, "b"]\nc:\n  - !t |\n    d: e\n  - *x\n---\nf: 1';
    const bytes = toBytes(text);
    const offsets: number[] = [];
    readYaml(bytes, new Budget(), (offset) => offsets.push(offset));
    expect(offsets.map((offset) => bytes[offset]).join('')).toBe('\xc3:&[1,"]c:-!|-*-');
  });
});

describe('a map with a key that is not a string', () => {
  it('is looked up by type and value, prints sorted, and has no JSON form', () => {
    const map = read('443: https\n80: [http]');
    if (!(map instanceof AnyMap)) throw new Error(`got a ${typeOf(map)}`);
    expect([map.size, map.get(443n), map.get(443), map.get('443')]).toEqual([
      2,
      'https',
      undefined,
      undefined,
    ]);
    expect(print(map)).toBe('map[80:[http] 443:https]');
    expect(reasonOf(() => map.toData())).toBe('json: unsupported type: map[interface {}]interface {}');
  });

  it('fails to print when it contains itself', () => {
    const dict = Dict.of();
    const map = new AnyMap([[1n, dict]], new Budget());
    dict.set('self', map);
    expect(reasonOf(() => print(map))).toContain('contains itself');
  });
});
