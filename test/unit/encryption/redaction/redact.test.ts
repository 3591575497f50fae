import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  redactJson,
  redactName,
  redactText,
  typedSecretsOf,
} from '../../../../src/encryption/redaction/redact.js';
import { redactReport, WITHHELD, withholdReport } from '../../../../src/encryption/redaction/reports.js';
import { base64, expectNoSecret, refusalQuoting, TYPED_CASES } from '../../../support/secret-cases.js';

const secretWith = (stringData: Record<string, string | number | boolean>) => ({
  kind: 'Secret',
  stringData,
});
const redactRaw = (text: string) => redactJson({ text }).text;

describe.each(TYPED_CASES)('a Secret typed as $name', (one) => {
  test('is hidden in its document, once and for all', () => {
    expect(() => expectNoSecret(one.spec)).toThrow();
    const redacted = redactJson(one.spec);
    expectNoSecret(redacted);
    expect(JSON.stringify(redacted)).toContain(one.name);
    expect(redactJson(redacted)).toEqual(redacted);
    expect(typedSecretsOf(redacted)).toEqual([]);
  });

  test('is hidden in a refusal', () => {
    expect(redactText(refusalQuoting(one), typedSecretsOf(one.spec))).toMatch(
      /^the webhook denied the request: \[redacted\] or \[redacted\] or "\[redacted\]" or \[redacted\]\.\.\. is not allowed$/,
    );
  });
});

describe('a message', () => {
  const long = Array.from({ length: 40 }, (_, index) => (index * 7919).toString(36)).join('');

  test.each([
    ['decoded', base64('hunter-two'), 'is hunter-two!', 'is [redacted]!'],
    ['in base64 without padding', 'hunter-two', 'is aHVudGVyLXR3bw!', 'is [redacted]!'],
    ['as Go quotes it', 'a\x01b\u00a0cdef', 'is "a\\x01b\\u00a0cdef"', 'is "[redacted]"'],
    ['as Go writes JSON', 'a<b>&cdef', 'is "a\\u003cb\\u003e\\u0026cdef"', 'is "[redacted]"'],
    ['quoted twice', 'ab"cdef', 'is ab\\\\\\"cdef!', 'is [redacted]!'],
    ['by one line', 'first line\n  second line\n}', 'at second line }', 'at [redacted] }'],
    ['cut by the end', 'hunter-two-three', 'is hunter-tw', 'is [redacted]'],
    ['cut by a mark', 'hunter-two-three', 'is hunt[truncated]', 'is [redacted][truncated]'],
    ['by a long part', long, `|${long.slice(10, 90)}|`, '|[redacted]|'],
    ['as a short word', '4821', 'pin 4821 of 148210', 'pin [redacted] of 148210'],
    [
      'as a quoted commonplace',
      'true',
      'it is true that "true" is bad',
      'it is true that "[redacted]" is bad',
    ],
    ['as a closing commonplace', '1', '1 of 10 in v1 is bad: 1', '1 of 10 in v1 is bad: [redacted]'],
    ['inside a placeholder', 'redacted', 'is [redacted]', 'is [redacted]'],
  ])('that has a secret %s', (_, secret, message, expected) => {
    expect(redactText(message, [secret])).toBe(expected);
  });

  test('never keeps a secret, whatever overlaps it', () => {
    const text = (minLength: number) =>
      fc.string({ unit: fc.constantFrom(...'XY"\\'), minLength, maxLength: 90 });
    fc.assert(
      fc.property(fc.array(text(6), { minLength: 1 }), text(0), (secrets, glue) => {
        const redacted = redactText(secrets.join(glue), secrets);
        expect(secrets.filter((secret) => redacted.includes(secret))).toEqual([]);
      }),
    );
  });

  test('hides a whole name that is made of a secret', () => {
    expect(['db-hunter22', 'db-1'].map((name) => redactName(name, ['hunter22', '1']))).toEqual([
      '[redacted]',
      'db-1',
    ]);
  });
});

describe('a document', () => {
  test('loses short values only where they are the data of a Secret', () => {
    const settings = { enabled: 'true', replicas: '1', apiVersion: 'v1', on: true, namespace: 'default' };
    const secret = secretWith({ a: 'true', b: '1', c: 1, d: true, e: 'default', f: '' });
    const hidden = '[redacted]';
    expect(redactJson({ settings, secret })).toEqual({
      settings,
      secret: secretWith({ a: hidden, b: hidden, c: hidden, d: hidden, e: hidden, f: '' }),
    });
  });

  test("keeps an object's name that a Secret also has as a value", () => {
    const secret = { ...secretWith({ user: 'storefront' }), metadata: { name: 'storefront' } };
    expect(typedSecretsOf(secret)).toEqual([]);
    expect(redactJson(secret)).toEqual({ ...secret, stringData: { user: '[redacted]' } });
  });

  test.each([
    ['{{ fromSecret "a" "db" "k" | base64dec }}', '{{ fromSecret "a" "db" "k" | base64dec }}'],
    ['{{ (lookup "v1" "Secret" "a" "db").data.k }}', '{{ (lookup "v1" "Secret" "a" "db").data.k }}'],
    ['{{ fromSecret "a" "db" "k" | default "abc" }}', '[redacted]'],
    ['user:abc@{{ .ObjectName }}', '[redacted]{{ .ObjectName }}'],
    ['ab{{cd}}ef', '[redacted]'],
    ['ab{{#cd}}ef', '[redacted]'],
  ])('keeps of the value %s only what refers to something', (value, expected) => {
    expect(redactJson(secretWith({ k: value }))).toEqual(secretWith({ k: expected }));
  });

  test.each([
    [
      'a block',
      'kind: Secret\ndata:\n  a: «1»\n  b: "«x y»"\ntype: Opaque\n---\nkind: ConfigMap\ndata:\n  a: 1',
    ],
    ['a flow mapping', "- {data: {a: «1», b: '«x»'}, kind: Secret}\n- {kind: ConfigMap, data: {a: 1}}"],
    [
      'a value on later lines',
      'kind: "Secret"\nstringData:\n  a:\n    «one\n    two»\n  b: >\n    «three»\nx: y',
    ],
    ['an alias', 'a: &p «abc»\nb: {kind: Secret, data: {k: *p}}'],
    [
      'unquoted marks',
      'kind: Secret\ndata:\n  a: «*b»\n  c: «!d»\n  e: «&f»\n  g: «#h»\n  i: ""\n  j:\nk: l',
    ],
    ['a variable', '«{{ $a := "abc" }}»\nkind: Secret\ndata:\n  {{ $k }}: {{ printf "%s/%s" $a $b }}'],
    ['a computed kind', 'kind: {{ $kind }}\nstringData:\n  a: «abc»'],
    ['branches', 'kind: Secret\ndata:\n{{ if eq .X "y" }}\n  a: «b»\n{{ else }}\n  a: «c»\n{{ end }}'],
    ['an inline branch', 'kind: Secret\ndata:\n  {{ if .X }}a: «b»{{ end }}\n  c: «d»'],
    ['a last line that is an action', 'kind: Secret\ndata:\n  a: |\n    «{{ "abc" | b64enc }}»\n'],
    ['a block in a block', 'raw: |\n  - kind: Secret\n    data:\n      a: «abc»\n  - b: c\n'],
    ['wrong indentation', '- kind: Secret\n  data:\n    a: «abc»\n   b: «def»\n c: «ghi»\n- kind: Other'],
    ['an unclosed action', 'kind: Secret\ndata:\n  a: «{{abc»\n  b: «d»'],
    ['a script', 'cat <<EOF | kubectl apply -f -\nkind: Secret\nstringData:\n  a: «abc»\ntype: Opaque\nEOF'],
    ['no Secret', 'kind: ConfigMap\ndata:\n  a: {{ (lookup "v1" "Secret" "a" "b").type }}\n  Secret: b'],
  ])('hides just the values in raw text with %s', (_, marked) => {
    const expected = marked.replace(/«[^]*?»/g, '[redacted]');
    expect(redactRaw(marked.replace(/[«»]/g, ''))).toBe(expected);
    expect(redactRaw(expected)).toBe(expected);
  });
});

describe('a report that may quote an unknown value', () => {
  const found = 'Compliant; notification - secrets [a, b] found as specified in namespaces: c, d';
  const refused =
    'NonCompliant; violation - secrets [a] in namespace c is missing, and cannot be created, reason: ';

  test.each([
    [found, found],
    ['Compliant; all is well', 'Compliant; all is well'],
    ['Compliant; it has "abc"', `Compliant; ${WITHHELD}`],
    [`${refused}\`abc\``, refused + WITHHELD],
    ['NonCompliant; template-error; abc', `NonCompliant; template-error; ${WITHHELD}`],
    [
      'violation - pods [a, abc] not found in namespace c',
      'violation - pods [a, [redacted]] not found in namespace c',
    ],
    ['abc', WITHHELD],
  ])('%s', (message, expected) => {
    const context = { publicText: 'a b c d' };
    expect(redactReport(message, { values: [], complete: false }, context)).toBe(expected);
    expect(withholdReport(expected, context)).toBe(expected);
  });
});

test('a report loses ciphertext and a Secret that it quotes whole', () => {
  const message = 'denied $ocm_encrypted:QUJD: {"kind":"Secret","data":{"k":"abc"}}';
  expect(redactReport(message, { values: [], complete: true })).not.toMatch(/QUJD|abc/);
});

// At a cost that grows with the square of the size, it would pass the time limit.
describe('a quarter of a megabyte', () => {
  const SIZE = 250_000;
  const fill = (unit: string) => unit.repeat(SIZE / unit.length);

  test('of one letter, against many secrets of that letter', () => {
    const secrets = [fill('a'), ...Array.from({ length: 300 }, (_, index) => `${'a'.repeat(index + 6)}b`)];
    expect(redactText(fill('a'), secrets)).toBe('[redacted]');
  });

  test.each([
    '{{',
    '<<hub',
    '[',
    '"',
    '\\"',
    ' ',
    '\n',
    'a: b\n  ',
    '{{ .a }}',
    ', ',
    '...',
    '{{ "a" }}\n  ',
  ])('of %j in a Secret', (unit) => {
    const text = `kind: Secret\nstringData:\n  k: hunter22\n  l: x${fill(unit)}x`;
    expect(redactRaw(text)).not.toContain('hunter22');
    expect(redactReport(text, { values: typedSecretsOf(text), complete: false })).toBe(WITHHELD);
  });
});
