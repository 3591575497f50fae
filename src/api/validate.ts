import { isJsonArray, jsonEqual, stringAt, valueAt, type Json, type JsonObject } from './json.js';
import { versionOf } from './object.js';
import { definitionsOf, MAX_REPLICA_NAME_LENGTH } from './policy.js';
import { LABELS } from './well-known.js';

const MAX_COMBINED_LENGTH = MAX_REPLICA_NAME_LENGTH - '.'.length;

/** A write under review. A creation has no `oldObject`. */
export interface Write {
  readonly object: JsonObject;
  readonly oldObject?: JsonObject;
}

export function isReplica(policy: JsonObject): boolean {
  return valueAt(policy, 'metadata', 'labels', LABELS.rootPolicy) !== undefined;
}

export function leavesSpecUnchanged({ object, oldObject }: Write): boolean {
  return oldObject !== undefined && jsonEqual(object.spec, oldObject.spec);
}

/** The reason to deny the write, if there is one. */
export function validatePolicy(write: Write): string | undefined {
  const { object, oldObject } = write;
  const { namespace, name } = versionOf(object);
  if (!oldObject && !isReplica(object) && namespace.length + name.length > MAX_COMBINED_LENGTH)
    return `the combined length of the policy namespace and name cannot exceed ${MAX_COMBINED_LENGTH} characters`;
  // An invalid policy that is already stored must still be able to lose its finalizers.
  if (lacksRemediation(object) && !leavesSpecUnchanged(write))
    return 'RemediationAction field of the policy and policy template cannot both be unset';
  return undefined;
}

/** The reasons to deny the write, one to a line, if there are any. */
export function validatePolicySet(write: Write): string | undefined {
  if (leavesSpecUnchanged(write)) return undefined;
  const members = new Set(specList(write.object, 'policies'));
  const [seen, repeated] = [new Set<string>(), new Set<string>()];
  for (const exclusion of specList(write.object, 'exclusions')) {
    const name = stringAt(exclusion, 'policyName') ?? '';
    (seen.has(name) ? repeated : seen).add(name);
  }
  const unlisted = [...seen].filter((name) => !members.has(name));
  const reasons = [
    ...exclusionError('has a duplicate entry', [...repeated]),
    ...exclusionError('is not listed in spec.policies', unlisted),
  ];
  return reasons.length > 0 ? reasons.join('\n') : undefined;
}

function exclusionError(errorMessage: string, names: readonly string[]): string[] {
  return names.length > 0 ? [`policy in spec.exclusions ${errorMessage}: ${names.join(', ')}`] : [];
}

function lacksRemediation(policy: JsonObject): boolean {
  if (stringAt(policy, 'spec', 'remediationAction')) return false;
  return definitionsOf(policy).some(
    (definition) =>
      stringAt(definition, 'kind') === 'ConfigurationPolicy' &&
      stringAt(definition, 'spec', 'remediationAction') === undefined,
  );
}

function specList(object: JsonObject, field: string): readonly Json[] {
  const list = valueAt(object, 'spec', field);
  return isJsonArray(list) ? list : [];
}
