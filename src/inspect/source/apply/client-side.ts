import {
  isJsonArray,
  isJsonObject,
  jsonEqual,
  objectAt,
  valueAt,
  type Json,
  type JsonObject,
} from '../../../api/json.js';

/** A JSON merge patch, which also removes what was applied last time and is no longer wanted. */
export function threeWayMerge(current: JsonObject, wanted: JsonObject, last: JsonObject): JsonObject {
  const result = new Map<string, Json | undefined>(Object.entries(current));
  for (const key of Object.keys(last)) if (valueAt(wanted, key) === undefined) result.delete(key);
  for (const [key, value] of Object.entries(wanted)) {
    if (value === null) result.delete(key);
    else if (isJsonObject(value))
      result.set(key, threeWayMerge(objectAt(current, key) ?? {}, value, objectAt(last, key) ?? {}));
    else if (value !== undefined) result.set(key, value);
  }
  return Object.fromEntries(result);
}

function withoutNulls(value: Json): Json {
  if (isJsonArray(value)) return value.map(withoutNulls);
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, member]) =>
      member === null || member === undefined ? [] : [[key, withoutNulls(member)]],
    ),
  );
}

/** kubectl patches only the lists that differ, and the server drops every `null` member from a list in a patch. */
export function asPatched(wanted: JsonObject, current: JsonObject | undefined): JsonObject {
  return Object.fromEntries(
    Object.entries(wanted).map(([key, value]) => {
      if (isJsonObject(value)) return [key, asPatched(value, objectAt(current, key))];
      return [
        key,
        isJsonArray(value) && !jsonEqual(value, valueAt(current, key)) ? withoutNulls(value) : value,
      ];
    }),
  );
}
