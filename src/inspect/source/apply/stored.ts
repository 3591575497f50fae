import {
  isJsonArray,
  isJsonObject,
  objectAt,
  stringAt,
  valueAt,
  type Json,
  type JsonObject,
} from '../../../api/json.js';
import { without } from '../../../api/object.js';
import { groupOf } from '../../../api/resources.js';
import { CrdCatalog } from '../../lint/schema/crds.js';

let catalog: CrdCatalog | undefined;

export function withStringData(secret: JsonObject): JsonObject {
  const encoded = Object.entries(objectAt(secret, 'stringData') ?? {}).map(
    ([key, value]): [string, string] => {
      if (typeof value !== 'string') throw new Error(`stringData.${key} must be a string`);
      return [key, Buffer.from(value).toString('base64')];
    },
  );
  const data = { ...objectAt(secret, 'data'), ...Object.fromEntries(encoded) };
  return { type: 'Opaque', ...without(secret, 'stringData'), data };
}

function withoutEmpty(object: JsonObject, ...keys: readonly string[]): JsonObject {
  return without(object, ...keys.filter((key) => Object.keys(objectAt(object, key) ?? {}).length === 0));
}

function defaultedValue(schema: JsonObject | undefined, value: Json): Json {
  if (!schema) return value;
  if (isJsonArray(value)) return value.map((item) => defaultedValue(objectAt(schema, 'items'), item));
  return isJsonObject(value) ? defaulted(schema, value) : value;
}

/** A `null` stays only where the schema allows it or says nothing, as inside a policy's template. */
function defaulted(schema: JsonObject | undefined, object: JsonObject): JsonObject {
  const result = new Map(Object.entries(object));
  for (const key of Object.keys(objectAt(schema, 'properties') ?? {})) {
    const property = objectAt(schema, 'properties', key);
    const given = valueAt(object, key);
    if (given === null && property?.nullable === true) continue;
    const value = given ?? property?.default;
    if (value === undefined) result.delete(key);
    else result.set(key, defaultedValue(property, value));
  }
  return Object.fromEntries(result);
}

/** An object as the server stores it, with the defaults of Secrets and of the CRDs that we ship. */
export function asStored(sent: JsonObject): JsonObject {
  const metadata = withoutEmpty(objectAt(sent, 'metadata') ?? {}, 'labels', 'annotations');
  const object = { ...sent, metadata };
  const [apiVersion, kind] = [stringAt(sent, 'apiVersion') ?? '', stringAt(sent, 'kind') ?? ''];
  if (apiVersion === 'v1' && kind === 'Secret') return withoutEmpty(withStringData(object), 'data');
  if (apiVersion === 'v1' && kind === 'ConfigMap') return withoutEmpty(object, 'data', 'binaryData');
  const group = groupOf({ apiVersion });
  if (!group) return object;
  catalog ??= new CrdCatalog();
  return defaulted(catalog.find(group, kind)?.schemas.get(apiVersion.slice(group.length + 1)), object);
}
