import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeObject, encodeIndentedJson, encodeJson } from '../../../src/api/json-codec.js';
import { canonicalJson, jsonEqual, valueAt, type Json } from '../../../src/api/json.js';

const LONG = '9007199254740993';
const json = fc.jsonValue().map((value): Json => JSON.parse(JSON.stringify(value)));

test('every 64-bit integer survives a round trip', () => {
  fc.assert(
    fc.property(fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }), (integer) => {
      const text = `{"a":${integer},"b":[${integer},${integer}]}`;
      expect(decodeObject(text).a).toBe(Number.isSafeInteger(Number(integer)) ? Number(integer) : integer);
      expect(encodeJson(decodeObject(text))).toBe(text);
    }),
    { seed: 1 },
  );
});

test.each([
  ['{"a":1,"a":2}'],
  ['{"__proto__":{"admin":true}}'],
  ['{"\\u005f_proto__":"text"}'],
  ['{"isLosslessNumber":true,"value":"1"}'],
  [`"[${LONG},\\"${LONG}"`],
  ['[9223372036854775808,0.12345678901234567,1e400,-0]'],
])('a long integer elsewhere does not change how %s is read', (text) => {
  const { value, long } = decodeObject(`{"value":${text},"long":${LONG}}`);
  expect(JSON.stringify(value)).toBe(JSON.stringify(JSON.parse(text)));
  expect(Object.getPrototypeOf(value)).toBe(Object.getPrototypeOf(JSON.parse(text)));
  expect(long).toBe(BigInt(LONG));
});

test.each([
  '{"token":hunter2}',
  `{"a":${LONG},hunter2`,
  '["hunter2"]',
  `{"a":${LONG},${LONG}:1}`,
  `{"a":0${LONG}}`,
  '',
])('refuses %j without quoting it', (text) =>
  expect(() => decodeObject(text)).toThrow(/^the text is not (valid JSON|a JSON object)$/),
);

test('equality agrees with the canonical text', () => {
  fc.assert(
    fc.property(json, json, (left, right) => {
      expect(jsonEqual(left, right)).toBe(canonicalJson(left) === canonicalJson(right));
      expect(jsonEqual(left, JSON.parse(canonicalJson(left)))).toBe(true);
    }),
    { seed: 2 },
  );
});

test('undefined and inherited members are absent', () => {
  expect(jsonEqual({ a: undefined }, { b: undefined })).toBe(true);
  expect(jsonEqual({ a: null }, {})).toBe(false);
  expect(encodeJson({ b: 1n, a: undefined })).toBe('{"b":1}');
  expect(valueAt({}, 'constructor')).toBeUndefined();
});

test('an integer is exact at any depth, and deep values compare', () => {
  const text = `{"d":${'['.repeat(9000)}${LONG}${']'.repeat(9000)}}`;
  let value = decodeObject(text).d;
  while (Array.isArray(value)) [value] = value;
  expect(value).toBe(BigInt(LONG));
  expect(jsonEqual(decodeObject(text), decodeObject(text))).toBe(true);
  expect(jsonEqual(decodeObject(text), decodeObject(text.replace(LONG, '1')))).toBe(false);
  expect(() => encodeJson(decodeObject(text))).toThrow('nested more than 500 levels deep');
});

test('indented JSON keeps the order of keys and every bit of an integer', () => {
  expect(encodeIndentedJson({ b: -9007199254740993n, a: ['1'] })).toBe(
    '{\n  "b": -9007199254740993,\n  "a": [\n    "1"\n  ]\n}',
  );
});
