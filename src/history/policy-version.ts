import { CIPHERTEXT } from '../api/ciphertext.js';
import { isJsonArray, isJsonObject, objectAt, stringAt, type Json, type JsonObject } from '../api/json.js';
import type { ObjectName, StringMap } from '../api/object.js';
import { classificationOf } from '../hub/history-ids.js';
import type { ParentPolicy, PolicyVersion } from './event.js';

const PLACEHOLDER = '[redacted]';

/**
 * Whoever may read a cluster's history sees its specs, so they hold no ciphertext and no Secret value.
 * That also keeps a key rotation from making new versions.
 */
export function redactSpec(spec: JsonObject, secrets: readonly string[] = []): JsonObject {
  const longestFirst = secrets.toSorted((left, right) => right.length - left.length);
  const redactText = (text: string): string =>
    longestFirst
      .reduce((parts, secret) => parts.flatMap((part) => part.split(secret)), text.split(CIPHERTEXT))
      .join(PLACEHOLDER);
  const redactObject = (object: JsonObject): JsonObject =>
    Object.fromEntries(
      Object.entries(object).map(([key, member]) => [
        redactText(key),
        member === undefined ? member : redact(member),
      ]),
    );
  const redact = (value: Json): Json => {
    if (typeof value === 'string') return redactText(value);
    if (isJsonArray(value)) return value.map(redact);
    return isJsonObject(value) ? redactObject(value) : value;
  };
  return redactObject(spec);
}

export function parentOf({ namespace, name }: ObjectName, annotations: StringMap | undefined): ParentPolicy {
  return { name, namespace, ...classificationOf(annotations) };
}

/** Only a complete definition gets an id annotation. */
export function isComplete(definition: JsonObject): boolean {
  const parts = [
    stringAt(definition, 'apiVersion'),
    stringAt(definition, 'kind'),
    stringAt(definition, 'metadata', 'name'),
    objectAt(definition, 'spec'),
  ];
  return parts.every(Boolean);
}

/** Of a definition as it stands in a replica. What an incomplete one lacks is empty. */
export function policyVersionOf(
  definition: JsonObject | undefined,
  name: string,
  secrets: readonly string[],
): PolicyVersion {
  const spec = redactSpec(objectAt(definition, 'spec') ?? {}, secrets);
  const namespace = stringAt(definition, 'metadata', 'namespace') ?? '';
  return {
    kind: stringAt(definition, 'kind') ?? '',
    apiGroup: stringAt(definition, 'apiVersion') ?? '',
    name,
    namespace: namespace === '' ? null : namespace,
    severity: stringAt(spec, 'severity') ?? null,
    spec,
  };
}
