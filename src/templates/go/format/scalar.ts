import type { Budget } from '../../limits.js';
import { characters, isAscii, isValidUtf8, toBuffer, toBytes, type Bytes } from '../values/bytes.js';
import { repeatText } from '../values/text-builder.js';
import { formatBinaryFloat, formatFloat, formatHexFloat } from './float.js';
import { quote, unicodeNotation } from './quote.js';

/** One `%` directive. Each function here gives `undefined` for a verb that does not suit its type. */
export interface Directive {
  readonly verb: Bytes;
  /** Any of `#0+-` and the space. */
  readonly flags: string;
  readonly width?: number;
  readonly precision?: number;
}

const STEPS_PER_EXACT_FLOAT = 100;
const RADIXES: ReadonlyMap<string, { readonly radix: number; readonly prefix: string }> = new Map([
  ['v', { radix: 10, prefix: '' }],
  ['d', { radix: 10, prefix: '' }],
  ['b', { radix: 2, prefix: '0b' }],
  ['o', { radix: 8, prefix: '0' }],
  ['O', { radix: 8, prefix: '0o' }],
  ['x', { radix: 16, prefix: '0x' }],
  ['X', { radix: 16, prefix: '0x' }],
]);

function padsWithZeros({ flags }: Directive): boolean {
  return flags.includes('0') && !flags.includes('-');
}

function signOf(negative: boolean, { verb, flags }: Directive): string {
  if (negative) return '-';
  if (flags.includes('+') && verb !== 'v') return '+';
  return flags.includes(' ') ? ' ' : '';
}

function charactersOf(text: Bytes, budget: Budget): Bytes[] {
  budget.step(text.length);
  return characters(text);
}

/** Widths count characters, not bytes. */
export function pad(text: Bytes, directive: Directive, budget: Budget, zeros = true): Bytes {
  if (directive.width === undefined) return text;
  const length = isAscii(text) ? text.length : charactersOf(text, budget).length;
  const padding = repeatText(zeros && padsWithZeros(directive) ? '0' : ' ', directive.width - length, budget);
  return directive.flags.includes('-') ? text + padding : padding + text;
}

function formatCharacter(value: bigint, directive: Directive, budget: Budget): Bytes {
  const character = toBytes(String.fromCodePoint(value >= 0n && value <= 0x10ffffn ? Number(value) : 0xfffd));
  const text = directive.verb === 'q' ? quote(character, "'", directive.flags.includes('+')) : character;
  return pad(text, directive, budget);
}

export function formatInteger(value: bigint, directive: Directive, budget: Budget): Bytes | undefined {
  const { verb, flags, width = 0, precision } = directive;
  if (verb === 'c' || verb === 'q') return formatCharacter(value, directive, budget);
  if (verb === 'U') {
    budget.text(precision ?? 0);
    const notation = unicodeNotation(value, Math.max(precision ?? 0, 4), flags.includes('#'));
    return pad(notation, directive, budget, false);
  }
  const base = RADIXES.get(verb);
  if (base === undefined) return undefined;
  if (precision === 0 && value === 0n) return pad('', directive, budget, false);

  const sign = signOf(value < 0n, directive);
  const significant = (value < 0n ? -value : value).toString(base.radix);
  const length = precision ?? (padsWithZeros(directive) ? width - sign.length : 0);
  const digits = repeatText('0', length - significant.length, budget) + significant;
  const prefixed = verb === 'O' || (flags.includes('#') && !(verb === 'o' && digits.startsWith('0')));
  const octalZero = verb === 'O' && flags.includes('#') && !digits.startsWith('0') ? '0' : '';
  const text = sign + (prefixed ? base.prefix : '') + octalZero + digits;
  return pad(verb === 'X' ? text.toUpperCase() : text, directive, budget, false);
}

/** The `#` flag: always a point, and zeros up to `significant` digits. */
function withPoint(digits: string, significant: number): string {
  const end = digits.search(digits.startsWith('0x') ? /p/ : /e|$/);
  const mantissa = digits.slice(0, end);
  const present = mantissa === '0' ? 1 : mantissa.replace('.', '').replace(/^0+/, '').length;
  const zeros = '0'.repeat(Math.max(significant - present, 0));
  return `${mantissa}${mantissa.includes('.') ? '' : '.'}${zeros}${digits.slice(end)}`;
}

function realDigits(magnitude: number, { verb, flags, precision }: Directive): string {
  const style = verb === 'v' ? 'g' : verb.toLowerCase();
  if (style === 'b') return formatBinaryFloat(magnitude);
  const digits =
    style === 'e' || style === 'f' || style === 'g'
      ? formatFloat(magnitude, style, precision)
      : formatHexFloat(magnitude, precision);
  if (verb === 'v' || !flags.includes('#')) return digits;
  return withPoint(digits, style === 'g' || verb === 'x' ? (precision ?? 6) : 0);
}

export function formatReal(
  value: number,
  directive: Directive,
  budget: Budget,
  signed = false,
): Bytes | undefined {
  const { verb, width = 0, precision } = directive;
  if (!'vbeEfFgGxX'.includes(verb)) return undefined;
  const negative = value < 0 || Object.is(value, -0);
  const sign = signed && !negative ? '+' : signOf(negative, directive);
  if (Number.isNaN(value)) return pad(`${sign}NaN`, directive, budget, false);
  if (!Number.isFinite(value)) return pad(`${sign || '+'}Inf`, directive, budget, false);

  budget.step('vgG'.includes(verb) && precision === undefined ? 10 : STEPS_PER_EXACT_FLOAT);
  budget.text(precision ?? 0);
  const digits = realDigits(Math.abs(value), directive);
  const zeros = padsWithZeros(directive) ? repeatText('0', width - sign.length - digits.length, budget) : '';
  const text = sign + zeros + digits;
  return pad('EGX'.includes(verb) ? text.toUpperCase() : text, directive, budget, false);
}

function formatHex(value: Bytes, { verb, flags, precision }: Directive, budget: Budget): Bytes {
  const bytes = value.slice(0, precision);
  const prefix = flags.includes('#') && bytes !== '' ? '0x' : '';
  budget.step(bytes.length);
  const digits = toBuffer(bytes).toString('hex');
  const text = prefix + (flags.includes(' ') ? digits.replace(/..(?!$)/g, `$& ${prefix}`) : digits);
  return verb === 'X' ? text.toUpperCase() : text;
}

function fitsBackquotes(text: Bytes): boolean {
  return !/[^\t -_a-~\x80-\xff]|\xef\xbb\xbf/.test(text) && isValidUtf8(text);
}

export function formatString(value: Bytes, directive: Directive, budget: Budget): Bytes | undefined {
  const { verb, flags, precision } = directive;
  if (verb === 'x' || verb === 'X') return pad(formatHex(value, directive, budget), directive, budget);
  if (verb !== 's' && verb !== 'v' && verb !== 'q') return undefined;

  const text = precision === undefined ? value : charactersOf(value, budget).slice(0, precision).join('');
  if (verb === 's' || (verb === 'v' && !flags.includes('#'))) return pad(text, directive, budget);
  budget.step(text.length);
  const raw = verb === 'q' && flags.includes('#') && fitsBackquotes(text);
  return pad(raw ? `\`${text}\`` : quote(text, '"', verb === 'q' && flags.includes('+')), directive, budget);
}
