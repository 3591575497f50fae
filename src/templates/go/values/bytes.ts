import { isUtf8 } from 'node:buffer';

/**
 * A Go string: any bytes, usually UTF-8, packed one to a code unit. Length, slicing and order are then
 * Go's, and ASCII text needs no conversion.
 */
export type Bytes = string;

const NON_ASCII = /[\u0080-\uffff]/;

/** A well-formed sequence of two to four bytes, or else one byte. */
const CHARACTER =
  /[\xc2-\xdf][\x80-\xbf]|(?:\xe0[\xa0-\xbf]|[\xe1-\xec\xee\xef][\x80-\xbf]|\xed[\x80-\x9f])[\x80-\xbf]|(?:\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf]{2}|[^]/g;

export function isAscii(text: string): boolean {
  return !NON_ASCII.test(text);
}

export function toBuffer(bytes: Bytes): Buffer {
  return Buffer.from(bytes, 'latin1');
}

export function toBytes(text: string): Bytes {
  return isAscii(text) ? text : Buffer.from(text).toString('latin1');
}

/** Bytes that are not UTF-8 become U+FFFD. */
export function toText(bytes: Bytes): string {
  return isAscii(bytes) ? bytes : toBuffer(bytes).toString();
}

export function isValidUtf8(bytes: Bytes): boolean {
  return isAscii(bytes) || isUtf8(toBuffer(bytes));
}

/** Splits as Go does: a byte that is not part of a UTF-8 sequence is a character of its own. */
export function characters(bytes: Bytes): Bytes[] {
  return bytes.match(CHARACTER) ?? [];
}

/** The code point of one of `characters`, or `undefined` for a stray byte. */
export function codePointOf(character: Bytes): number | undefined {
  const lead = character.charCodeAt(0);
  if (character.length === 1) return lead < 0x80 ? lead : undefined;
  let point = lead & (0x7f >> character.length);
  for (let index = 1; index < character.length; index++) {
    point = (point << 6) | (character.charCodeAt(index) & 0x3f);
  }
  return point;
}

export function compareBytes(left: Bytes, right: Bytes): number {
  if (left === right) return 0;
  return left < right ? -1 : 1;
}
