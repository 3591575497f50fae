import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createSecureContext, type SecureContextOptions } from 'node:tls';
import { messageOf, UserError } from '../../api/errors.js';
import { sleep } from '../clock.js';
import type { Runtime } from '../runtime.js';

/** Polled, because a mounted Secret is renewed by swapping a link, which a watch on the file misses. */
export const CERTIFICATE_POLL_MS = 5000;

export interface CertificateFiles {
  /** PEM: the certificate, then any chain. */
  readonly certFile: string;
  readonly keyFile: string;
}

export interface ServingCertificate {
  /** The certificate and key to start with. */
  readonly initial: SecureContextOptions;
  /** Hands `use` each renewed pair until the signal aborts. An unusable one leaves the last in use. */
  follow(use: (pair: SecureContextOptions) => void, signal: AbortSignal): Promise<void>;
}

/** The two files under the names that a mounted TLS Secret gives them. */
export function certificateFilesIn(folder: string): CertificateFiles {
  return { certFile: join(folder, 'tls.crt'), keyFile: join(folder, 'tls.key') };
}

/** Rejects with a `UserError`, in which `purpose` names the server, if the pair is unusable. */
export async function loadServingCertificate(
  purpose: string,
  files: CertificateFiles,
  runtime: Runtime,
): Promise<ServingCertificate> {
  const initial = await readPair(files).catch((error: unknown) => {
    throw new UserError(
      `Cannot serve ${purpose} with the certificate ${files.certFile} and the key ${files.keyFile}: ${messageOf(error)}. Give a PEM certificate and its own private key.`,
    );
  });
  return { initial, follow: (use, signal) => poll(files, initial, use, runtime, signal) };
}

async function poll(
  files: CertificateFiles,
  initial: SecureContextOptions,
  use: (pair: SecureContextOptions) => void,
  { clock, log }: Runtime,
  signal: AbortSignal,
): Promise<void> {
  let current = initial;
  let lastError: string | undefined;
  for (;;) {
    await sleep(clock, CERTIFICATE_POLL_MS, signal);
    if (signal.aborted) return;
    try {
      const pair = await readPair(files, current);
      lastError = undefined;
      if (pair === current) continue;
      use(pair);
      current = pair;
      log.info({ file: files.certFile }, 'Serving a renewed certificate');
    } catch (error) {
      const errorMessage = messageOf(error);
      if (errorMessage !== lastError)
        log.warn(
          { file: files.certFile, error: errorMessage },
          'Cannot use the new certificate; keeping the old',
        );
      lastError = errorMessage;
    }
  }
}

/** Resolves to `known` itself where the files have not changed. */
async function readPair(
  { certFile, keyFile }: CertificateFiles,
  known?: SecureContextOptions,
): Promise<SecureContextOptions> {
  const [cert, key] = await Promise.all([readFile(certFile, 'utf8'), readFile(keyFile, 'utf8')]);
  if (known?.cert === cert && known.key === key) return known;
  // A secure context alone accepts an empty file, and a key of another type than the certificate's.
  if (!new X509Certificate(cert).checkPrivateKey(createPrivateKey(key)))
    throw new Error('the key does not belong to the certificate');
  const pair: SecureContextOptions = { cert, key };
  createSecureContext(pair);
  return pair;
}
