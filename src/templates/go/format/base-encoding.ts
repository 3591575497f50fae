import { toBuffer, type Bytes } from '../values/bytes.js';

const BASE32 = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ234567';

export function encodeBase64(bytes: Bytes): Bytes {
  return toBuffer(bytes).toString('base64');
}

/** Where Go's decoder would stop, or `undefined` if the text is padded base64, line breaks aside. */
function base64Fault(text: Bytes): number | undefined {
  const end = text.search(/[^A-Za-z\d+/\r\n]|$/);
  const partial = text.slice(0, end).replace(/[\r\n]+/g, '').length % 4;
  if (end === text.length) return partial === 0 ? undefined : end - partial;
  if (text[end] !== '=' || partial < 2) return end;

  const afterBreaks = (from: number): number => from + text.slice(from).search(/[^\r\n]|$/);
  let next = afterBreaks(end + 1);
  if (partial === 2) {
    if (next === text.length) return next;
    if (text[next] !== '=') return next - 1;
    next = afterBreaks(next + 1);
  }
  return next === text.length ? undefined : next;
}

/** As in Sprig, bad input gives the text of the error. */
export function decodeBase64(text: Bytes): Bytes {
  const errorMessage = base64Fault(text);
  if (errorMessage !== undefined) return `illegal base64 data at input byte ${errorMessage}`;
  return Buffer.from(text, 'base64').toString('latin1');
}

/** Regroups `from`-bit units as `to`-bit units. Bits left over are padded into a last unit, or dropped. */
function regroup(units: Iterable<number>, from: number, to: number, leftover: 'pad' | 'drop'): number[] {
  const result: number[] = [];
  let pending = 0;
  let bits = 0;
  for (const unit of units) {
    pending = (pending << from) | unit;
    for (bits += from; bits >= to; bits -= to) result.push((pending >> (bits - to)) & ((1 << to) - 1));
    pending &= (1 << bits) - 1;
  }
  if (bits > 0 && leftover === 'pad') result.push(pending << (to - bits));
  return result;
}

export function encodeBase32(bytes: Bytes): Bytes {
  const digits = regroup(toBuffer(bytes), 8, 5, 'pad').map((unit) => BASE32.charAt(unit));
  return digits.join('').padEnd(Math.ceil(digits.length / 8) * 8, '=');
}

function base32Fault(text: Bytes, end: number): number | undefined {
  const partial = end % 8;
  if (end === text.length) return partial === 0 ? undefined : end - partial;
  if (text[end] !== '=' || partial < 2 || text.length - end > 8) return end;
  const padding = text.slice(end, end + 8 - partial);
  if (padding.length < 8 - partial) return text.length;
  const stray = padding.search(/[^=]/);
  if (stray >= 0) return end + stray - 1;
  return partial === 3 || partial === 6 ? end : undefined;
}

/** As in Sprig, bad input gives the text of the error. */
export function decodeBase32(input: Bytes): Bytes {
  const text = input.replace(/[\r\n]+/g, '');
  const end = text.search(/[^A-Z2-7]|$/);
  const errorMessage = base32Fault(text, end);
  if (errorMessage !== undefined) return `illegal base32 data at input byte ${errorMessage}`;
  const units = Array.from(text.slice(0, end), (digit) => BASE32.indexOf(digit));
  return Buffer.from(regroup(units, 5, 8, 'drop')).toString('latin1');
}
