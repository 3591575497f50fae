import { toBuffer, type Bytes } from '../go/values/bytes.js';
import { TemplateError } from '../template-error.js';
import { tryBase64 } from './base64.js';

export interface PemBlock {
  readonly label: string;
  readonly der: Bytes;
}

/** Room for a certificate with hundreds of names. */
const MAX_BLOCK_BYTES = 64 * 1024;

export function encodePem(label: string, der: Bytes): Bytes {
  const lines = toBuffer(der)
    .toString('base64')
    .replace(/.{1,64}/g, '$&\n');
  return `-----BEGIN ${label}-----\n${lines}-----END ${label}-----\n`;
}

/** The first block of a text. */
export function decodePem(text: Bytes): PemBlock | undefined {
  const begin = /^-----BEGIN ([A-Z\d ]{1,40})-----[ \t\r]*\n/m.exec(text);
  const label = begin?.[1];
  if (begin === null || label === undefined) return undefined;
  const start = begin.index + begin[0].length;
  const end = text.indexOf(`\n-----END ${label}-----`, start - 1);
  if (end - start > MAX_BLOCK_BYTES) throw new TemplateError('the PEM block is too large');
  const der = end < 0 ? undefined : tryBase64(text.slice(start, end).replace(/[ \t]+/g, ''));
  return der && { label, der: der.toString('latin1') };
}
