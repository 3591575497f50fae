// The in-memory member refuses the usual mistakes in metadata, and in the kinds that have no spec to speak of.
import { objectAt, type JsonObject } from '../../../api/json.js';
import { versionOf } from '../../../api/object.js';
import { NAMESPACES, type Resource } from '../../../api/resources.js';
import { ApiError } from '../../../kube/errors.js';
import { OBJECT_NAME } from '../../source/manifests/names.js';
import { groupKindOf, isOfKind } from './kinds.js';

const OWN_FIELDS: ReadonlyMap<string, readonly string[]> = new Map([
  ['/ConfigMap', ['data', 'binaryData', 'immutable']],
  ['/Namespace', ['spec', 'status']],
  ['/Secret', ['data', 'stringData', 'type', 'immutable']],
  ['/ServiceAccount', ['secrets', 'imagePullSecrets', 'automountServiceAccountToken']],
]);
const METADATA_FIELDS = `annotations creationTimestamp deletionGracePeriodSeconds deletionTimestamp finalizers
  generateName generation labels managedFields name namespace ownerReferences resourceVersion selfLink uid`.split(
  /\s+/,
);
const BASE64 = /^[A-Za-z\d+/]*={0,2}$/;
const DATA_KEY = /^[\w.-]{1,253}$/;
const LABEL_VALUE = /^(?:[A-Za-z\d](?:[\w.-]{0,61}[A-Za-z\d])?)?$/;

/** Whether the in-memory member knows the kind's fields and defaults. */
export function isValidatedInMemory(resource: Resource): boolean {
  return OWN_FIELDS.has(groupKindOf(resource));
}

function checkFields(object: JsonObject, known: readonly string[], prefix: string): void {
  const [unknown] =
    Object.entries(object).find(([key, value]) => value !== undefined && !known.includes(key)) ?? [];
  if (unknown !== undefined)
    throw new ApiError(400, 'BadRequest', `strict decoding error: unknown field "${prefix}${unknown}"`);
}

/** The entries of a map of strings. */
function stringsAt(object: JsonObject, ...path: readonly string[]): [string, string][] {
  return Object.entries(objectAt(object, ...path) ?? {}).map(([key, value]) => {
    const text = value ?? '';
    if (typeof text !== 'string')
      throw new ApiError(400, 'BadRequest', `${[...path, key].join('.')} must be a string`);
    return [key, text];
  });
}

function isBase64(text: string): boolean {
  const joined = text.replace(/[\r\n]/g, '');
  return joined.length % 4 === 0 && BASE64.test(joined);
}

/** Throws as a server does. The error quotes no value. */
export function validate(resource: Resource, object: JsonObject): void {
  const { name } = versionOf(object);
  const invalid = (field: string): ApiError =>
    new ApiError(422, 'Invalid', `${resource.kind} "${name}" is invalid: ${field}: Invalid value`);
  checkFields(objectAt(object, 'metadata') ?? {}, METADATA_FIELDS, 'metadata.');
  stringsAt(object, 'metadata', 'annotations');
  for (const [key, value] of stringsAt(object, 'metadata', 'labels'))
    if (!LABEL_VALUE.test(value)) throw invalid(`metadata.labels.${key}`);

  const fields = OWN_FIELDS.get(groupKindOf(resource));
  if (!fields) return;
  checkFields(object, ['apiVersion', 'kind', 'metadata', ...fields], '');
  const isNameValid = isOfKind(resource, NAMESPACES)
    ? name.length <= 63 && !name.includes('.')
    : name.length <= 253;
  if (!isNameValid || !OBJECT_NAME.test(name)) throw invalid('metadata.name');
  const encodedField = resource.kind === 'Secret' ? 'data' : 'binaryData';
  for (const field of ['data', 'stringData', 'binaryData']) {
    for (const [key, value] of stringsAt(object, field)) {
      if (!DATA_KEY.test(key)) throw invalid(`${field}[${key}]`);
      if (field === encodedField && !isBase64(value))
        throw new ApiError(400, 'BadRequest', `${field}.${key} has illegal base64 data`);
    }
  }
}
