import { randomBytes } from 'node:crypto';
import { isIP } from 'node:net';
import forge from 'node-forge';
import { generateRsaKeyPair } from './keys.js';

/** A certificate and its private key, in PEM. The names are those that `node:tls` takes. */
export interface Identity {
  readonly cert: string;
  readonly key: string;
}

interface AuthorityRequest {
  readonly commonName: string;
  /** Kubernetes reads these as the groups of a client. */
  readonly organizations?: readonly string[];
  /** Milliseconds since the epoch. */
  readonly now: number;
  readonly validForMs: number;
}

export interface CertificateRequest extends AuthorityRequest {
  readonly usages: readonly ('server' | 'client')[];
  /** The DNS names and IP addresses that a server answers to. */
  readonly hosts?: readonly string[];
}

/** Certificates are backdated by this much, so that a peer whose clock is behind accepts them. */
const CLOCK_SKEW_MS = 5 * 60_000;

/** GeneralName tags, from RFC 5280. */
const DNS_NAME = 2;
const IP_ADDRESS = 7;

/** A self-signed authority. It can sign certificates, but no further authorities. */
export function createAuthority(request: AuthorityRequest): Promise<Identity> {
  return createIdentity(request, [
    { name: 'basicConstraints', critical: true, cA: true, pathLenConstraint: 0 },
    { name: 'keyUsage', critical: true, keyCertSign: true, cRLSign: true },
  ]);
}

/** A new key, and a certificate for it that `authority` has signed. */
export function issueCertificate(authority: Identity, request: CertificateRequest): Promise<Identity> {
  const { usages, hosts = [] } = request;
  const altNames = hosts.map((host) =>
    isIP(host) ? { type: IP_ADDRESS, ip: host } : { type: DNS_NAME, value: host },
  );
  const extensions: object[] = [
    { name: 'basicConstraints', critical: true, cA: false },
    { name: 'keyUsage', critical: true, digitalSignature: true, keyEncipherment: true },
    { name: 'extKeyUsage', serverAuth: usages.includes('server'), clientAuth: usages.includes('client') },
    ...(altNames.length > 0 ? [{ name: 'subjectAltName', altNames }] : []),
  ];
  return createIdentity(request, extensions, authority);
}

async function createIdentity(
  { commonName, organizations = [], now, validForMs }: AuthorityRequest,
  extensions: readonly object[],
  authority?: Identity,
): Promise<Identity> {
  const { publicKey, privateKey } = await generateRsaKeyPair();
  const certificate = forge.pki.createCertificate();
  const issuer = authority ? parseCertificate(authority.cert) : certificate;

  certificate.publicKey = forge.pki.publicKeyFromPem(publicKey);
  certificate.serialNumber = randomSerialNumber();
  certificate.validity.notBefore = new Date(now - CLOCK_SKEW_MS);
  certificate.validity.notAfter = new Date(now + validForMs);
  certificate.setSubject([
    ...organizations.map((value) => nameAttribute('O', value)),
    nameAttribute('CN', commonName),
  ]);
  certificate.setIssuer(issuer.subject.attributes);
  certificate.setExtensions([
    ...extensions,
    { name: 'subjectKeyIdentifier' },
    // Tells apart two authorities of one name, as a bundle holds during a renewal.
    { name: 'authorityKeyIdentifier', keyIdentifier: issuer.generateSubjectKeyIdentifier().getBytes() },
  ]);
  certificate.sign(forge.pki.privateKeyFromPem(authority?.key ?? privateKey), forge.md.sha256.create());
  return { cert: forge.pki.certificateToPem(certificate), key: privateKey };
}

/** node-forge encodes a UTF8String when it writes one, but leaves it as bytes when it reads one. */
function parseCertificate(pem: string): forge.pki.Certificate {
  const certificate = forge.pki.certificateFromPem(pem);
  for (const attribute of certificate.subject.attributes) {
    if (typeof attribute.value === 'string') attribute.value = forge.util.decodeUtf8(attribute.value);
  }
  return certificate;
}

/** UTF8String, because the default, PrintableString, lacks `_` and `@`, and Go rejects a violation. */
function nameAttribute(shortName: string, value: string): forge.pki.CertificateField {
  // The typings give `valueTagClass` the wrong enumeration: node-forge reads it as an ASN.1 type.
  return Object.assign<forge.pki.CertificateField, object>(
    { shortName, value },
    { valueTagClass: forge.asn1.Type.UTF8 },
  );
}

/** The fixed first byte keeps the integer positive and minimally encoded, as DER demands. */
function randomSerialNumber(): string {
  return `01${randomBytes(16).toString('hex')}`;
}
