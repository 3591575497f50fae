import { objectAt, stringAt, type JsonObject } from '../../../api/json.js';
import { checkRequirement, LabelSelectorError } from '../../../api/label-selector.js';
import { error, type Problem } from '../finding.js';
import { schemaError } from './walk.js';

const MAX_NAME_LENGTH = 253;
const DNS_LABEL = '[a-z0-9](?:[-a-z0-9]*[a-z0-9])?';
const NAME = new RegExp(`^${DNS_LABEL}(?:\\.${DNS_LABEL})*$`);

const STRING = { type: 'string' };
const STRING_MAP = { type: 'object', additionalProperties: STRING };
const ANY = { 'x-kubernetes-preserve-unknown-fields': true };
const OBJECTS = { type: 'array', items: { type: 'object', ...ANY } };

/** A CRD leaves this to the API server. */
export const METADATA_SCHEMA: JsonObject = {
  type: 'object',
  properties: {
    name: STRING,
    generateName: STRING,
    namespace: { ...STRING, maxLength: 63, pattern: `^(?:${DNS_LABEL})?$` },
    labels: STRING_MAP,
    annotations: STRING_MAP,
    finalizers: { type: 'array', items: STRING },
    ownerReferences: OBJECTS,
    managedFields: OBJECTS,
    uid: STRING,
    resourceVersion: STRING,
    selfLink: STRING,
    generation: { type: 'integer' },
    creationTimestamp: STRING,
    deletionTimestamp: STRING,
    deletionGracePeriodSeconds: { type: 'integer' },
  },
};

export function checkName(object: JsonObject): Problem[] {
  const path = ['metadata', 'name'];
  const { name, generateName } = objectAt(object, 'metadata') ?? {};
  if ((name ?? '') === '') return generateName ? [] : [schemaError(path, 'is required')];
  if (typeof name !== 'string') return [];
  if (name.length > MAX_NAME_LENGTH)
    return [error('name-too-long', path, `a name can have at most ${MAX_NAME_LENGTH} characters`)];
  return NAME.test(name)
    ? []
    : [schemaError(path, 'must be lower-case letters and digits, with "-" or "." between them')];
}

export function checkLabels(object: JsonObject): Problem[] {
  const labels = objectAt(object, 'metadata', 'labels') ?? {};
  return Object.keys(labels).flatMap((key) => {
    try {
      checkRequirement({ key, operator: 'in', values: [stringAt(labels, key) ?? ''] });
      return [];
    } catch (thrown) {
      if (!(thrown instanceof LabelSelectorError)) throw thrown;
      return [schemaError(['metadata', 'labels', key], `is invalid: ${thrown.message}`)];
    }
  });
}
