import { createHash, sign, type KeyObject } from 'node:crypto';
import { promisify } from 'node:util';
import { isAscii, isValidUtf8, toBuffer, type Bytes } from '../go/values/bytes.js';
import { TemplateError } from '../template-error.js';
import { SUBJECT_KEY_ID, type Authority } from './authority.js';
import { contentsOf, element, fromHex, objectId, sequence, TAG, type DerReader } from './der.js';
import { encodePem } from './pem.js';
import { publicKeyInfo, type PrivateKey } from './private-keys.js';

export interface CertificateRequest {
  readonly commonName: Bytes;
  readonly dnsNames: readonly Bytes[];
  /** Packed. */
  readonly ipAddresses: readonly Bytes[];
  readonly isAuthority: boolean;
  readonly serialNumber: Uint8Array;
  readonly notBefore: Date;
  readonly notAfter: Date;
}

const COMMON_NAME = objectId('550403');
const KEY_USAGE = objectId('551d0f');
const SUBJECT_ALT_NAME = objectId('551d11');
const BASIC_CONSTRAINTS = objectId('551d13');
const AUTHORITY_KEY_ID = objectId('551d23');
const EXTENDED_KEY_USAGE = objectId('551d25');
const SERVER_AND_CLIENT = sequence(objectId('2b06010505070301'), objectId('2b06010505070302'));
const TRUE = element(TAG.boolean, '\xff');
const VERSION_3 = element(TAG.explicit, element(TAG.integer, '\x02'));
/** Digital signatures and key encipherment; for an authority, signing certificates too. */
const LEAF_USAGE = element(TAG.bitString, '\x05\xa0');
const AUTHORITY_USAGE = element(TAG.bitString, '\x02\xa4');
const [DNS_NAME, IP_ADDRESS] = [TAG.implicit + 2, TAG.implicit + 7];

interface Scheme {
  readonly hash: string | null;
  readonly identifier: Bytes;
}

const ECDSA_SHA256: Scheme = { hash: 'sha256', identifier: sequence(objectId('2a8648ce3d040302')) };
/** By the curve, or else the type of key. */
const SCHEMES: Readonly<Record<string, Scheme>> = {
  rsa: { hash: 'sha256', identifier: sequence(objectId('2a864886f70d01010b'), '\x05\x00') },
  ed25519: { hash: null, identifier: sequence(objectId('2b6570')) },
  secp224r1: ECDSA_SHA256,
  prime256v1: ECDSA_SHA256,
  secp384r1: { hash: 'sha384', identifier: sequence(objectId('2a8648ce3d040303')) },
  secp521r1: { hash: 'sha512', identifier: sequence(objectId('2a8648ce3d040304')) },
};

function refusal(reason: string): TemplateError {
  return new TemplateError(`error creating certificate: ${reason}`);
}

function usable(key: PrivateKey): [KeyObject, Scheme] {
  if (key !== 'dsa') {
    const scheme = SCHEMES[key.asymmetricKeyDetails?.namedCurve ?? key.asymmetricKeyType ?? ''];
    if (scheme) return [key, scheme];
  }
  throw refusal('x509: only RSA, ECDSA and Ed25519 keys are supported');
}

function encodeName(commonName: Bytes): Bytes {
  if (commonName === '') return sequence();
  if (!isValidUtf8(commonName)) throw refusal('asn1: string not valid UTF-8');
  const tag = /^[A-Za-z\d '()+,./:=?-]*$/.test(commonName) ? TAG.printableString : TAG.utf8String;
  return sequence(element(TAG.set, sequence(COMMON_NAME, element(tag, commonName))));
}

function encodeTime(time: Date): Bytes {
  const digits = `${time.toISOString().slice(0, 19).replace(/\D/g, '')}Z`;
  const year = time.getUTCFullYear();
  return year >= 1950 && year < 2050
    ? element(TAG.utcTime, digits.slice(2))
    : element(TAG.generalizedTime, digits);
}

/** Positive, and in the fewest bytes. */
function encodeSerialNumber(random: Uint8Array): Bytes {
  const magnitude = fromHex((BigInt(`0x${Buffer.from(random).toString('hex')}`) || 1n).toString(16));
  return element(TAG.integer, magnitude.charCodeAt(0) < 0x80 ? '' : '\0', magnitude);
}

function extension(id: Bytes, critical: boolean, value: Bytes): Bytes {
  return sequence(id, critical ? TRUE : '', element(TAG.octetString, value));
}

function encodeExtensions(request: CertificateRequest, publicKey: Bytes, authorityKeyId?: Bytes): Bytes {
  const { isAuthority, dnsNames, ipAddresses, commonName } = request;
  if (!dnsNames.every(isAscii)) throw refusal('x509: a DNS name cannot be encoded as an IA5String');
  const extensions = [
    extension(KEY_USAGE, true, isAuthority ? AUTHORITY_USAGE : LEAF_USAGE),
    extension(EXTENDED_KEY_USAGE, false, SERVER_AND_CLIENT),
    extension(BASIC_CONSTRAINTS, true, sequence(isAuthority ? TRUE : '')),
  ];
  if (isAuthority) {
    // RFC 7093, method 1.
    const keyId = createHash('sha256').update(publicKey, 'latin1').digest().toString('latin1', 0, 20);
    extensions.push(extension(SUBJECT_KEY_ID, false, element(TAG.octetString, keyId)));
  }
  if (authorityKeyId !== undefined) {
    extensions.push(extension(AUTHORITY_KEY_ID, false, sequence(element(TAG.implicit, authorityKeyId))));
  }
  const names = [
    ...dnsNames.map((name) => element(DNS_NAME, name)),
    ...ipAddresses.map((address) => element(IP_ADDRESS, address)),
  ];
  if (names.length > 0) extensions.push(extension(SUBJECT_ALT_NAME, commonName === '', sequence(...names)));
  return element(TAG.explicit + 3, sequence(...extensions));
}

/** A certificate in PEM, with the fields that Sprig gives one. Without an `authority` it signs itself. */
export async function createCertificate(
  request: CertificateRequest,
  key: PrivateKey,
  authority: Authority | undefined,
  members: DerReader,
): Promise<Bytes> {
  const [signer, { hash, identifier }] = usable(authority?.key ?? key);
  if (authority && authority.publicKeyInfo !== publicKeyInfo(signer)) {
    throw refusal("x509: provided PrivateKey doesn't match parent's PublicKey");
  }
  const keyInfo = publicKeyInfo(usable(key)[0]);
  const [, publicKey = ''] = members(keyInfo);
  const subject = encodeName(request.commonName);
  const issuer = authority?.subject ?? subject;
  const body = sequence(
    VERSION_3,
    encodeSerialNumber(request.serialNumber),
    identifier,
    issuer,
    sequence(encodeTime(request.notBefore), encodeTime(request.notAfter)),
    subject,
    keyInfo,
    encodeExtensions(
      request,
      contentsOf(publicKey).slice(1),
      issuer === subject ? undefined : authority?.keyId,
    ),
  );
  const signature = await promisify(sign)(hash, toBuffer(body), signer);
  const signed = sequence(body, identifier, element(TAG.bitString, '\0', signature.toString('latin1')));
  return encodePem('CERTIFICATE', signed);
}
