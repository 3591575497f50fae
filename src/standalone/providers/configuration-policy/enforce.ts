import type { JsonObject } from '../../../api/json.js';
import { isTerminating, versionOf } from '../../../api/object.js';
import { redactText } from '../../../encryption/redaction/redact.js';
import { hasStatus, isConflict } from '../../../kube/errors.js';
import { sleep, systemClock } from '../../../runtime/clock.js';
import { allocationRefusal, creationRefusal } from './creation-check.js';
import { objectOutcomeOf, refusalOf, updateError, validationError, type Remedy } from './inspect.js';
import { objectText } from './messages.js';
import { violation, type ObjectOutcome } from './outcome.js';
import type { EvaluationRun } from './run.js';
import { forCreation } from './server-fields.js';
import type { EntryTarget } from './targets.js';
import { metadataError } from './wanted-object.js';

const CREATE_ATTEMPTS = 3;
const DELETION_CHECKS = 10;
const PAUSE_MS = 1000;
const RECREATE_ADVICE =
  'likely due to immutable fields not matching, you may set spec["object-templates"][].recreateOption to recreate the object, ';
/** How the server words it when a field cannot change. Other refusals are of a value, perhaps one that the merge made. */
const IMMUTABLE = /immutable|Forbidden:|(may not|cannot|can not|can't) (be )?(change|modif|update)/i;

type Result = ObjectOutcome | 'stale';

/** Carries a remedy out. One that deletes must come from a confirmed target. */
export async function enforce(
  run: EvaluationRun,
  target: EntryTarget,
  found: ObjectOutcome,
  remedy: Remedy,
): Promise<Result> {
  switch (remedy.action) {
    case 'create':
      return create(run, target);
    case 'update':
      return update(run, target, found, remedy);
    case 'delete':
      return remove(run, target, remedy.object);
    case 'recreate':
      return recreateIfAdmitted(run, target, found, remedy);
    case 'impossible': {
      const wouldHelp =
        IMMUTABLE.test(remedy.refusal) && (await creationRefusal(run, target, remedy.object)) === undefined;
      const advice = wouldHelp ? RECREATE_ADVICE : '';
      const message = `${objectText(target)} cannot be updated, ${advice}reason: \`${remedy.refusal}\``;
      return { ...found, result: updateError(message) };
    }
  }
}

async function createObject({ evaluation, ledger }: EvaluationRun, target: EntryTarget): Promise<JsonObject> {
  const object = await evaluation.member.create(target.resource, forCreation(target.definition));
  ledger.noteCreated(target, object);
  return object;
}

async function create(run: EvaluationRun, target: EntryTarget): Promise<Result> {
  const failure = (reason: string): ObjectOutcome => {
    const message = `${objectText(target)} is missing, and cannot be created, reason: \`${reason}\``;
    return objectOutcomeOf(target, violation('K8s creation error', message));
  };
  const errorMessage = metadataError(target.definition);
  if (errorMessage) return failure(redactText(errorMessage, target.secrets));
  try {
    const object = await createObject(run, target);
    const unchecked = violation(
      'K8s creation success, status unchecked',
      `${objectText(target)} was created successfully, the status of the object will be verified in the next evaluation`,
    );
    const result = target.definition.status === undefined ? 'was created successfully' : unchecked;
    return objectOutcomeOf(target, result, { object, before: 'not found' });
  } catch (error) {
    return isConflict(error) ? 'stale' : failure(refusalOf(target, error));
  }
}

async function update(
  { evaluation }: EvaluationRun,
  target: EntryTarget,
  found: ObjectOutcome,
  { wanted, statusDiffers }: Extract<Remedy, { action: 'update' }>,
): Promise<Result> {
  try {
    const object = await evaluation.member.update(target.resource, wanted);
    const before = 'found but not as specified';
    return objectOutcomeOf(target, statusDiffers ? before : 'was updated successfully', { object, before });
  } catch (error) {
    if (hasStatus(error, 404, 409)) return 'stale';
    const message = `${objectText(target)} failed to update with the error \`${refusalOf(target, error)}\``;
    return { ...found, result: validationError(target, error) ?? updateError(message) };
  }
}

/** Only the version that was judged is deleted. */
function deleteVersion(
  { evaluation }: EvaluationRun,
  target: EntryTarget,
  object: JsonObject,
): Promise<boolean> {
  return evaluation.member.delete(target.resource, versionOf(object));
}

async function remove(run: EvaluationRun, target: EntryTarget, object: JsonObject): Promise<Result> {
  try {
    await deleteVersion(run, target, object);
    return objectOutcomeOf(target, 'was deleted successfully', { object: undefined });
  } catch (error) {
    if (isConflict(error)) return 'stale';
    const message = `${objectText(target)} exists, and cannot be deleted, reason: \`${refusalOf(target, error)}\``;
    return objectOutcomeOf(target, violation('K8s deletion error', message));
  }
}

async function pause({ evaluation: { signal } }: EvaluationRun): Promise<void> {
  await sleep(systemClock, PAUSE_MS, signal);
  signal.throwIfAborted();
}

async function goesAway(run: EvaluationRun, target: EntryTarget, object: JsonObject): Promise<boolean> {
  if (isTerminating(object)) return false;
  if (await deleteVersion(run, target, object)) return true;
  for (let check = 0; check < DELETION_CHECKS; check++) {
    await pause(run);
    const current = await run.evaluation.member.live.get(target.resource, versionOf(object));
    if (!current || versionOf(current).uid !== versionOf(object).uid) return true;
  }
  return false;
}

async function recreateIfAdmitted(
  run: EvaluationRun,
  target: EntryTarget,
  found: ObjectOutcome,
  { object, refusal: cause }: Extract<Remedy, { action: 'recreate' }>,
): Promise<Result> {
  const refusal =
    (await creationRefusal(run, target, object)) ?? (await allocationRefusal(run, target, object));
  if (refusal === undefined) return recreate(run, target, object);
  const update = cause && cause !== refusal ? `cannot be updated, reason: \`${cause}\`, and ` : '';
  const message = `${objectText(target)} ${update}was not recreated, because the new object would be refused, reason: \`${refusal}\``;
  return { ...found, result: updateError(message) };
}

async function recreate(run: EvaluationRun, target: EntryTarget, old: JsonObject): Promise<Result> {
  const failure = (text: string): ObjectOutcome =>
    objectOutcomeOf(target, updateError(`${objectText(target)} ${text}`));
  run.ledger.noteRecreating(target, old);
  try {
    if (!(await goesAway(run, target, old))) {
      run.incompleteReasons.add('waiting');
      return failure(
        'timed out waiting for the object to delete during recreate, will retry on the next policy evaluation',
      );
    }
  } catch (error) {
    if (isConflict(error)) return 'stale';
    return failure(`failed to delete when recreating with the error ${refusalOf(target, error)}`);
  }
  for (let attempt = 1; ; attempt++) {
    try {
      const object = await createObject(run, target);
      const before = 'found but not as specified';
      const result = target.definition.status === undefined ? 'was updated successfully' : before;
      return objectOutcomeOf(target, result, { object, before });
    } catch (error) {
      if (attempt === CREATE_ATTEMPTS) {
        run.incompleteReasons.add('waiting');
        return failure(`failed to recreate with the error \`${refusalOf(target, error)}\``);
      }
    }
    await pause(run);
  }
}
