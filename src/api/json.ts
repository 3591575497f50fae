import { MAX_JSON_DEPTH, tooDeepMessage } from './json-size.js';

/** A JSON value. An integer that a `number` cannot hold exactly is a `bigint`, as Kubernetes has 64 bits. */
export type Json = null | boolean | number | bigint | string | readonly Json[] | JsonObject;

/** A member that is `undefined` is absent: it is never sent and never compared. */
export interface JsonObject {
  readonly [key: string]: Json | undefined;
}

/** For values that came out of a JSON parser: it does not look at the members. */
export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function isJsonArray(value: Json | undefined): value is readonly Json[] {
  return Array.isArray(value);
}

/** Follows own members only, so no path reaches a prototype. */
export function valueAt(value: Json | undefined, ...path: readonly string[]): Json | undefined {
  let current = value;
  for (const key of path) {
    if (!isJsonObject(current) || !Object.hasOwn(current, key)) return undefined;
    current = current[key];
  }
  return current;
}

export function stringAt(value: Json | undefined, ...path: readonly string[]): string | undefined {
  const found = valueAt(value, ...path);
  return typeof found === 'string' ? found : undefined;
}

export function objectAt(value: Json | undefined, ...path: readonly string[]): JsonObject | undefined {
  const found = valueAt(value, ...path);
  return isJsonObject(found) ? found : undefined;
}

/** Compact JSON with sorted keys: equal values give equal text. */
export function canonicalJson(value: Json): string {
  // A value that is within the limit may be wrapped in others.
  const levels = 2 * MAX_JSON_DEPTH;
  const ordered = inKeyOrder(value, levels);
  return ordered === undefined ? canonicalJsonWithin(value, levels) : JSON.stringify(ordered);
}

/** JavaScript moves keys that look like numbers to the front, and `__proto__` cannot be assigned. */
const isAwkwardKey = (key: string): boolean => (key >= '0' && key < ':') || key === '__proto__';

/**
 * The value with the keys of each map in order, for the built-in encoder, which is several times as fast. A server
 * sends them so, and only the other parts are copied. It is `undefined` for what that encoder cannot write.
 */
function inKeyOrder(value: Json, levels: number): Json | undefined {
  if (typeof value !== 'object' || value === null) return typeof value === 'bigint' ? undefined : value;
  if (levels === 0) return undefined;
  if (isJsonArray(value)) {
    let items: Json[] | undefined;
    for (const [index, item] of value.entries()) {
      const ordered = inKeyOrder(item, levels - 1);
      if (ordered === undefined) return undefined;
      if (ordered !== item) (items ??= [...value])[index] = ordered;
    }
    return items ?? value;
  }
  let changed: Map<string, Json> | undefined;
  let [last, isSorted] = ['', true];
  const keys = Object.keys(value);
  for (const key of keys) {
    const member = value[key];
    isSorted &&= last <= key;
    last = key;
    if (member === undefined || typeof member === 'string') continue;
    const ordered = inKeyOrder(member, levels - 1);
    if (ordered === undefined) return undefined;
    if (ordered !== member) (changed ??= new Map()).set(key, ordered);
  }
  if (isSorted && !changed) return value;
  if (keys.some(isAwkwardKey)) return undefined;
  const copy: Record<string, Json | undefined> = {};
  for (const key of keys.sort()) copy[key] = changed?.get(key) ?? value[key];
  return copy;
}

function canonicalJsonWithin(value: Json, levels: number): string {
  if (typeof value === 'bigint') return value.toString();
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  if (levels === 0) throw new Error(tooDeepMessage('the value'));
  if (isJsonArray(value)) return `[${value.map((item) => canonicalJsonWithin(item, levels - 1)).join(',')}]`;
  let members = '';
  for (const key of Object.keys(value).sort()) {
    const member = value[key];
    if (member !== undefined)
      members += `${members && ','}${JSON.stringify(key)}:${canonicalJsonWithin(member, levels - 1)}`;
  }
  return `{${members}}`;
}

/** It does not recurse, since caches compare objects of any depth with it. */
export function jsonEqual(left: Json | undefined, right: Json | undefined): boolean {
  const pending = [left, right];
  while (pending.length > 0) {
    const other = pending.pop();
    const one = pending.pop();
    if (one !== other && !pairMembers(one, other, pending)) return false;
  }
  return true;
}

/** Adds each pair of members that has yet to be compared. Returns false if the two differ in shape. */
function pairMembers(one: Json | undefined, other: Json | undefined, pending: (Json | undefined)[]): boolean {
  if (isJsonArray(one)) {
    if (!isJsonArray(other) || one.length !== other.length) return false;
    one.forEach((item, index) => pending.push(item, other[index]));
    return true;
  }
  if (!isJsonObject(one) || !isJsonObject(other)) return false;
  for (const key of Object.keys(one))
    pending.push(one[key], Object.hasOwn(other, key) ? other[key] : undefined);
  return Object.keys(other).every((key) => other[key] === undefined || Object.hasOwn(one, key));
}
