// Masks a replica line by line, for a preview that must still show which lines change.
import { CIPHERTEXT, MARKER_PREFIX } from '../../api/ciphertext.js';
import { isJsonArray, isJsonObject, type Json, type JsonObject } from '../../api/json.js';
import { withoutBookkeeping } from '../../api/object.js';
import { hideSpans } from './hide.js';
import { documentSearchOf } from './redact.js';
import type { SpellingSearch } from './search.js';
import { isSecretData, typedPartsOf, typedSecretsOf } from './typed-secrets.js';

export const MASK = '***';

/** A shorter secret is looked for only as a whole line, or it would blot out ordinary text. */
const MIN_TELLING_LENGTH = 4;
const NO_COPIES = documentSearchOf([], []);
const FIELD_PREFIX = /^[\s-]*[\w./-]+: /;

/** `inSecret` is true for a line that has part of a value under a Secret's `data` and `stringData`, or a copy. */
export type LineMask = (line: string, inSecret: boolean) => string;

interface Masking {
  readonly mask: LineMask;
  readonly copies: SpellingSearch;
}

function mapText(text: string, { mask, copies }: Masking, inData: boolean): string {
  const spans = [...(typedPartsOf(text, inData)?.spans ?? []), ...copies.find(text)];
  if (spans.length === 0 && !text.includes('\n')) return text && mask(text, false);
  const secret = new Uint8Array(text.length);
  for (const { start, end } of spans) secret.fill(1, start, end);
  let next = 0;
  const lines = text.split('\n').map((line) => {
    const start = next;
    next += line.length + 1;
    return line && mask(line, secret.subarray(start, start + line.length).includes(1));
  });
  return lines.join('\n');
}

function mapValue(value: Json, masking: Masking, inData: boolean): Json {
  if (value === null) return value;
  if (isJsonArray(value)) return value.map((item) => mapValue(item, masking, inData));
  if (isJsonObject(value)) return mapObject(value, masking, inData);
  const text = mapText(String(value), masking, inData);
  return text === String(value) ? value : text;
}

function mapObject(object: JsonObject, masking: Masking, inData: boolean): JsonObject {
  const [result, keyMasking] = [new Map<string, Json>(), { ...masking, copies: NO_COPIES }];
  for (const [key, value] of Object.entries(object)) {
    if (value === undefined) continue;
    const shown = mapText(key, keyMasking, false);
    result.set(
      result.has(shown) ? `${shown} ${result.size}` : shown,
      mapValue(value, masking, inData || isSecretData(object, key)),
    );
  }
  return Object.fromEntries(result);
}

/** Passes each line of each key and value through `mask`. */
export function mapLines(object: JsonObject, mask: LineMask): JsonObject {
  return mapObject(object, { mask, copies: documentSearchOf([], typedSecretsOf(object)) }, false);
}

/** The lines that `mapLines` would pass to its mask. */
export function linesOf(object: JsonObject): Set<string> {
  const lines = new Set<string>();
  const add = (text: string): void => {
    for (const line of text.includes('\n') ? text.split('\n') : [text]) if (line) lines.add(line);
  };
  const visit = (value: Json): void => {
    if (isJsonArray(value)) {
      value.forEach(visit);
    } else if (isJsonObject(value)) {
      for (const [key, member] of Object.entries(value)) {
        if (member === undefined) continue;
        add(key);
        visit(member);
      }
    } else if (value !== null) {
      add(String(value));
    }
  };
  visit(object);
  return lines;
}

export function maskCiphertext(text: string): string {
  return text.includes(MARKER_PREFIX) ? text.replace(CIPHERTEXT, () => MARKER_PREFIX + MASK) : text;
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
 * Hides ciphertext, a Secret's data and the `exposed` values. `decoy` is the same
 * replica rendered from other Secret values: a line that it lacks came from a Secret, however it was transformed.
 */
export function secretMask(exposed: readonly string[], decoy?: JsonObject): LineMask {
  const allow = decoy && allowing(linesOf(decoy));
  const parts = exposed.flatMap((secret) => secret.split('\n').map((line) => line.trim()));
  const search = documentSearchOf(
    parts.filter((part) => part.length >= MIN_TELLING_LENGTH),
    [],
  );
  return (line, inSecret) => {
    if (inSecret || exposed.includes(line)) return MASK;
    const text = maskCiphertext(allow ? allow(line) : line);
    return hideSpans(text, search.find(text), MASK);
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
