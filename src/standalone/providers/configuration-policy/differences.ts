import {
  canonicalJson,
  isJsonArray,
  isJsonObject,
  valueAt,
  type Json,
  type JsonObject,
} from '../../../api/json.js';
import { isOrdered, ITEM, type Path } from './lists.js';

/** Text that is equal for values that differ only in the order of lists. With `path`, ordered lists keep theirs. */
export function equivalenceText(value: Json, path?: Path): string {
  if (isJsonArray(value)) {
    const itemPath = path && [...path, ITEM];
    const items = value.map((item) => equivalenceText(item, itemPath));
    return `[${(path && isOrdered(path) ? items : items.sort()).join(',')}]`;
  }
  if (!isJsonObject(value)) return canonicalJson(value);
  const members = Object.entries(value).flatMap(([key, member]) =>
    member === undefined ? [] : [`${JSON.stringify(key)}:${equivalenceText(member, path && [...path, key])}`],
  );
  return `{${members.sort().join(',')}}`;
}

/** The keys that lead to each difference, as far as the first list. With `kind`, an order can be a difference. */
export function differingFields(left: JsonObject, right: JsonObject, kind?: string): string[][] {
  const visit = (one: Json | undefined, other: Json | undefined, keys: string[]): string[][] => {
    if (one === other) return [];
    const [first, second] = [one ?? {}, other ?? {}];
    if (isJsonObject(first) && isJsonObject(second)) {
      const members = [...new Set([...Object.keys(first), ...Object.keys(second)])].sort();
      const found = members.flatMap((key) => visit(valueAt(one, key), valueAt(other, key), [...keys, key]));
      return found.length > 0 || (isJsonObject(one) && isJsonObject(other)) ? found : [keys];
    }
    if (one === undefined || other === undefined) return [keys];
    const path = kind === undefined ? undefined : [kind, ...keys];
    return equivalenceText(one, path) === equivalenceText(other, path) ? [] : [keys];
  };
  return visit(left, right, []);
}
