import {
  isJsonArray,
  isJsonObject,
  objectAt,
  valueAt,
  type Json,
  type JsonObject,
} from '../../../api/json.js';
import type { FieldPath } from '../../source/manifests/manifest.js';
import { error, listAt, spellPath, type Problem } from '../finding.js';
import { typeError, valueErrors } from './constraints.js';

/** One of a schema's `x-kubernetes-validations`, with the value that it is about. */
export interface PendingRule {
  readonly validation: Json;
  readonly self: Json;
  readonly path: FieldPath;
}

export function schemaError(path: FieldPath, errorMessage: string): Problem {
  return error('schema', path, `${spellPath(path) || 'the object'} ${errorMessage}`);
}

/** As an API server does before it validates: nulls go, and defaults come. */
export function withDefaults(schema: JsonObject | undefined, value: Json): Json {
  if (!schema) return value;
  if (isJsonArray(value)) return value.map((item) => withDefaults(objectAt(schema, 'items'), item));
  if (!isJsonObject(value)) return value;
  const keys = new Set([...Object.keys(value), ...Object.keys(objectAt(schema, 'properties') ?? {})]);
  return Object.fromEntries(
    [...keys].flatMap((key) => {
      const property = objectAt(schema, 'properties', key);
      const member = valueAt(value, key) ?? property?.default;
      return member === undefined ? [] : [[key, withDefaults(property, member)]];
    }),
  );
}

/** Checks a value against a CRD's structural schema, as strictly as `kubectl apply`. */
export class SchemaWalk {
  readonly problems: Problem[] = [];
  readonly rules: PendingRule[] = [];

  /** An alternative under `oneOf` and its kin lists only some fields, so it is not `strict`. */
  constructor(private readonly strict = true) {}

  visit(schema: JsonObject, value: Json, path: FieldPath): this {
    if (value === null && schema.nullable === true) return this;
    const before = this.problems.length;
    const mistyped = typeError(schema, value);
    for (const errorMessage of mistyped ? [mistyped] : valueErrors(schema, value))
      this.problems.push(schemaError(path, errorMessage));
    if (mistyped) return this;
    if (isJsonObject(value)) this.#members(schema, value, path);
    else if (isJsonArray(value))
      for (const [index, item] of value.entries())
        this.visit(objectAt(schema, 'items') ?? {}, item, [...path, index]);
    if (this.problems.length > before) return this;
    this.#alternatives(schema, value, path);
    for (const validation of listAt(schema, 'x-kubernetes-validations'))
      this.rules.push({ validation, self: value, path });
    return this;
  }

  #members(schema: JsonObject, object: JsonObject, path: FieldPath): void {
    for (const key of listAt(schema, 'required'))
      if (typeof key === 'string' && valueAt(object, key) === undefined)
        this.problems.push(schemaError([...path, key], 'is required'));
    const open =
      !this.strict ||
      schema['x-kubernetes-preserve-unknown-fields'] === true ||
      schema.additionalProperties === true;
    for (const [key, member = null] of Object.entries(object)) {
      const property = objectAt(schema, 'properties', key) ?? objectAt(schema, 'additionalProperties');
      if (property) this.visit(property, member, [...path, key]);
      else if (!open) {
        const known = Object.keys(objectAt(schema, 'properties') ?? {}).join(', ');
        this.problems.push(
          schemaError([...path, key], `is an unknown field${known && `; there are ${known}`}`),
        );
      }
    }
  }

  #alternatives(schema: JsonObject, value: Json, path: FieldPath): void {
    const errorMessagesOf = (alternative: Json): Problem[] =>
      new SchemaWalk(false).visit(objectAt(alternative) ?? {}, value, path).problems;
    for (const alternative of listAt(schema, 'allOf')) this.problems.push(...errorMessagesOf(alternative));
    if (schema.not && errorMessagesOf(schema.not).length === 0)
      this.problems.push(schemaError(path, 'must be of another form'));
    for (const keyword of ['anyOf', 'oneOf']) {
      const results = listAt(schema, keyword).map(errorMessagesOf);
      const fitting = results.filter((errorMessages) => errorMessages.length === 0).length;
      if (results.length === 0 || fitting === 1 || (fitting > 1 && keyword === 'anyOf')) continue;
      const ways = results
        .map((errorMessages) => errorMessages.map(({ message }) => message).join(' and '))
        .join(', or ');
      this.problems.push(
        fitting > 0 ? schemaError(path, 'fits more than one of its forms') : error('schema', path, ways),
      );
    }
  }
}
