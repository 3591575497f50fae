import { createCipheriv, createDecipheriv } from 'node:crypto';
import { toBuffer, type Bytes } from '../go/values/bytes.js';
import { TemplateError } from '../template-error.js';
import { requireBase64 } from './base64.js';

export const AES_BLOCK_BYTES = 16;
const KEY_BYTES = 32;

function keyOf(password: Bytes): Buffer {
  return toBuffer(password.slice(0, KEY_BYTES).padEnd(KEY_BYTES, '\0'));
}

/** Base64 of the IV and then the ciphertext. */
export function encryptAes(password: Bytes, plaintext: Bytes, iv: Uint8Array): Bytes {
  const cipher = createCipheriv('aes-256-cbc', keyOf(password), iv);
  return Buffer.concat([iv, cipher.update(plaintext, 'latin1'), cipher.final()]).toString('base64');
}

/** Like Sprig, it trusts the last byte as the length of the padding: a wrong password may give rubbish. */
export function decryptAes(password: Bytes, encoded: Bytes): Bytes {
  const message = requireBase64(encoded, 'illegal base64 data');
  if (message.length <= AES_BLOCK_BYTES || message.length % AES_BLOCK_BYTES !== 0) {
    throw new TemplateError('the ciphertext is not an IV followed by whole blocks');
  }
  const decipher = createDecipheriv('aes-256-cbc', keyOf(password), message.subarray(0, AES_BLOCK_BYTES));
  const padded = decipher.setAutoPadding(false).update(message.subarray(AES_BLOCK_BYTES));
  const length = padded.length - padded.readUInt8(padded.length - 1);
  if (length < 0) throw new TemplateError('the password is wrong, or the ciphertext is damaged');
  return padded.toString('latin1', 0, length);
}
