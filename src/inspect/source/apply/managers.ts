// Reads `metadata.managedFields`: who has written which fields of an object.
import {
  isJsonArray,
  isJsonObject,
  objectAt,
  stringAt,
  valueAt,
  type Json,
  type JsonObject,
} from '../../../api/json.js';

export interface Manager {
  readonly name: string;
  /** It used server-side apply. Any other created, replaced or patched the object. */
  readonly applies: boolean;
  /** In the `FieldsV1` format: `f:` leads a field's name, and `k:` the key of an item in a map list. */
  readonly fields: JsonObject;
}

/** It owns only kubectl's annotation, which server-side apply keeps up to date. */
const ANNOTATION_KEEPER = 'kubectl-last-applied';

/** Those that write a subresource are left out, since applying a file leaves the status alone. */
export function managersOf(object: JsonObject): Manager[] {
  const entries = valueAt(object, 'metadata', 'managedFields');
  return (isJsonArray(entries) ? entries : [])
    .filter((entry) => !stringAt(entry, 'subresource') && stringAt(entry, 'manager') !== ANNOTATION_KEEPER)
    .map((entry) => ({
      name: stringAt(entry, 'manager') ?? '',
      applies: stringAt(entry, 'operation') === 'Apply',
      fields: objectAt(entry, 'fieldsV1') ?? {},
    }));
}

/** The parts of these sets of fields that lie under one member. */
export function within(sets: readonly JsonObject[], member: string): JsonObject[] {
  return sets.map((fields) => objectAt(fields, member)).filter((fields) => fields !== undefined);
}

/** Whether the set has a value as a whole, and not member by member. */
export function isWhole(fields: JsonObject): boolean {
  return Object.keys(fields).length === 0;
}

/** Whether `fields` has some part of `value` that none of the `others` has. */
export function ownsAlone(
  value: Json | undefined,
  fields: JsonObject,
  others: readonly JsonObject[],
): boolean {
  if (!isJsonObject(value) || isWhole(fields)) return others.length === 0;
  return Object.entries(value).some(([key, member]) => {
    const own = objectAt(fields, `f:${key}`);
    return own !== undefined && member !== undefined && ownsAlone(member, own, within(others, `f:${key}`));
  });
}

/** The set of all of an object's fields. */
export function fieldsOf(object: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(object).map(([key, value]) => [`f:${key}`, isJsonObject(value) ? fieldsOf(value) : {}]),
  );
}
