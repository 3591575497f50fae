import {
  canonicalJson,
  isJsonArray,
  isJsonObject,
  valueAt,
  type Json,
  type JsonObject,
} from '../../../api/json.js';
import { isOrdered, ITEM, type Path } from './lists.js';
import type { Work } from './work.js';

/** Text that is equal for values that differ only in the order of lists. With `path`, ordered lists keep theirs. */
export function* equivalenceText(value: Json, path?: Path): Work<string> {
  const parts: string[] = [];
  let text: string;
  if (isJsonArray(value)) {
    const itemPath = path && [...path, ITEM];
    for (const item of value) parts.push(yield* equivalenceText(item, itemPath));
    text = `[${(path && isOrdered(path) ? parts : parts.sort()).join(',')}]`;
  } else if (isJsonObject(value)) {
    for (const [key, member] of Object.entries(value)) {
      if (member !== undefined)
        parts.push(`${JSON.stringify(key)}:${yield* equivalenceText(member, path && [...path, key])}`);
    }
    text = `{${parts.sort().join(',')}}`;
  } else {
    text = canonicalJson(value);
  }
  yield 1 + text.length / 256;
  return text;
}

/** The keys that lead to each difference, as far as the first list. With `kind`, an order can be a difference. */
export function* differingFields(left: JsonObject, right: JsonObject, kind?: string): Work<string[][]> {
  const found: string[][] = [];
  function* visit(one: Json | undefined, other: Json | undefined, keys: string[]): Work<void> {
    yield 1 + keys.length;
    if (one === other) return;
    const [first, second] = [one ?? {}, other ?? {}];
    if (isJsonObject(first) && isJsonObject(second)) {
      const before = found.length;
      for (const key of [...new Set([...Object.keys(first), ...Object.keys(second)])].sort())
        yield* visit(valueAt(one, key), valueAt(other, key), [...keys, key]);
      if (found.length === before && !(isJsonObject(one) && isJsonObject(other))) found.push(keys);
      return;
    }
    const path = kind === undefined ? undefined : [kind, ...keys];
    const isSame =
      one !== undefined &&
      other !== undefined &&
      (yield* equivalenceText(one, path)) === (yield* equivalenceText(other, path));
    if (!isSame) found.push(keys);
  }
  yield* visit(left, right, []);
  return found;
}
