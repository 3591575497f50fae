import { X509Certificate } from 'node:crypto';

const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** The certificates in a PEM text, in order. Whatever else it holds is left out. */
export function parseBundle(pem: string): X509Certificate[] {
  return (pem.match(PEM_CERTIFICATE) ?? []).flatMap((block) => {
    try {
      return [new X509Certificate(block)];
    } catch {
      return [];
    }
  });
}

/** PEM for those that have not expired, each once, in order. */
export function formatBundle(certificates: readonly X509Certificate[], now: number): string {
  const unexpired = certificates.filter((certificate) => expiryOf(certificate) > now);
  return [...new Set(unexpired.map((certificate) => certificate.toString()))].join('');
}

/** Milliseconds since the epoch. */
export function expiryOf(certificate: X509Certificate): number {
  return Date.parse(certificate.validTo);
}
