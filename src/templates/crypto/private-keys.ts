import { createPrivateKey, createPublicKey, generateKeyPair, type KeyObject } from 'node:crypto';
import { promisify } from 'node:util';
import { toBuffer, type Bytes } from '../go/values/bytes.js';
import { TemplateError } from '../template-error.js';
import { contentsOf, loadDerReader, objectId, sequence, type DerReader } from './der.js';
import { decodePem, encodePem, type PemBlock } from './pem.js';

/** Go reads a DSA key, but can neither sign with it nor certify it. */
export type PrivateKey = KeyObject | 'dsa';

const MAX_RSA_BITS = 8192;
const MIN_RSA_BITS = 1024;
const RSA = objectId('2a864886f70d010101');
/** RSA, elliptic curves, Ed25519 and X25519. OpenSSL would compute with a DSA key of any size as it reads it. */
const PKCS8_ALGORITHMS: readonly Bytes[] = [RSA, ...['2a8648ce3d0201', '2b6570', '2b656e'].map(objectId)];
const CURVES: readonly string[] = ['secp224r1', 'prime256v1', 'secp384r1', 'secp521r1'];

const generate = promisify(generateKeyPair);

export async function generateRsaKey(modulusLength: number): Promise<KeyObject> {
  return (await generate('rsa', { modulusLength })).privateKey;
}

/** The PEM that Sprig writes: PKCS #1 for RSA, SEC 1 for a curve, and else PKCS #8. */
export function encodePrivateKey(key: KeyObject): Bytes {
  const kind = key.asymmetricKeyType;
  if (kind === 'rsa') return key.export({ type: 'pkcs1', format: 'pem' }).toString();
  return key.export({ type: kind === 'ec' ? 'sec1' : 'pkcs8', format: 'pem' }).toString();
}

export function publicKeyInfo(key: KeyObject): Bytes {
  return createPublicKey(key).export({ type: 'spki', format: 'der' }).toString('latin1');
}

/** In OpenSSL's traditional form, which Node does not write: a version, p, q, g, y and x. */
async function generateDsaKey(): Promise<Bytes> {
  const { privateKey } = await generate('dsa', { modulusLength: 2048, divisorLength: 256 });
  const members = await loadDerReader();
  const pkcs8 = privateKey.export({ type: 'pkcs8', format: 'der' }).toString('latin1');
  const [version = '', algorithm = '', x = ''] = members(pkcs8);
  const [, parameters = ''] = members(algorithm);
  const [, y = ''] = members(publicKeyInfo(privateKey));
  const key = sequence(version, contentsOf(parameters), contentsOf(y).slice(1), contentsOf(x));
  return encodePem('DSA PRIVATE KEY', key);
}

interface KeyGenerator {
  readonly cost: number;
  readonly generate: () => Promise<Bytes>;
}

export const KEY_GENERATORS: ReadonlyMap<string, KeyGenerator> = new Map<string, KeyGenerator>([
  ['rsa', { cost: 1000, generate: async () => encodePrivateKey(await generateRsaKey(4096)) }],
  ['dsa', { cost: 1000, generate: generateDsaKey }],
  [
    'ecdsa',
    {
      cost: 20,
      generate: async () => encodePrivateKey((await generate('ec', { namedCurve: 'P-256' })).privateKey),
    },
  ],
  ['ed25519', { cost: 20, generate: async () => encodePrivateKey((await generate('ed25519')).privateKey) }],
]);

/** Bounds every number that signing computes with, and not the modulus alone. */
function checkRsaKey(pkcs1: Bytes, members: DerReader): void {
  const numbers = members(pkcs1).map((number) => BigInt(`0x${toBuffer(contentsOf(number)).toString('hex')}`));
  const [, n = 0n, e = 0n, , p = 0n, q = 0n] = numbers;
  const bits = n.toString(2).length;
  if (bits < MIN_RSA_BITS || bits > MAX_RSA_BITS) {
    throw new TemplateError(`an RSA key must have from ${MIN_RSA_BITS} to ${MAX_RSA_BITS} bits`);
  }
  if (numbers.some((number) => number > n) || e >= 2n ** 31n || p * q !== n) {
    throw new TemplateError('the RSA key is inconsistent');
  }
}

function importKey({ label, der }: PemBlock, members: DerReader): PrivateKey {
  const load = (type: 'pkcs1' | 'pkcs8' | 'sec1'): KeyObject =>
    createPrivateKey({ key: toBuffer(der), format: 'der', type });
  switch (label) {
    case 'RSA PRIVATE KEY':
      checkRsaKey(der, members);
      return load('pkcs1');
    case 'EC PRIVATE KEY':
      if (!members(der)[1]?.startsWith('\x04')) throw new Error('not SEC 1');
      return load('sec1');
    case 'DSA PRIVATE KEY':
      if (members(der).length < 6) throw new Error('too few numbers');
      return 'dsa';
    case 'PRIVATE KEY': {
      const [, identifier = '', key = ''] = members(der);
      const [algorithm = ''] = members(identifier);
      if (!PKCS8_ALGORITHMS.includes(algorithm)) throw new TemplateError('unknown key algorithm');
      if (algorithm === RSA) checkRsaKey(contentsOf(key), members);
      return load('pkcs8');
    }
    default:
      throw new TemplateError(
        label.endsWith(' PRIVATE KEY')
          ? `invalid private key type ${label}`
          : `no private key data in PEM block of type ${label}`,
      );
  }
}

/** An error starts with `heading`, and holds nothing of the key. */
export function parsePrivateKey(pem: Bytes, members: DerReader, heading: string): PrivateKey {
  try {
    const block = decodePem(pem);
    if (block === undefined) throw new TemplateError('no PEM data in input');
    const key = importKey(block, members);
    const isCurve = key !== 'dsa' && key.asymmetricKeyType === 'ec';
    if (isCurve && !CURVES.includes(key.asymmetricKeyDetails?.namedCurve ?? '')) {
      throw new TemplateError('unknown elliptic curve');
    }
    return key;
  } catch (error) {
    throw new TemplateError(
      `${heading}: ${error instanceof TemplateError ? error.reason : 'the key is malformed'}`,
    );
  }
}

/** Reading a key and signing with it. That grows with the cube of an RSA key's length, up to the largest. */
export function costOfUsing(pem: Bytes): number {
  const pemBytesAt2048Bits = 1700;
  return 20 + Math.ceil(Math.min(pem.length / pemBytesAt2048Bits, MAX_RSA_BITS / 2048) ** 3);
}
