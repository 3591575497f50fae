import { describe, expect, test } from 'vitest';
import { compileDefinition } from '../../../src/templates/compile.js';
import { errorOf, hub, renderDefinition, sealed, StaticLookups, valueOf } from './harness.js';

const PEM = '-----BEGIN TEST-----\nbm90IGEga2V5\n"<é>"\n-----END TEST-----\n';
const ENCODED = Buffer.from(PEM).toString('base64');
const LOOKED_UP = '(lookup "v1" "Secret" "" "tls").data.pem';
const lookups = new StaticLookups([
  { kind: 'Secret', metadata: { name: 'tls', namespace: 'policies' }, data: { pem: ENCODED, empty: '' } },
]);

test.each([
  ['«"k" | fromSecret "" "s"»', true],
  ['«#if false»«quote (protect "x")»«/if»', true],
  ['«#each (copySecretData\n"" "s")»«/each»', true],
  ['«print "fromSecret"» | protect «! protect "x"»', false],
])('encryption for %j is %s', (template, expected) => {
  expect(compileDefinition({ value: hub(template) }, { denylist: [] })?.usesEncryption).toBe(expected);
});

test.each([
  ['fromSecret "" "tls" "pem"', sealed(ENCODED)],
  ['fromSecret "" "tls" "pem" | base64dec', sealed(PEM)],
  [`${LOOKED_UP} | b64dec | protect`, sealed(PEM)],
  [`${LOOKED_UP} | b64dec | toRawJson | toLiteral | protect`, sealed(PEM)],
  ['copySecretData "" "tls"', { empty: '', pem: sealed(ENCODED) }],
])('a PEM file keeps its bytes through %s', async (expression, value) => {
  expect(await renderDefinition({ value: hub(`«${expression}»`) }, { lookups })).toEqual({
    kind: 'rendered',
    definition: { value },
    encrypted: true,
    exposedSecrets: [],
  });
});

test('a marker from elsewhere is never opened', async () => {
  expect(await valueOf(hub(`«base64dec "${sealed('YQ==')}"»`))).toBe('illegal base64 data at input byte 0');
});

test('a marker that does not reach the result does not count', async () => {
  expect(await renderDefinition({ value: hub('«len (protect "x")»') })).toMatchObject({ encrypted: false });
});

test.each([
  [`«${LOOKED_UP}»`, [ENCODED]],
  [`key: «b64dec ${LOOKED_UP}»`, [PEM]],
  [`«sha256sum ${LOOKED_UP}»`, []],
])('exposure by %s is reported', async (template, exposedSecrets) => {
  expect(await renderDefinition({ value: hub(template) }, { lookups })).toMatchObject({ exposedSecrets });
});

describe('messages', () => {
  test.each([
    'print',
    'b64enc',
    'b64dec',
    'b64dec | trim',
    'b64dec | quote',
    'b64dec | toJson',
    'b64dec | toRawJson',
  ])('hide a Secret value after %s', async (step) => {
    expect(await errorOf(hub(`«${LOOKED_UP} | ${step} | fail»`), { lookups })).toMatch(
      /fail: "?\[redacted\]"?$/,
    );
  });

  test('hide what was protected', async () => {
    expect(await errorOf(hub('«protect (upper "word")»«fail (upper "a word")»'))).toMatch(
      /fail: A \[redacted\]$/,
    );
  });

  test('hide a secret that the length limit cuts through', async () => {
    const message = await errorOf(hub(`«fail (print (repeat 990 "x") ${LOOKED_UP})»`), { lookups });
    expect(message).toMatch(/x\[redacted\]\.\.\.$/);
  });

  test('hide a secret used as a key', async () => {
    const result = await renderDefinition(
      { [hub(`«${LOOKED_UP}»`)]: 1, [hub(`« ${LOOKED_UP}»`)]: 2 },
      { lookups },
    );
    expect(result).toEqual({
      kind: 'failed',
      message: expect.stringContaining('the same text, "[redacted]"'),
    });
  });
});
