import { createPrivateKey, type X509Certificate } from 'node:crypto';
import { stringAt, type JsonObject } from '../../api/json.js';
import { formatBundle, parseBundle } from '../../runtime/pki/bundle.js';
import type { Identity } from '../../runtime/pki/certificates.js';
import { SERVICE_NAME } from './names.js';

/** A self-made serving certificate, as its Secret holds it. */
export interface Credential {
  readonly identity: Identity;
  readonly certificate: X509Certificate;
  /** The one that signed `certificate`. */
  readonly authority: X509Certificate;
  /** That one, and the earlier ones that another replica may still be serving from. */
  readonly authorities: readonly X509Certificate[];
}

interface CredentialRequest {
  readonly hosts: readonly string[];
  readonly now: number;
  readonly validForMs: number;
  readonly earlierAuthorities: readonly X509Certificate[];
}

/** `undefined` unless the Secret holds a certificate, its key and its authority. */
export function readCredential(secret: JsonObject | undefined): Credential | undefined {
  const field = (name: string): string =>
    Buffer.from(stringAt(secret, 'data', name) ?? '', 'base64').toString();
  const [certificate] = parseBundle(field('tls.crt'));
  const [key, authorities] = [field('tls.key'), parseBundle(field('ca.crt'))];
  try {
    if (!certificate?.checkPrivateKey(createPrivateKey(key))) return undefined;
    const authority = authorities.find(({ publicKey }) => certificate.verify(publicKey));
    return (
      authority && { identity: { cert: certificate.toString(), key }, certificate, authority, authorities }
    );
  } catch {
    return undefined;
  }
}

/**
 * The `data` of a Secret with a new authority and a certificate from it. The authority's key is thrown
 * away, so that reading the Secret lets nobody issue another.
 */
export async function issueSecretData(request: CredentialRequest): Promise<JsonObject> {
  const { hosts, now, validForMs, earlierAuthorities } = request;
  // node-forge is slow to load, and most starts find a certificate.
  const { createAuthority, issueCertificate } = await import('../../runtime/pki/certificates.js');
  const authority = await createAuthority({ commonName: 'policy-propagator-webhook-ca', now, validForMs });
  const { cert, key } = await issueCertificate(authority, {
    commonName: SERVICE_NAME,
    usages: ['server'],
    hosts,
    now,
    validForMs,
  });
  const bundle = formatBundle([...parseBundle(authority.cert), ...earlierAuthorities], now);
  const encode = (text: string): string => Buffer.from(text).toString('base64');
  return { 'tls.crt': encode(cert), 'tls.key': encode(key), 'ca.crt': encode(bundle) };
}
