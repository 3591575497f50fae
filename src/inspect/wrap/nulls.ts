import { isJsonArray, isJsonObject, objectAt, stringAt, type Json, type JsonObject } from '../../api/json.js';
import { CRDS, groupOf } from '../../api/resources.js';

/** In these maps of strings, an API server stores a null as the empty string. */
const STRING_MAPS: readonly string[] = [
  'labels',
  'annotations',
  'matchLabels',
  'nodeSelector',
  'data',
  'binaryData',
  'stringData',
];

function inValue(value: Json, field: string): Json {
  if (isJsonArray(value)) return value.map((item) => inValue(item, ''));
  return isJsonObject(value) ? inMap(value, field) : value;
}

function inMap(map: JsonObject, field: string): JsonObject {
  const members = Object.entries(map).flatMap(([key, member]): [string, Json][] => {
    if (member === null) return STRING_MAPS.includes(field) ? [[key, '']] : [];
    return member === undefined ? [] : [[key, inValue(member, key)]];
  });
  return Object.fromEntries(members);
}

/**
 * Reads each null as an API server does at a create. Left in, `replicas: null` would have a policy reset the field for
 * ever. A custom kind keeps the nulls outside its metadata, since its schema may give them a meaning.
 */
export function withNullsResolved(object: JsonObject): JsonObject {
  const group = groupOf({ apiVersion: stringAt(object, 'apiVersion') ?? '' });
  const isBuiltIn = (!group.includes('.') || group.endsWith('.k8s.io')) && group !== groupOf(CRDS);
  if (isBuiltIn) return inMap(object, '');
  return { ...object, metadata: inMap(objectAt(object, 'metadata') ?? {}, 'metadata') };
}
