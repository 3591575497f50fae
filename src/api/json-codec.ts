import { randomUUID } from 'node:crypto';
import { isContainer } from './json-size.js';
import { canonicalJson, isJsonObject, type Json, type JsonObject } from './json.js';

/** It also matches inside strings. */
const LONG_INTEGER = /([:,[]\s*)(-?[1-9]\d{15,18})(?=\s*[,\]}])/g;
/** A quicker test, which most texts fail. */
const MANY_DIGITS = /\d{16}/;
/** Begins a string that stands for an integer. No sender can know it. */
const INTEGER_MARK = randomUUID();

function needsBigint(digits: string): boolean {
  const integer = BigInt(digits);
  return !Number.isSafeInteger(Number(digits)) && BigInt.asIntN(64, integer) === integer;
}

/** The position after the string that opens at `quote`. */
export function endOfString(text: string, quote: number): number {
  for (let end = text.indexOf('"', quote + 1); end >= 0; end = text.indexOf('"', end + 1)) {
    let backslashes = 0;
    while (text[end - 1 - backslashes] === '\\') backslashes++;
    if (backslashes % 2 === 0) return end + 1;
  }
  return text.length;
}

/** Turns each integer that a `number` would round into a marked string. `undefined` if there is none. */
function markIntegers(text: string): string | undefined {
  const parts: string[] = [];
  let [copied, outsideFrom, quote] = [0, 0, text.indexOf('"')];
  for (const { index, 1: lead = '', 2: digits = '' } of text.matchAll(LONG_INTEGER)) {
    while (quote >= 0 && quote < index) {
      outsideFrom = endOfString(text, quote);
      quote = text.indexOf('"', outsideFrom);
    }
    if (index < outsideFrom || !needsBigint(digits)) continue;
    parts.push(text.slice(copied, index + lead.length), `"${INTEGER_MARK}${digits}"`);
    copied = index + lead.length + digits.length;
  }
  return parts.length > 0 ? parts.join('') + text.slice(copied) : undefined;
}

/** A reviver would do this too, but it recurses, and so fails on a deep value. */
function restoreIntegers(root: object): void {
  const pending = [root];
  for (let container = pending.pop(); container; container = pending.pop()) {
    const members: Iterable<[number | string, unknown]> = Array.isArray(container)
      ? container.entries()
      : Object.entries(container);
    for (const [key, member] of members) {
      if (isContainer(member)) pending.push(member);
      else if (typeof member === 'string' && member.startsWith(INTEGER_MARK))
        Reflect.set(container, key, BigInt(member.slice(INTEGER_MARK.length)));
    }
  }
}

/** Keeps 64-bit integers exact, and takes any depth. The error never quotes the text, which may hold a secret. */
export function decodeObject(text: string): JsonObject {
  const marked = MANY_DIGITS.test(text) ? markIntegers(text) : undefined;
  let value: unknown;
  try {
    value = JSON.parse(marked ?? text);
  } catch {
    throw new Error('the text is not valid JSON');
  }
  if (!isJsonObject(value)) throw new Error('the text is not a JSON object');
  if (marked !== undefined) restoreIntegers(value);
  return value;
}

export function encodeJson(value: Json): string {
  try {
    return JSON.stringify(value);
  } catch {
    // The built-in encoder refuses a bigint.
    return canonicalJson(value);
  }
}

/** Indented for a reader, with the keys in their own order. */
export function encodeIndentedJson(value: Json): string {
  const mark = (_: string, member: unknown): unknown =>
    typeof member === 'bigint' ? `${INTEGER_MARK}${member}` : member;
  return JSON.stringify(value, mark, 2).replace(new RegExp(`"${INTEGER_MARK}(-?\\d+)"`, 'g'), '$1');
}
