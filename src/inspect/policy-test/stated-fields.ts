// Compares an object with the fields that an expectation states. It shares no logic with the providers under test.
import { isJsonArray, isJsonObject, objectAt, valueAt, type Json, type JsonObject } from '../../api/json.js';
import { without } from '../../api/object.js';
import { SECRETS } from '../../api/resources.js';
import { isOfKind, kindOf } from './member/kinds.js';

/** A stated null stands for a field that is absent. */
function withoutNulls(value: Json): Json {
  if (isJsonArray(value)) return value.map(withoutNulls);
  return isJsonObject(value) ? objectWithoutNulls(value) : value;
}

function objectWithoutNulls(object: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(object).flatMap(([key, value]) =>
      value === null || value === undefined ? [] : [[key, withoutNulls(value)]],
    ),
  );
}

/** A list keeps all of its items, so that one too many is a difference. */
function narrowed(found: Json, stated: Json | undefined): Json {
  if (isJsonArray(found) && isJsonArray(stated))
    return found.map((item, index) => narrowed(item, stated[index]));
  return isJsonObject(found) && isJsonObject(stated) ? narrowedObject(found, stated) : found;
}

function narrowedObject(found: JsonObject, stated: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(stated).flatMap(([key, wanted]) => {
      const value = valueAt(found, key) ?? null;
      return value === null ? [] : [[key, narrowed(value, wanted)]];
    }),
  );
}

function withEncodedData(stated: JsonObject): JsonObject {
  const clear = isOfKind(kindOf(stated), SECRETS) ? objectAt(stated, 'stringData') : undefined;
  if (!clear) return stated;
  const encoded = Object.entries(clear).map(([key, value]): [string, Json | undefined] => [
    key,
    typeof value === 'string' ? Buffer.from(value).toString('base64') : value,
  ]);
  return {
    ...without(stated, 'stringData'),
    data: { ...objectAt(stated, 'data'), ...Object.fromEntries(encoded) },
  };
}

/** The two are equal exactly if the object has the stated fields. */
export function comparablePair(
  stated: JsonObject,
  object: JsonObject,
): Record<'expected' | 'found', JsonObject> {
  const wanted = withEncodedData(stated);
  return { expected: objectWithoutNulls(wanted), found: narrowedObject(object, wanted) };
}
