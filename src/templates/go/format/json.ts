import type { Json } from '../../../api/json.js';
import { checkDepth, type Budget } from '../../limits.js';
import { TemplateError } from '../../template-error.js';
import { characters, codePointOf, toText, type Bytes } from '../values/bytes.js';
import { checkFinite } from '../values/export-json.js';
import { importJson } from '../values/import-json.js';
import { TextBuilder } from '../values/text-builder.js';
import { Dict, List, SizedInteger, Struct, type Data, type Value } from '../values/value.js';
import { hex } from './quote.js';

export interface JsonStyle {
  readonly escapeHtml?: boolean;
  readonly pretty?: boolean;
  /** A nil map is `{}` and a nil list `[]`, where Go has `null`. */
  readonly nilAsEmpty?: boolean;
}

const PARSED_BYTES_PER_STEP = 2;

function escapeUnsafe(character: Bytes): Bytes {
  const point = codePointOf(character);
  if (point === undefined) return '\\ufffd';
  return point === 0x2028 || point === 0x2029 ? `\\u${hex(point, 4)}` : character;
}

function encodeString(text: Bytes, style: JsonStyle, budget: Budget): Bytes {
  budget.read(text.length * 4);
  const encoded = JSON.stringify(text).replace(/[\x80-\xff]+/g, (run) => {
    budget.step(run.length + 2);
    return characters(run).map(escapeUnsafe).join('');
  });
  if (style.escapeHtml !== true) return encoded;
  return encoded.replace(/[<>&]/g, (character) => {
    budget.step(2);
    return `\\u${hex(character.charCodeAt(0), 4)}`;
  });
}

function encodeScalar(value: Exclude<Data, List | Dict>, style: JsonStyle, budget: Budget): Bytes {
  if (typeof value === 'string') return encodeString(value, style, budget);
  if (value instanceof SizedInteger) return String(value.value);
  if (typeof value === 'number') checkFinite(value);
  return Object.is(value, -0) ? '-0' : String(value);
}

/** As Go's `encoding/json` writes it, with keys in byte order. */
export function encodeJson(root: Value, style: JsonStyle, budget: Budget): Bytes {
  const out = new TextBuilder(budget);
  const lineAt = (depth: number): string => (style.pretty === true ? `\n${'  '.repeat(depth)}` : '');
  const colon = style.pretty === true ? ': ' : ':';

  function write(value: Value, depth: number): void {
    checkDepth(depth);
    if (value instanceof Struct) write(value.toData(), depth);
    else if (!(value instanceof List || value instanceof Dict))
      out.append(encodeScalar(value, style, budget));
    else if (value.isNil && style.nilAsEmpty !== true) out.append('null');
    else writeCollection(value, depth);
  }

  function writeCollection(value: List | Dict, depth: number): void {
    let count = 0;
    const writeMember = (label: Bytes, member: Value): void => {
      out.append((count++ > 0 ? ',' : '') + lineAt(depth + 1) + label);
      write(member, depth + 1);
    };
    if (value instanceof List) {
      out.append('[');
      for (const item of value.items) writeMember('', item);
    } else {
      out.append('{');
      for (const [key, item] of value.entries(budget))
        writeMember(encodeString(key, style, budget) + colon, item);
    }
    out.append((count > 0 ? lineAt(depth) : '') + (value instanceof List ? ']' : '}'));
  }

  write(root, 0);
  return out.text;
}

/** Only for what `JSON.parse` gave, whose members need no check. */
function isParsedJson(value: unknown): value is Json {
  return value !== undefined;
}

/** A number beyond the range of a float has a long exponent or very many digits. */
const MAY_OVERFLOW = /\de\+?\d{3}|(?<!\d)\d{200}/i;

function refuseOverflow(_key: string, value: unknown): unknown {
  if (typeof value === 'number') checkFinite(value);
  return value;
}

/** Every number is a float. The error does not quote the text, of which redaction would miss a fragment. */
export function decodeJson(text: Bytes, budget: Budget): Value {
  budget.step(text.length / PARSED_BYTES_PER_STEP);
  let parsed: unknown;
  try {
    parsed = JSON.parse(toText(text), MAY_OVERFLOW.test(text) ? refuseOverflow : undefined);
  } catch {
    parsed = undefined;
  }
  if (!isParsedJson(parsed)) throw new TemplateError('the text is not valid JSON');
  return importJson(parsed, { budget, floatsOnly: true });
}
