import type { Bytes } from '../go/values/bytes.js';
import { TemplateError } from '../template-error.js';

/** Padded base64, line breaks aside. `undefined` for anything else, most of which `Buffer` lets pass. */
export function tryBase64(text: Bytes): Buffer | undefined {
  const compact = text.replace(/[\r\n]+/g, '');
  const isValid = compact.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(compact);
  return isValid ? Buffer.from(compact, 'base64') : undefined;
}

export function requireBase64(text: Bytes, complaint: string): Buffer {
  const decoded = tryBase64(text);
  if (decoded === undefined) throw new TemplateError(complaint);
  return decoded;
}
