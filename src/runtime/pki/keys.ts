import { generateKeyPair } from 'node:crypto';
import { promisify } from 'node:util';

/** Both halves in PEM. */
interface KeyPair {
  readonly publicKey: string;
  readonly privateKey: string;
}

/** OpenSSL does the work off the main thread; node-forge would block it for seconds. */
export function generateRsaKeyPair(): Promise<KeyPair> {
  return promisify(generateKeyPair)('rsa', {
    modulusLength: 2048,
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
  });
}
