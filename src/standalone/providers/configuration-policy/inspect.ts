import { heapSizeOf, isDeeperThan, tooDeepMessage } from '../../../api/json-size.js';
import type { JsonObject } from '../../../api/json.js';
import { redactName, redactText, typedSecretsOf } from '../../../encryption/redaction/redact.js';
import { hasStatus } from '../../../kube/errors.js';
import { BYTES_PER_STEP } from './budget.js';
import { recordDiff } from './diff.js';
import { DryRuns } from './dry-run.js';
import { objectText } from './messages.js';
import { violation, type Condition, type ObjectOutcome } from './outcome.js';
import { withoutQuotedObjects } from './quoted-objects.js';
import { refusalText } from './refusals.js';
import type { EvaluationRun } from './run.js';
import type { EntryTarget } from './targets.js';
import { compareObject, comparisonError, matchesContent } from './wanted-object.js';

const MAX_FIELDS = 10;

interface Change {
  /** Where the object would change, such as `spec.replicas`: keys alone, as far as a list, and ten at most. */
  readonly fields: readonly string[];
}

export type Remedy =
  | { readonly action: 'create' }
  | { readonly action: 'delete'; readonly object: JsonObject }
  /** `refusal` is why the server would not update the object, if that is the cause. */
  | ({ readonly action: 'recreate'; readonly object: JsonObject; readonly refusal?: string } & Change)
  | ({ readonly action: 'update'; readonly wanted: JsonObject; readonly statusDiffers: boolean } & Change)
  /** The update was refused as invalid, and the entry does not allow recreation. */
  | { readonly action: 'impossible'; readonly object: JsonObject; readonly refusal: string };

interface InspectionResult {
  /** What to report if nothing is done. */
  readonly outcome: ObjectOutcome;
  readonly remedy?: Remedy;
}

export function objectOutcomeOf(
  target: EntryTarget,
  result: ObjectOutcome['result'],
  more: Partial<ObjectOutcome> = {},
): ObjectOutcome {
  const { resource, namespace, name, secrets, objects } = target;
  return { resource, namespace, name, secrets, result, object: name ? objects[0] : undefined, ...more };
}

export function updateError(message: string): Condition {
  return violation('K8s update template error', message);
}

/** The words of a refused write, which may quote anything that was sent. */
export function refusalOf(target: EntryTarget, error: unknown): string {
  const secrets = [...target.secrets, ...typedSecretsOf([target.definition, ...target.objects])];
  return withoutQuotedObjects(refusalText(error, secrets));
}

export function validationError(target: EntryTarget, error: unknown): Condition | undefined {
  if (!hasStatus(error, 400) || !/strict decoding error|unknown field/.test(error.message)) return undefined;
  const name = redactName(target.name, target.secrets);
  return updateError(`Error validating the object ${name}, the error is \`${refusalOf(target, error)}\``);
}

/** For the passes over a definition that come before each comparison of it. */
function stepsOfPreparing(definition: JsonObject): number {
  return heapSizeOf(definition) / BYTES_PER_STEP;
}

/** The objects that a search finds. */
export async function searchMatches(
  run: EvaluationRun,
  { definition, entry, objects }: EntryTarget,
): Promise<JsonObject[]> {
  const found: JsonObject[] = [];
  const exact = entry.complianceType === 'mustonlyhave';
  const stepsPerObject = await run.budget.run(() => stepsOfPreparing(definition));
  for (const object of objects) {
    run.budget.spend('comparisonSteps', stepsPerObject);
    if (await run.budget.complete(matchesContent(definition, object, exact))) found.push(object);
  }
  return found;
}

/** Judges a named target, and changes nothing. `stale` means that the server has another version of it. */
export async function inspect(run: EvaluationRun, target: EntryTarget): Promise<InspectionResult | 'stale'> {
  const { entry, definition, slot } = target;
  const [object] = target.objects;
  run.budget.spend('comparisonSteps', await run.budget.run(() => stepsOfPreparing(definition)));
  if (await run.budget.run(() => isDeeperThan(object)))
    return {
      outcome: objectOutcomeOf(target, violation('Object too deep', tooDeepMessage(objectText(target)))),
    };
  if (entry.complianceType === 'mustnothave') {
    const byName = !slot.selected || target.statesName;
    const unwanted =
      object && (byName || (await run.budget.complete(matchesContent(definition, object, false))));
    if (!unwanted) return { outcome: objectOutcomeOf(target, 'missing as expected', { object: undefined }) };
    return { outcome: objectOutcomeOf(target, 'found'), remedy: { action: 'delete', object } };
  }
  if (!object) return { outcome: objectOutcomeOf(target, 'not found'), remedy: { action: 'create' } };
  const errorMessage = comparisonError(definition, object);
  if (errorMessage)
    return { outcome: objectOutcomeOf(target, updateError(redactText(errorMessage, target.secrets))) };
  return compare(run, target, object);
}

async function compare(
  run: EvaluationRun,
  target: EntryTarget,
  object: JsonObject,
): Promise<InspectionResult | 'stale'> {
  const { entry, definition, secrets } = target;
  const comparison = await run.budget.complete(compareObject(definition, object, entry));
  const { unwritten } = comparison;
  const statusDiffers = unwritten !== undefined;
  const mismatch = async (updated: JsonObject, remedy?: Remedy): Promise<InspectionResult> => {
    const shown = { ...updated, ...unwritten };
    const diff = await run.budget.complete(
      recordDiff(target, object, shown, run.evaluation.log, run.clearSecrets),
    );
    return { outcome: objectOutcomeOf(target, 'found but not as specified', { diff }), remedy };
  };
  if (!comparison.differs)
    return statusDiffers ? mismatch(object) : { outcome: objectOutcomeOf(target, 'found as specified') };

  const prediction = await new DryRuns(run, target, object).predict(comparison.wanted);
  if (prediction === 'stale') return prediction;
  const { wanted } = prediction;
  const fields = prediction.fields
    .slice(0, MAX_FIELDS)
    .map((keys) => keys.map((key) => redactName(key, secrets)).join('.'));
  if ('error' in prediction) {
    const { error } = prediction;
    const refusal = refusalOf(target, error);
    if (hasStatus(error, 422)) {
      const action = entry.recreateOption === 'None' ? 'impossible' : 'recreate';
      return mismatch(wanted, { action, object, refusal, fields });
    }
    const name = redactName(target.name, secrets);
    const refused = `Error issuing a dry run update request for the object \`${name}\`, the error is \`${refusal}\``;
    return { outcome: objectOutcomeOf(target, validationError(target, error) ?? updateError(refused)) };
  }
  if (fields.length > 0) {
    return mismatch(
      prediction.stored,
      entry.recreateOption === 'Always'
        ? { action: 'recreate', object, fields }
        : { action: 'update', wanted, statusDiffers, fields },
    );
  }
  if (statusDiffers) return mismatch(object);
  return { outcome: objectOutcomeOf(target, 'found as specified', { matchesAfterDryRun: true }) };
}
