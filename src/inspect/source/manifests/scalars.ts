import type { Json } from '../../../api/json.js';

type Scalar = Exclude<Json, object>;

const spelled = (value: Scalar, words: string): [string, Scalar][] =>
  words.split(' ').map((word) => [word, value]);

const WORDS: ReadonlyMap<string, Scalar> = new Map([
  ...spelled(true, 'y Y yes Yes YES true True TRUE on On ON'),
  ...spelled(false, 'n N no No NO false False FALSE off Off OFF'),
  ...spelled(null, ' ~ null Null NULL'),
  ...spelled(NaN, '.nan .NaN .NAN'),
  ...spelled(Infinity, '.inf .Inf .INF +.inf +.Inf +.INF'),
  ...spelled(-Infinity, '-.inf -.Inf -.INF'),
]);

const INTEGER = /^([-+]?)(0x[\da-f]+|0b[01]+|0o?[0-7]+|0|[1-9]\d*)$/i;
const FLOAT = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i;
const LONGEST_NUMBER = 400;

function integerOf(text: string): number | bigint | undefined {
  const [, sign, digits] = INTEGER.exec(text) ?? [];
  if (digits === undefined) return undefined;
  const magnitude = BigInt(digits.replace(/^0(?=\d)/, '0o'));
  if (magnitude >= 2n ** 64n) return undefined;
  const integer = sign === '-' ? -magnitude : magnitude;
  const needsBits = !Number.isSafeInteger(Number(integer)) && BigInt.asIntN(64, integer) === integer;
  return needsBits ? integer : Number(integer);
}

/** An unquoted scalar as kubectl reads it: YAML 1.1, in which timestamps and `1:20` stay strings. */
export function resolvePlain(text: string): Scalar {
  const word = WORDS.get(text);
  if (word !== undefined) return word;
  if (!/^[-+.\d]/.test(text) || text.length > LONGEST_NUMBER) return text;
  const digits = text.replaceAll('_', '');
  return integerOf(digits) ?? (FLOAT.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) : text);
}

/** Gives `undefined` if the text is not of the tag's type. A tag that YAML does not define makes a string. */
export function resolveTagged(tag: string, text: string): Scalar | undefined {
  const value = resolvePlain(text);
  switch (tag.replace('tag:yaml.org,2002:', '!!')) {
    case '!!null':
      return value === null ? value : undefined;
    case '!!bool':
      return typeof value === 'boolean' ? value : undefined;
    case '!!int':
      return typeof value === 'bigint' || Number.isInteger(value) ? value : undefined;
    case '!!float':
      return typeof value === 'bigint' || typeof value === 'number' ? Number(value) : undefined;
    case '!!binary':
      return /^[\sA-Za-z\d+/=]*$/.test(text) ? Buffer.from(text, 'base64').toString() : undefined;
    default:
      return text;
  }
}
