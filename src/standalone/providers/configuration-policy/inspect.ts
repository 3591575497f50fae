import type { JsonObject } from '../../../api/json.js';
import { versionOf } from '../../../api/object.js';
import { hasStatus } from '../../../kube/errors.js';
import { redactName, typedSecretsOf } from '../../../redaction/redact.js';
import { unorderedText } from './compare.js';
import { comparable, recordDiff } from './diff.js';
import { violation, type Condition, type Outcome } from './outcome.js';
import type { Run } from './run.js';
import { refusalText } from './refusals.js';
import type { Target } from './targets.js';
import { compareObject, comparisonFault, matchesContent } from './wanted-object.js';

export type Remedy =
  | { readonly action: 'create' }
  | { readonly action: 'delete' | 'recreate'; readonly object: JsonObject }
  | { readonly action: 'update'; readonly wanted: JsonObject; readonly statusDiffers: boolean }
  /** The update was refused as invalid, and the entry does not allow recreation. */
  | { readonly action: 'impossible' };

interface Finding {
  /** What to report if nothing is done. */
  readonly outcome: Outcome;
  readonly remedy?: Remedy;
}

export function outcomeOf(target: Target, result: Outcome['result'], more: Partial<Outcome> = {}): Outcome {
  const { resource, namespace, name, secrets, objects } = target;
  return { resource, namespace, name, secrets, result, object: name ? objects[0] : undefined, ...more };
}

export function updateError(message: string): Condition {
  return violation('K8s update template error', message);
}

/** The words of a refused write, which may quote anything that was sent. */
export function refusalOf(target: Target, error: unknown): string {
  return refusalText(error, [...target.secrets, ...typedSecretsOf([target.definition, ...target.objects])]);
}

export function validationError(target: Target, error: unknown): Condition | undefined {
  if (!hasStatus(error, 400) || !/strict decoding error|unknown field/.test(error.message)) return undefined;
  const name = redactName(target.name, target.secrets);
  return updateError(`Error validating the object ${name}, the error is \`${refusalOf(target, error)}\``);
}

/** The objects that a search finds. */
export async function searchMatches(run: Run, { definition, entry, objects }: Target): Promise<JsonObject[]> {
  const found: JsonObject[] = [];
  for (const object of objects) {
    if (
      await run.slicer.run(() => matchesContent(definition, object, entry.complianceType === 'mustonlyhave'))
    )
      found.push(object);
  }
  return found;
}

/** Judges a named target, and changes nothing. `stale` means that the server has another version of it. */
export async function inspect(run: Run, target: Target): Promise<Finding | 'stale'> {
  const { entry, definition, slot } = target;
  const [object] = target.objects;
  if (entry.complianceType === 'mustnothave') {
    const unwanted =
      object && (!slot.selected || (await run.slicer.run(() => matchesContent(definition, object, false))));
    if (!unwanted) return { outcome: outcomeOf(target, 'missing as expected', { object: undefined }) };
    return { outcome: outcomeOf(target, 'found'), remedy: { action: 'delete', object } };
  }
  if (!object) return { outcome: outcomeOf(target, 'not found'), remedy: { action: 'create' } };
  const fault = comparisonFault(definition, object);
  return fault ? { outcome: outcomeOf(target, updateError(fault)) } : compare(run, target, object);
}

async function compare(run: Run, target: Target, object: JsonObject): Promise<Finding | 'stale'> {
  const { member, log } = run.evaluation;
  const { entry, definition, resource } = target;
  const { wanted, differs, wantedStatus } = await run.slicer.run(() =>
    compareObject(definition, object, entry),
  );
  const statusDiffers = wantedStatus !== undefined;
  const mismatch = async (updated: JsonObject, remedy?: Remedy): Promise<Finding> => {
    const shown = statusDiffers ? { ...updated, status: wantedStatus } : updated;
    const diff = await run.slicer.run(() => recordDiff(target, object, shown, log, run.clearSecrets));
    return { outcome: outcomeOf(target, 'found but not as specified', { diff }), remedy };
  };
  if (!differs)
    return statusDiffers ? mismatch(object) : { outcome: outcomeOf(target, 'found as specified') };

  let result: JsonObject;
  try {
    result = await member.update(resource, wanted, { dryRun: true });
  } catch (error) {
    if (hasStatus(error, 404, 409)) return 'stale';
    if (hasStatus(error, 422))
      return mismatch(
        wanted,
        entry.recreateOption === 'None' ? { action: 'impossible' } : { action: 'recreate', object },
      );
    const name = redactName(target.name, target.secrets);
    const refused = `Error issuing a dry run update request for the object \`${name}\`, the error is \`${refusalOf(target, error)}\``;
    return { outcome: outcomeOf(target, validationError(target, error) ?? updateError(refused)) };
  }
  if (versionOf(result).uid !== versionOf(object).uid) return 'stale';
  if (await run.slicer.run(() => unorderedText(comparable(result)) !== unorderedText(comparable(object)))) {
    const always = entry.recreateOption === 'Always';
    return mismatch(
      result,
      always ? { action: 'recreate', object } : { action: 'update', wanted, statusDiffers },
    );
  }
  if (statusDiffers) return mismatch(object);
  return { outcome: outcomeOf(target, 'found as specified', { matchesAfterDryRun: true }) };
}
