import { createPrivateKey, generateKeyPairSync, randomBytes, X509Certificate } from 'node:crypto';
import { compareSync } from 'bcryptjs';
import { describe, expect, it } from 'vitest';
import { sequence, element, TAG } from '../../../src/templates/crypto/der.js';
import { encodePem } from '../../../src/templates/crypto/pem.js';
import { errorOf, hub, valueOf } from './harness.js';

const NOW = Date.UTC(2049, 11, 31);
const base64 = (text: string) => Buffer.from(text).toString('base64');
/** An expression for a text of several lines. */
const literal = (text: string) => `(b64dec "${base64(text)}")`;
const failure = (expression: string) => errorOf(hub(`«${expression}»`), { randomBytes });

async function evaluate(expression: string): Promise<string> {
  const encoded = await valueOf(hub(`«b64enc (toString (${expression}))»`), { randomBytes, now: () => NOW });
  return Buffer.from(String(encoded), 'base64').toString();
}

async function certificate(
  expression: string,
): Promise<{ cert: string; key: string; parsed: X509Certificate }> {
  const [, cert = '', key = ''] = /^\{(.*\n) (.*)\}$/s.exec(await evaluate(expression)) ?? [];
  return { cert, key, parsed: new X509Certificate(cert) };
}

describe('random values', () => {
  it.each([
    ['randAlpha 200', /^[A-Za-z]{200}$/],
    ['randAlphaNum 200', /^[A-Za-z\d]{200}$/],
    ['randNumeric 200', /^\d{200}$/],
    ['randAscii 200', /^[ -~]{200}$/],
    ['randAlpha -1', /^$/],
    ['randBytes 4', /^[\w+/]{6}==$/],
    ['randInt -2 0', /^-[12]$/],
    ['shuffle "aé"', /^(aé|éa)$/],
    ['uuidv4', /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/],
  ])('%s', async (expression, pattern) => {
    expect(await evaluate(expression)).toMatch(pattern);
  });

  it('come from the environment alone', async () => {
    expect(await valueOf(hub('«randAlpha 3»-«randInt 5 9»'))).toBe('AAA-5');
  });

  it.each([
    ['randAlpha 9999999999', 'template limit exceeded'],
    ['randBytes 9999999999', 'template limit exceeded'],
    ['randInt 3 3', 'invalid argument'],
  ])('refuses %s', async (expression, message) => {
    expect(await failure(expression)).toContain(message);
  });
});

describe('passwords', () => {
  it('decrypts what Go encrypted, and what it encrypted itself', async () => {
    expect(await evaluate('decryptAES "demo-key" "AAECAwQFBgcICQoLDA0OD/PdaTdm9bk0me61bhU/BKc="')).toBe(
      'hello fleet',
    );
    expect(await evaluate('decryptAES "k" (encryptAES "k" "sixteen bytes é")')).toBe('sixteen bytes é');
    expect(await failure('decryptAES "k" "AAAA"')).toContain('whole blocks');
  });

  it('derives the password that Go does', async () => {
    expect(await evaluate('derivePassword 1 "long" "password" "user" "example.com"')).toBe('ZedaFaxcZaso9*');
  });

  it('hashes with bcrypt', async () => {
    const [user, hash = ''] = (await evaluate('htpasswd "ann" "pé"')).split(':');
    expect([user, hash.slice(0, 7), compareSync('pé', hash)]).toEqual(['ann', '$2a$10$', true]);
    expect(await evaluate('bcrypt (repeat 73 "a")')).toContain('exceeds 72 bytes');
    expect(await failure('bcrypt (b64dec "/w==")')).toContain('valid UTF-8');
  });
});

describe('certificates', () => {
  it.each(['ecdsa', 'ed25519'])('chain to an authority with an %s key', async (type) => {
    const ca = await certificate(`genCAWithKey "é ca" 2 (genPrivateKey "${type}")`);
    const signer = `(buildCustomCert "${base64(ca.cert)}" "${base64(ca.key)}")`;
    const names = '(list "::ffff:10.0.0.1" "fe80::1") (list "*.example.com")';
    const { parsed, key } = await certificate(
      `genSignedCertWithKey "web" ${names} 1 ${signer} (genPrivateKey "ecdsa")`,
    );

    expect([ca.parsed.ca, parsed.ca]).toEqual([true, false]);
    expect(parsed.checkIssued(ca.parsed) && parsed.verify(ca.parsed.publicKey)).toBe(true);
    expect(parsed.checkPrivateKey(createPrivateKey(key))).toBe(true);
    expect(parsed.subjectAltName).toBe(
      'DNS:*.example.com, IP Address:10.0.0.1, IP Address:FE80:0:0:0:0:0:0:1',
    );
    expect([parsed.validFrom, parsed.validTo].map(Date.parse)).toEqual([NOW, NOW + 86_400_000]);

    const mismatched = `(buildCustomCert "${base64(ca.cert)}" "${base64(key)}")`;
    expect(await failure(`genSignedCertWithKey "a" (list) (list) 1 ${mismatched} ${literal(key)}`)).toContain(
      "doesn't match",
    );
  });

  it('get a new RSA key by default, and take it back', async () => {
    const { parsed, key } = await certificate('genSelfSignedCert "a" (list) (list) 1');
    expect(parsed.publicKey.asymmetricKeyDetails?.modulusLength).toBe(2048);
    expect(parsed.verify(parsed.publicKey)).toBe(true);
    expect(key).toMatch(/^-----BEGIN RSA PRIVATE KEY/);
    expect((await certificate(`genCAWithKey "a" 1 ${literal(key)}`)).key).toBe(key);
  });

  const hugeRsaKey = sequence(...['\0', '\x7f'.repeat(2000)].map((number) => element(TAG.integer, number)));
  const oddCurve = generateKeyPairSync('ec', { namedCurve: 'secp256k1' }).privateKey;

  it.each([
    ['no PEM data in input', 'genCAWithKey "a" 1 "x"'],
    ['from 1024 to 8192 bits', `genCAWithKey "a" 1 ${literal(encodePem('RSA PRIVATE KEY', hugeRsaKey))}`],
    ['the key is malformed', `genCAWithKey "a" 1 ${literal(encodePem('PRIVATE KEY', 'hunter2'))}`],
    [
      'unknown elliptic curve',
      `genCAWithKey "a" 1 ${literal(String(oddCurve.export({ type: 'sec1', format: 'pem' })))}`,
    ],
    ['error parsing ip: x', 'genSelfSignedCert "a" (list "x") (list) 1'],
    ['more than 1000 names', 'genSelfSignedCert "a" (list) (until 1001) 1'],
    ['unable to decode base64 certificate', 'buildCustomCert "!" ""'],
    ['unable to decode certificate', 'buildCustomCert "" ""'],
  ])('fail with "%s"', async (message, expression) => {
    expect(await failure(expression)).toContain(message);
  });
});
