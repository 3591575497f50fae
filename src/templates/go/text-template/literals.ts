import { TemplateError } from '../../template-error.js';
import { Complex } from '../format/complex.js';
import { quote } from '../format/quote.js';
import { characters, codePointOf, toBytes, type Bytes } from '../values/bytes.js';
import { fitsInt64 } from '../values/value.js';
import type { Constant } from './tree.js';

const ESCAPE = /\\(?:x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|[0-7]{3}|[^]?)/g;
const LEADING_ESCAPE = new RegExp(`^${ESCAPE.source}`);
const NAMED_ESCAPES = 'abfnrtv\\';
const NAMED_CHARACTERS = '\x07\b\f\n\r\t\v\\';

const INTEGER = /^(?:0x[\da-f]+|0o?[0-7]+|0b[01]+|0|[1-9]\d*)$/;
const DECIMAL_FLOAT = /^(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/;
const HEX_FLOAT = /^0x(?=\.?[\da-f])([\da-f]*)(?:\.([\da-f]*))?p([+-]?\d+)$/;
/** More than any 64-bit integer has, leading zeros aside. Converting a longer run could be slow. */
const MAX_DIGITS = 80;

function escapedCode(escape: Bytes, mark: string): number {
  const letter = escape.charAt(1);
  if (letter === mark) return mark.charCodeAt(0);
  if (escape.length === 2 && NAMED_ESCAPES.includes(letter)) {
    return NAMED_CHARACTERS.charCodeAt(NAMED_ESCAPES.indexOf(letter));
  }
  const octal = letter <= '7';
  const code = escape.length <= 2 ? NaN : parseInt(escape.slice(octal ? 1 : 2), octal ? 8 : 16);
  if (code <= (octal ? 0xff : 0x10ffff) && (code < 0xd800 || code > 0xdfff)) return code;
  throw new TemplateError('invalid syntax');
}

/** The value of a quoted or raw string literal. */
export function readString(literal: Bytes): Bytes {
  const body = literal.slice(1, -1);
  if (literal.startsWith('`')) return body.replaceAll('\r', '');
  return body.replace(ESCAPE, (escape) => {
    const character = String.fromCodePoint(escapedCode(escape, '"'));
    return escape[1] === 'u' || escape[1] === 'U' ? toBytes(character) : character;
  });
}

export function readCharacter(literal: Bytes): Constant {
  const body = literal.slice(1, -1);
  if (body === '') throw new TemplateError('invalid syntax');
  const escape = LEADING_ESCAPE.exec(body)?.[0];
  const character = escape ?? characters(body.slice(0, 4))[0] ?? '';
  const code = escape === undefined ? (codePointOf(character) ?? 0xfffd) : escapedCode(escape, "'");
  if (character !== body) throw new TemplateError(`malformed character constant: ${literal}`);
  return { value: BigInt(code), asInt: BigInt(code), asFloat: code };
}

/** In lower case, without the sign and underscores. Empty if an underscore is not between digits. */
function digitsOf(text: string): string {
  const digits = text.replace(/^[+-]/, '').toLowerCase();
  const misplaced = digits.startsWith('0x') ? /(?<![\da-fx])_|_(?![\da-f])/ : /(?<![\dob])_|_(?!\d)/;
  return misplaced.test(digits) ? '' : digits.replaceAll('_', '');
}

function readInteger(text: string): bigint | undefined {
  const digits = digitsOf(text);
  if (!INTEGER.test(digits) || digits.replace(/^0[xob]?0*/, '').length > MAX_DIGITS) return undefined;
  const magnitude = BigInt(digits.replace(/^0(?=\d)/, '0o'));
  return text.startsWith('-') ? -magnitude : magnitude;
}

function readHexFloat(digits: string): number {
  const match = HEX_FLOAT.exec(digits);
  if (match === null) return NaN;
  const [, whole = '', fraction = '', power] = match;
  const significant = (whole + fraction).replace(/^0+/, '');
  if (significant === '') return 0;
  const kept = significant.slice(0, MAX_DIGITS);
  const exponent = Number(power) + 4 * (significant.length - kept.length - fraction.length);
  // In two halves, since the power alone may be out of range where the product is not.
  const half = Math.trunc(exponent / 2);
  return Number(BigInt(`0x${kept}`)) * 2 ** half * 2 ** (exponent - half);
}

function readFloat(text: string): number | undefined {
  const digits = digitsOf(text);
  const magnitude = DECIMAL_FLOAT.test(digits) ? Number(digits) : readHexFloat(digits);
  if (!Number.isFinite(magnitude)) return undefined;
  return text.startsWith('-') ? -magnitude : magnitude;
}

function real(value: number): Constant {
  const whole = Number.isInteger(value) && fitsInt64(BigInt(value));
  return { value, asInt: whole ? BigInt(value) : undefined, asFloat: value };
}

function readComplex(text: string): Constant | undefined {
  const split = text.search(/(?<=[^eEpP])[+-]/);
  const realPart = split < 0 ? 0 : readFloat(text.slice(0, split));
  const imaginary = readFloat(text.slice(Math.max(split, 0), -1));
  if (realPart === undefined || imaginary === undefined) return undefined;
  return { ...(imaginary === 0 ? real(realPart) : {}), value: new Complex(realPart, imaginary) };
}

export function readNumber(text: string): Constant {
  const looksReal = /[.eEpP]/.test(text);
  const integer = readInteger(text);
  if (integer !== undefined && fitsInt64(integer)) {
    // Go takes the `e` of a signed hexadecimal integer for an exponent.
    const value = looksReal && /^[+-]/.test(text) ? Number(integer) : integer;
    return { value, asInt: integer, asFloat: Number(integer) };
  }
  if (integer !== undefined && /^\d/.test(text) && BigInt.asUintN(64, integer) === integer) {
    return { value: undefined, asFloat: Number(integer) };
  }
  const float = readFloat(text);
  if (float !== undefined && looksReal) return real(float);
  const complex = text.endsWith('i') ? readComplex(text) : undefined;
  if (complex !== undefined) return complex;
  const errorMessage = float === undefined ? 'illegal number syntax' : 'integer overflow';
  throw new TemplateError(`${errorMessage}: ${quote(text)}`);
}
