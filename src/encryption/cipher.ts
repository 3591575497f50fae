import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { MARKER_PREFIX } from '../api/ciphertext.js';

export const IV_BYTES = 16;
const KEY_BYTES = 32;
const VALID_KEY_BYTES: readonly number[] = [16, 24, 32];

/** A fresh AES-256 key. */
export function generateEncryptionKey(): Buffer {
  return randomBytes(KEY_BYTES);
}

export function isValidKey(key: Uint8Array): boolean {
  return VALID_KEY_BYTES.includes(key.length);
}

/** The bytes of an IV annotation, or `undefined` unless it is the standard base64 of 16 bytes. */
export function parseIv(text: string | undefined): Buffer | undefined {
  return text !== undefined && /^[A-Za-z0-9+/]{22}==$/.test(text) ? Buffer.from(text, 'base64') : undefined;
}

/**
 * The format that managed clusters read: AES-CBC with PKCS#7 padding, in base64, behind a prefix. The same
 * key, IV and text give the same marker, so rendering again rewrites nothing. Empty stays empty.
 */
export function encrypt(plaintext: Uint8Array, key: Uint8Array, iv: Uint8Array): string {
  if (plaintext.length === 0) return '';
  const cipher = createCipheriv(`aes-${key.length * 8}-cbc`, key, iv);
  return MARKER_PREFIX + Buffer.concat([cipher.update(plaintext), cipher.final()]).toString('base64');
}

/** Throws where the padding shows the key to be wrong. The format has no MAC, so it does not always show. */
export function decrypt(marker: string, key: Uint8Array, iv: Uint8Array): Buffer {
  if (!marker.startsWith(MARKER_PREFIX)) throw new Error('the text is not an encrypted value');
  const decipher = createDecipheriv(`aes-${key.length * 8}-cbc`, key, iv);
  return Buffer.concat([decipher.update(marker.slice(MARKER_PREFIX.length), 'base64'), decipher.final()]);
}
