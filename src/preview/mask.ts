import { CIPHERTEXT, MARKER_PREFIX } from '../api/ciphertext.js';
import { isJsonArray, isJsonObject, type Json, type JsonObject } from '../api/json.js';
import { withoutBookkeeping } from '../api/object.js';

export const MASK = '***';

/** A shorter secret is looked for only as a whole line, or it would blot out ordinary text. */
const MIN_TELLING_LENGTH = 4;
const FIELD_PREFIX = /^[\s-]*[\w./-]+: /;

/** `inSecret` is true for the values under a Secret's `data` and `stringData`. */
export type LineMask = (line: string, inSecret: boolean) => string;

/** A text such as `object-templates-raw` can hold a Secret as YAML, whose data is told by its indentation. */
function mapText(text: string, mask: LineMask, inSecret: boolean): string {
  const embedsSecret = /\bkind["']?:\s*["']?Secret\b/.test(text);
  let dataIndent = Infinity;
  const lines = text.split('\n').map((line) => {
    const indent = line.search(/\S/);
    if (indent >= 0 && indent <= dataIndent && !line.startsWith('{{', indent)) dataIndent = Infinity;
    const opensData = embedsSecret && /\b(data|stringData)["']?:/.test(line);
    if (opensData) dataIndent = Math.min(dataIndent, indent);
    return line && mask(line, inSecret || indent > dataIndent || (opensData && !/:\s*$/.test(line)));
  });
  return lines.join('\n');
}

function mapValue(value: Json, mask: LineMask, inSecret: boolean): Json {
  if (value === null) return value;
  if (isJsonArray(value)) return value.map((item) => mapValue(item, mask, inSecret));
  if (isJsonObject(value)) return mapLines(value, mask, inSecret);
  const text = mapText(String(value), mask, inSecret);
  return text === String(value) ? value : text;
}

/** Passes each line of each key and value through `mask`. */
export function mapLines(object: JsonObject, mask: LineMask, inSecret = false): JsonObject {
  const result = new Map<string, Json>();
  for (const [key, value] of Object.entries(object)) {
    if (value === undefined) continue;
    const shown = mapText(key, mask, false);
    const holdsSecrets = object.kind === 'Secret' && (key === 'data' || key === 'stringData');
    result.set(
      result.has(shown) ? `${shown} ${result.size}` : shown,
      mapValue(value, mask, inSecret || holdsSecrets),
    );
  }
  return Object.fromEntries(result);
}

export function linesOf(object: JsonObject): Set<string> {
  const lines = new Set<string>();
  mapLines(object, (line) => {
    lines.add(line);
    return line;
  });
  return lines;
}

export function maskCiphertext(text: string): string {
  return text.replace(CIPHERTEXT, () => MARKER_PREFIX + MASK);
}

/** Hides each line but the `safe` ones, and keeps a field's name if a safe line has it too. */
export function allowing(safe: Iterable<string>): (line: string) => string {
  const lines = new Set(Array.from(safe, maskCiphertext));
  const prefixes = new Set(Array.from(lines, (line) => FIELD_PREFIX.exec(line)?.[0]));
  return (line) => {
    if (lines.has(maskCiphertext(line))) return line;
    const prefix = FIELD_PREFIX.exec(line)?.[0] ?? '';
    return (prefixes.has(prefix) ? prefix : '') + MASK;
  };
}

/**
 * Hides ciphertext, a Secret's data and the `exposed` values. `decoy` is the same replica rendered from other
 * Secret values: a line that it lacks came from a Secret, however the template transformed it.
 */
export function secretMask(exposed: readonly string[], decoy?: JsonObject): LineMask {
  const allow = decoy && allowing(linesOf(decoy));
  const parts = new Set(exposed.flatMap((secret) => secret.split('\n').map((line) => line.trim())));
  const telling = [...parts]
    .filter((part) => part.length >= MIN_TELLING_LENGTH)
    .sort((left, right) => right.length - left.length);
  return (line, inSecret) => {
    const text = maskCiphertext(allow ? allow(line) : line);
    const isClear = text !== MARKER_PREFIX + MASK && !/^\s*\{\{.*\}\}\s*$/.test(text);
    if ((inSecret && isClear) || exposed.includes(line)) return MASK;
    return telling.reduce((masked, part) => masked.replaceAll(part, MASK), text);
  };
}

/** The Secret with each letter and digit of its values moved on by one, so that their shape stays. */
export function decoyOf(secret: JsonObject): JsonObject {
  if (!isJsonObject(secret.data)) return secret;
  const wraps: Readonly<Record<string, string>> = { z: 'a', Z: 'A', 9: '1' };
  const shift = (encoded: Json | undefined): string => {
    const text = Buffer.from(typeof encoded === 'string' ? encoded : '', 'base64').toString('latin1');
    const moved = text.replace(
      /[A-Za-z\d\x80-\xff]/g,
      (mark) => wraps[mark] ?? String.fromCharCode(mark < '\x80' ? mark.charCodeAt(0) + 1 : 0x5f),
    );
    return Buffer.from(moved === text ? `${text}x` : moved, 'latin1').toString('base64');
  };
  const data = Object.entries(secret.data).map(([key, value]): [string, string] => [key, shift(value)]);
  return { ...withoutBookkeeping(secret), data: Object.fromEntries(data) };
}
