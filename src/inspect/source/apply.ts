import { decodeObject } from '../../api/json-codec.js';
import { isJsonObject, objectAt, stringAt, valueAt, type Json, type JsonObject } from '../../api/json.js';
import { without } from '../../api/object.js';
import { MANAGED_CLUSTERS } from '../../api/resources.js';
import { ANNOTATIONS } from '../../api/well-known.js';

const SERVER_FIELDS = ['uid', 'resourceVersion', 'generation', 'creationTimestamp', 'managedFields'];

/** A JSON merge patch, which also removes what was applied last time and is no longer wanted. */
function merge(current: JsonObject, wanted: JsonObject, last: JsonObject): JsonObject {
  const result = new Map<string, Json | undefined>(Object.entries(current));
  for (const key of Object.keys(last)) if (valueAt(wanted, key) === undefined) result.delete(key);
  for (const [key, value] of Object.entries(wanted)) {
    if (value === null) result.delete(key);
    else if (isJsonObject(value))
      result.set(key, merge(objectAt(current, key) ?? {}, value, objectAt(last, key) ?? {}));
    else if (value !== undefined) result.set(key, value);
  }
  return Object.fromEntries(result);
}

function lastAppliedOf(object: JsonObject | undefined): JsonObject {
  try {
    return decodeObject(stringAt(object, 'metadata', 'annotations', ANNOTATIONS.lastApplied) ?? '{}');
  } catch {
    return {};
  }
}

/** kubectl always sends annotations, its own among them, so leaving them out never removes those of others. */
function asSent(object: JsonObject): JsonObject {
  const metadata = without(objectAt(object, 'metadata') ?? {}, ...SERVER_FIELDS);
  const annotations = objectAt(metadata, 'annotations') ?? {};
  return { ...without(object, 'status'), metadata: { ...metadata, annotations } };
}

function withStringData(secret: JsonObject): JsonObject {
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

/** The defaults that a template can see. Those of the placement kinds are filled in by their parsers. */
function asStored(object: JsonObject): JsonObject {
  const { apiVersion, kind } = object;
  if (apiVersion === 'v1' && kind === 'Secret') return withoutEmpty(withStringData(object), 'data');
  if (apiVersion === 'v1' && kind === 'ConfigMap') return withoutEmpty(object, 'data', 'binaryData');
  if (apiVersion === MANAGED_CLUSTERS.apiVersion && kind === MANAGED_CLUSTERS.kind)
    return { ...object, spec: { leaseDurationSeconds: 60, ...objectAt(object, 'spec') } };
  return object;
}

/** What the hub holds after `kubectl apply`, which leaves the status as it is. */
export function applied(wanted: JsonObject, current: JsonObject | undefined): JsonObject {
  const merged = merge(current ?? {}, asSent(wanted), asSent(lastAppliedOf(current)));
  const metadata = withoutEmpty(objectAt(merged, 'metadata') ?? {}, 'labels', 'annotations');
  return asStored({ ...merged, metadata });
}
