import { objectAt, stringAt, type JsonObject } from '../api/json.js';
import type { ObjectName, StringMap } from '../api/object.js';
import { redactJson } from '../encryption/redaction/redact.js';
import { classificationOf } from '../hub/history-ids.js';
import type { ParentPolicy, PolicyVersion } from './event.js';

export const WITHHELD_SPEC = { withheld: 'the operator could not tell which of its values are secret' };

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

/**
 * Of a definition as it stands in a replica. What an incomplete one lacks is empty. Whoever may read a cluster's
 * history sees its specs, so they hold no ciphertext and no Secret value, and a new key or password makes no new
 * version.
 */
export function policyVersionOf(
  definition: JsonObject | undefined,
  name: string,
  secrets: readonly string[],
): PolicyVersion {
  const spec = redactJson(objectAt(definition, 'spec') ?? {}, secrets);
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
