import type { Budget } from '../../limits.js';
import { TemplateError } from '../../template-error.js';
import { GoTime } from '../time/go-time.js';
import { fixedZone, UTC } from '../time/zone.js';
import type { Bytes } from '../values/bytes.js';
import { parseDecimal, parseIntegerLiteral } from '../values/convert.js';
import { fitsInt64, SizedInteger, typeOf, type Value } from '../values/value.js';
import { CORE_PREFIX } from './scan-properties.js';

const WORDS: ReadonlyMap<string, Value> = new Map(
  (
    [
      [null, ['', '~', 'null', 'Null', 'NULL']],
      [true, ['true', 'True', 'TRUE']],
      [false, ['false', 'False', 'FALSE']],
      [Infinity, ['.inf', '.Inf', '.INF', '+.inf', '+.Inf', '+.INF']],
      [-Infinity, ['-.inf', '-.Inf', '-.INF']],
      [NaN, ['.nan', '.NaN', '.NAN']],
    ] as const
  ).flatMap(([value, words]) => words.map((word): [string, Value] => [word, value])),
);

/** The tags that a scalar must live up to, by the Go type of its value. */
const TAG_OF_TYPE: ReadonlyMap<string, string> = new Map([
  ['<nil>', 'null'],
  ['bool', 'bool'],
  ['int', 'int'],
  ['uint64', 'int'],
  ['float64', 'float'],
  ['time.Time', 'timestamp'],
]);
const CHECKED_TAGS: ReadonlySet<string> = new Set(TAG_OF_TYPE.values());

const TIMESTAMP =
  /^(\d{4})-(\d\d?)-(\d\d?)(?:([Tt]| +)(\d\d?):(\d\d?):(\d\d?)(?:[.,](\d+))?(Z|[+-]\d\d:\d\d)?)?$/;

/** In seconds. Go allows one hour and one minute too many. */
function parseOffset(zone: string): number | undefined {
  if (zone === 'Z') return 0;
  const [hours, minutes] = [Number(zone.slice(1, 3)), Number(zone.slice(4))];
  if (hours > 24 || minutes > 60) return undefined;
  return (zone.startsWith('-') ? -60 : 60) * (hours * 60 + minutes);
}

function parseTimestamp(text: Bytes, budget: Budget | undefined): GoTime | undefined {
  const match = TIMESTAMP.exec(text);
  if (match === null) return undefined;
  const [, year, month, day, separator = ' ', hour = '0', minute = '0', second = '0', fraction = '', zone] =
    match;
  if (separator.startsWith(' ') !== (zone === undefined)) return undefined;
  if (Number(hour) > 23 || Number(minute) > 59 || Number(second) > 59) return undefined;
  const date = new Date(0);
  date.setUTCFullYear(Number(year), Number(month) - 1, Number(day));
  const offset = parseOffset(zone ?? 'Z');
  if (offset === undefined || date.getUTCMonth() !== Number(month) - 1) return undefined;
  const seconds = date.setUTCHours(Number(hour), Number(minute), Number(second)) / 1000 - offset;
  const nanoseconds = BigInt(seconds) * 1_000_000_000n + BigInt(fraction.slice(0, 9).padEnd(9, '0'));
  return new GoTime(nanoseconds, offset === 0 ? UTC : fixedZone(offset), budget);
}

function parseNumber(text: Bytes): Value | undefined {
  const digits = text.replaceAll('_', '');
  // After a leading point, an underscore must be between two digits.
  if (text.startsWith('.')) return /\D_|_(?!\d)/.test(text) ? undefined : parseDecimal(digits);
  // A sign may also follow the prefix, as in `0b-1`.
  const integer = parseIntegerLiteral(digits.replace(/^(0[bo])([+-])/, '$2$1'));
  if (integer === undefined) return parseDecimal(digits);
  if (fitsInt64(integer)) return integer;
  const isUnsigned = BigInt.asUintN(64, integer) === integer && !digits.includes('+');
  return isUnsigned ? new SizedInteger('uint64', integer) : parseDecimal(digits);
}

/** Types an unquoted scalar as go-yaml does: `010` is eight, but `yes` is a string. */
export function resolvePlain(text: Bytes, budget?: Budget): Value {
  const word = WORDS.get(text);
  if (word !== undefined) return word;
  if (!/^[\d+.-]/.test(text)) return text;
  return parseTimestamp(text, budget) ?? parseNumber(text) ?? text;
}

function decodeBinary(text: Bytes): Bytes {
  const encoded = text.replace(/[\r\n]+/g, '');
  if (encoded.length % 4 !== 0 || !/^[A-Za-z\d+/]*={0,2}$/.test(encoded)) {
    throw new TemplateError('yaml: !!binary value contains invalid base64 data');
  }
  return Buffer.from(encoded, 'base64').toString('latin1');
}

/** With an unknown tag, a scalar is a string. */
export function resolveTagged(text: Bytes, tag: Bytes, budget: Budget): Value {
  const name = tag.startsWith(CORE_PREFIX) ? tag.slice(CORE_PREFIX.length) : '';
  if (name === 'binary') return decodeBinary(text);
  if (!CHECKED_TAGS.has(name)) return text;
  const value = resolvePlain(text, budget);
  if (name === 'float' && typeof value === 'bigint') return Number(value);
  const found = TAG_OF_TYPE.get(typeOf(value)) ?? 'str';
  if (found !== name) throw new TemplateError(`yaml: cannot decode !!${found} as a !!${name}`);
  return value;
}
