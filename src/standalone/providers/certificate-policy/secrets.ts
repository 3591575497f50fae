import { X509Certificate } from 'node:crypto';
import { z } from 'zod';
import { objectAt, stringAt, type JsonObject } from '../../../api/json.js';
import { stringMapSchema, versionOf } from '../../../api/object.js';
import { SECRETS } from '../../../api/resources.js';
import { expiryOf } from '../../../runtime/pki/bundle.js';
import type { Projection } from '../provider.js';

const KEY_LABEL = 'certificate_key_name';
const DEFAULT_KEY = 'tls.crt';
const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;
/** Each failed attempt takes time, and one value has room for 20,000 blocks. */
const MAX_BLOCKS_TRIED = 10;

const certificateSchema = z.object({
  /** In milliseconds since the epoch, as is `notAfter`. */
  notBefore: z.number(),
  notAfter: z.number(),
  isCA: z.boolean(),
  dnsNames: z.array(z.string()),
});

export const certificateSecretSchema = z.object({
  namespace: z.string(),
  name: z.string(),
  labels: stringMapSchema,
  /** Absent if the Secret's key holds none that can be read. */
  certificate: certificateSchema.optional(),
});

export type Certificate = Readonly<z.infer<typeof certificateSchema>>;
export type CertificateSecret = Readonly<z.infer<typeof certificateSecretSchema>>;

function encodedValueOf(secret: JsonObject): string | undefined {
  return stringAt(secret, 'data', stringAt(secret, 'metadata', 'labels', KEY_LABEL) || DEFAULT_KEY);
}

/** Node writes a name that has a comma or a quote in it as a JSON string, with the comma escaped. */
function dnsNamesOf({ subjectAltName = '' }: X509Certificate): string[] {
  return subjectAltName
    .split(', ')
    .filter((entry) => entry.startsWith('DNS:'))
    .map((entry) => entry.slice('DNS:'.length))
    .map((name) => (name.startsWith('"') ? z.string().parse(JSON.parse(name)) : name));
}

/** It stops at the first, since parsing all of a large bundle would stall the process. */
function firstCertificateIn(pem: string): Certificate | undefined {
  let tried = 0;
  for (const [block] of pem.matchAll(PEM_CERTIFICATE)) {
    if (++tried > MAX_BLOCKS_TRIED) break;
    try {
      const parsed = new X509Certificate(block);
      return certificateSchema.parse({
        notBefore: Date.parse(parsed.validFrom),
        notAfter: expiryOf(parsed),
        isCA: parsed.ca,
        dnsNames: dnsNamesOf(parsed),
      });
    } catch {
      // The block only looks like a certificate.
    }
  }
  return undefined;
}

/**
 * Secrets as a `CertificateSecret`. No data and no annotation is kept, because a private key can be in any of them:
 * beside the certificate in one value, under the key that the label names, or in the last applied configuration.
 */
export const CERTIFICATE_SECRETS: Projection = {
  name: 'certificates',
  resource: SECRETS,
  keep: (secret) => Boolean(encodedValueOf(secret)),
  project(secret) {
    const { namespace, name } = versionOf(secret);
    const pem = Buffer.from(encodedValueOf(secret) ?? '', 'base64').toString('latin1');
    const labels = objectAt(secret, 'metadata', 'labels') ?? {};
    return { namespace, name, labels, certificate: firstCertificateIn(pem) };
  },
};
