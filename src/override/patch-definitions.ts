import { isJsonObject, jsonEqual, objectAt, stringAt, valueAt, type JsonObject } from '../api/json.js';
import type { Patching, PatchFailure } from '../api/override.js';
import { OWN_GROUP } from '../api/resources.js';
import { ANNOTATIONS } from '../api/well-known.js';
import { Patcher, PatchError } from './json-patch.js';

const IDENTITY = [['apiVersion'], ['kind'], ['metadata', 'name'], ['metadata', 'namespace']] as const;
const OWN_ANNOTATIONS: ReadonlySet<string> = new Set([
  ANNOTATIONS.templateError,
  ANNOTATIONS.encryptionIv,
  ANNOTATIONS.policyHistoryId,
  ANNOTATIONS.parentHistoryId,
]);

export interface Patched {
  readonly definitions: readonly JsonObject[];
  readonly failures: readonly PatchFailure[];
}

function annotationsOf(definition: JsonObject): JsonObject {
  return objectAt(definition, 'metadata', 'annotations') ?? {};
}

function refuseProtectedChanges(before: JsonObject, after: JsonObject): void {
  const annotations = valueAt(after, 'metadata', 'annotations') ?? {};
  if (!isJsonObject(annotations)) throw new PatchError('metadata.annotations must be an object');
  const own = Object.keys({ ...annotationsOf(before), ...annotations })
    .filter((key) => OWN_ANNOTATIONS.has(key) || key.startsWith(`${OWN_GROUP}/`))
    .map((key) => ['metadata', 'annotations', key]);
  const differs = (path: readonly string[]): boolean =>
    !jsonEqual(valueAt(before, ...path), valueAt(after, ...path));
  const changed = IDENTITY.find(differs);
  if (changed) throw new PatchError(`a patch cannot change ${changed.join('.')}`);
  if (own.some(differs)) throw new PatchError("a patch cannot change the operator's own annotations");
}

function marked(definition: JsonObject, message: string): JsonObject {
  const annotations = { ...annotationsOf(definition), [ANNOTATIONS.templateError]: message };
  return { ...definition, metadata: { ...objectAt(definition, 'metadata'), annotations } };
}

/**
 * Patches one replica's rendered definitions. `names` are theirs as the root spells them. A definition that
 * a patch fails on is marked and has no patch at all. One that failed to render stays as it is.
 */
export function patchDefinitions(
  rendered: readonly JsonObject[],
  names: readonly (string | undefined)[],
  patchings: readonly Patching[],
): Patched {
  const failures: PatchFailure[] = [];
  const fail = (override: string, cause: string): string => {
    const message = `PolicyOverride ${override} does not apply: ${cause}`;
    failures.push({ override, message });
    return message;
  };
  // With no template to blame, any of them may be the one that must not run as written.
  const [markForAll] = patchings.flatMap(({ override, patches, fault }) => {
    const stray = patches.find(({ template }) => !names.includes(template));
    const cause = fault ?? (stray && `the policy has no template named ${stray.template}`);
    return cause === undefined ? [] : [fail(override, cause)];
  });

  const patcher = new Patcher();
  const definitions = rendered.map((original, index) => {
    if (stringAt(annotationsOf(original), ANNOTATIONS.templateError) !== undefined) return original;
    let [definition, mark] = [original, markForAll];
    for (const { override, patches } of patchings) {
      for (const { template, patch } of patches.filter((candidate) => candidate.template === names[index])) {
        try {
          const patched = patcher.apply(definition, patch);
          refuseProtectedChanges(original, patched);
          definition = patched;
        } catch (error) {
          if (!(error instanceof PatchError)) throw error;
          const message = fail(override, `template ${template}: ${error.message}`);
          mark ??= message;
        }
      }
    }
    return mark === undefined ? definition : marked(original, mark);
  });
  return { definitions, failures };
}
