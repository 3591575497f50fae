import { describe, expect, it } from 'vitest';
import { toBytes, toText } from '../../../src/templates/go/values/bytes.js';
import { Dict, type Value } from '../../../src/templates/go/values/value.js';
import { readYaml } from '../../../src/templates/go/yaml/read.js';
import { writeYaml } from '../../../src/templates/go/yaml/write.js';
import { Budget } from '../../../src/templates/limits.js';

const read = (text: string): Value => readYaml(toBytes(text), new Budget());
const write = (value: Value): string => toText(writeYaml(value, new Budget()));

describe('writing YAML', () => {
  it.each([
    ['a{{b}} é', 'a{{b}} é\n'],
    ["{{ it's }}", "'{{ it''s }}'\n"],
    ['a #b', "'a #b'\n"],
    ['a\u2028b', "'a\u2028  b'\n"],
    ['', '""\n'],
    ['on', '"on"\n'],
    ['1:30', '"1:30"\n'],
    ['1:60', '1:60\n'],
    ['2024-3-9', '"2024-3-9"\n'],
    ['a\tb', '"a\\tb"\n'],
    ['a \nb', '"a \\nb"\n'],
    ['😀\x7f\r', '"\\U0001F600\\x7F\\r"\n'],
    ['\ufeffa', '"\\uFEFF\\x61"\n'],
    ['a\nb', '|-\n  a\n  b\n'],
    [' a\n\nb\n\n', '|2+\n   a\n\n  b\n\n'],
  ])('writes %j as go-yaml does', (text, expected) => {
    expect(write(toBytes(text))).toBe(expected);
  });

  it.each([
    ['\nx\n', '|2\n\n  x\n'],
    ['\n', '|2+\n\n'],
    ['\tx\ny', '|2-\n  \tx\n  y\n'],
    ['a\u0085b', '"a\\Nb"\n'],
  ])('keeps %j, which go-yaml damages', (text, expected) => {
    expect(write(toBytes(text))).toBe(expected);
    expect(read(expected)).toBe(toBytes(text));
  });

  it.each([
    'a:\n  - - 1\n    - b: {}\n      c: []\n  - null\n  - 1.2e+06\n  - -.inf\n',
    `? |-\n  a\n  b\n: - 1\n  - 2\n? ${'k'.repeat(129)}\n: a: 1\n  b: 2\n`,
    'true: b\n1: a\n1.5: c\nnull: d\nx: e\n2024-01-01T00:00:00Z: 3\n',
    'a: !!binary /w==\n',
    `a: !!binary |\n  ${'/'.repeat(70)}\n  ${'/'.repeat(50)}\n`,
  ])('reproduces document %#', (text) => {
    expect(write(read(text))).toBe(text);
  });

  it('puts keys in natural order', () => {
    const keys = ['k', 'k-', 'k_', 'k1', 'k1a', 'k1-', 'k01', 'k2', 'k10', 'kB', 'ka'];
    expect(write(Dict.of(keys.map((key) => [key, 1n])))).toBe(keys.map((key) => `${key}: 1\n`).join(''));
  });

  it('tells where each string is', () => {
    const spans: [number, number, string][] = [];
    const text = writeYaml(read('{é: ["[", "1", 1], b: "x\\ny"}'), new Budget(), (...span) =>
      spans.push(span),
    );
    expect(spans.map(([start, end, style]) => `${style} ${toText(text.slice(start, end))}`)).toEqual([
      'plain b',
      'literal |-\n  x\n  y\n',
      'plain é',
      "single '['",
      'double "1"',
    ]);
  });
});
