import { TemplateError } from '../../template-error.js';
import { hex, quote } from '../format/quote.js';
import type { Bytes } from '../values/bytes.js';

/** The bytes that each part of a URL cannot hold as they are. */
const RESERVED = {
  user: /[^\w.~$&+,;=-]/g,
  host: /[^\w.~!$&'()*+,;=:[\]<>"-]/g,
  path: /[^\w.~$&+,/:;=@-]/g,
  fragment: /[^\w.~$&+,/:;=?@!()*-]/g,
} as const;

type UrlPart = keyof typeof RESERVED;

export function escapePart(text: Bytes, part: UrlPart): Bytes {
  return text.replace(RESERVED[part], (byte) => `%${hex(byte.charCodeAt(0), 2).toUpperCase()}`);
}

/** `mayEscape` says which bytes may be written as an escape. */
export function unescapePart(text: Bytes, mayEscape: (byte: Bytes) => boolean = () => true): Bytes {
  return text.replace(/%[^]{0,2}/g, (escape) => {
    const byte = String.fromCharCode(parseInt(escape.slice(1), 16));
    if (/^%[\da-f]{2}$/i.test(escape) && mayEscape(byte)) return byte;
    throw new TemplateError(`invalid URL escape ${quote(escape)}`);
  });
}
