import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { messageOf, UserError } from '../api/errors.js';

/** Where Debian, Red Hat, SUSE, and Alpine and macOS keep their bundles. */
const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];

function filesIn(folder: string): string[] {
  return readdirSync(folder)
    .map((name) => join(folder, name))
    .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile());
}

/**
 * The authorities to trust where none is given: the system's, or those that `SSL_CERT_FILE` and `SSL_CERT_DIR` name,
 * and Node's own with `NODE_EXTRA_CA_CERTS`. Each item is PEM.
 */
export function systemAuthorities(env: NodeJS.ProcessEnv = process.env): string[] {
  try {
    const files = [
      [env.SSL_CERT_FILE, SYSTEM_BUNDLES.find((path) => existsSync(path))].find(Boolean),
      ...(env.SSL_CERT_DIR?.split(delimiter).filter(Boolean).flatMap(filesIn) ?? []),
      env.NODE_EXTRA_CA_CERTS,
    ];
    return [...rootCertificates, ...files.flatMap((path) => (path ? readFileSync(path, 'utf8') : []))];
  } catch (error) {
    throw new UserError(
      `the authorities that SSL_CERT_FILE, SSL_CERT_DIR or NODE_EXTRA_CA_CERTS names cannot be read: ${messageOf(error)}`,
    );
  }
}
