import type { Bytes } from './bytes.js';
import { fitsInt64, integerOf, Struct, type Value } from './value.js';

const MIN_INT64 = -(2n ** 63n);
const MAX_INT64 = 2n ** 63n - 1n;

/** No 64-bit integer needs more characters, and `BigInt` takes long over many. */
const MAX_LITERAL_LENGTH = 160;
const INTEGER = /^([+-]?)(0x(?:_?[\da-f])+|0o(?:_?[0-7])+|0b(?:_?[01])+|0(?:_?[0-7])*|[1-9](?:_?\d)*)$/i;
const FLOAT = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;
const HEX_FLOAT = /^([+-]?)0x([\da-f]*)(?:\.([\da-f]*))?p([+-]?\d+)$/i;

/** A signed Go integer literal of any width: `0x1f`, `0b1`, `1_000`, and `010` for eight. */
export function parseIntegerLiteral(text: Bytes): bigint | undefined {
  const [, sign, digits] = (text.length <= MAX_LITERAL_LENGTH ? INTEGER.exec(text) : null) ?? [];
  if (digits === undefined) return undefined;
  const magnitude = BigInt(digits.replaceAll('_', '').replace(/^0(?=\d)/, '0o'));
  return sign === '-' ? -magnitude : magnitude;
}

/** A decimal number within the range of a float. */
export function parseDecimal(text: Bytes): number | undefined {
  const value = FLOAT.test(text) ? Number(text) : NaN;
  return Number.isFinite(value) ? value : undefined;
}

/** Signed decimal only. Zero if malformed, and clamped on overflow. */
export function atoi(text: Bytes): bigint {
  if (!/^[+-]?\d+$/.test(text)) return 0n;
  const magnitude = BigInt(text.replace(/^[+-]?0*/, '').slice(0, 20));
  const value = text.startsWith('-') ? -magnitude : magnitude;
  if (fitsInt64(value)) return value;
  return value < 0n ? MIN_INT64 : MAX_INT64;
}

/** The conversion behind `toInt` and integer arithmetic. What it cannot read is zero. */
export function toInteger(value: Value): bigint {
  if (typeof value === 'boolean') return value ? 1n : 0n;
  if (typeof value === 'number') return Math.abs(value) < 2 ** 63 ? BigInt(Math.trunc(value)) : MIN_INT64;
  if (value instanceof Struct) return value.integer ?? 0n;
  if (typeof value !== 'string') return BigInt.asIntN(64, integerOf(value) ?? 0n);
  const parsed = parseIntegerLiteral(/^([+-]?\d+)\.\d*$/.exec(value)?.[1] ?? value);
  return parsed !== undefined && fitsInt64(parsed) ? parsed : 0n;
}

/** Also takes underscores between digits, and hexadecimal with a binary exponent: `0x1.8p1`. */
function parseFloatText(text: Bytes): number | undefined {
  if (text.length > MAX_LITERAL_LENGTH) return parseDecimal(text);
  if (!/^[+-]?0x/i.test(text)) return parseDecimal(text.replace(/(?<=\d)_(?=\d)/g, ''));
  const plain = text.replace(/(?<=[\da-fx])_(?=[\da-f])/gi, '');
  const [, sign, whole = '', fraction = '', exponent] = HEX_FLOAT.exec(plain) ?? [];
  const magnitude = parseInt(whole + fraction, 16) * 2 ** (Number(exponent) - 4 * fraction.length);
  if (!Number.isFinite(magnitude)) return undefined;
  return sign === '-' ? -magnitude : magnitude;
}

/** The conversion behind `float64`. What it cannot read is zero. */
export function toFloat(value: Value): number {
  if (typeof value === 'number' || typeof value === 'boolean') return Number(value);
  if (value instanceof Struct) return Number(value.integer ?? 0n);
  if (typeof value !== 'string') return Number(integerOf(value) ?? 0n);
  if (/^[+-]?inf(?:inity)?$/i.test(value)) return value.startsWith('-') ? -Infinity : Infinity;
  return /^nan$/i.test(value) ? NaN : (parseFloatText(value) ?? 0);
}
