import { heapSizeOf } from '../../../api/json-size.js';
import { NAMESPACES } from '../../../api/resources.js';
import { redactName, redactText } from '../../../encryption/redaction/redact.js';
import { isRefusal } from '../../member-cache/outage.js';
import type { Change, Plan } from '../provider.js';
import { creationDiff, REDACTED } from './diff.js';
import type { Remedy } from './inspect.js';
import { isCompliant, type EntryResult, type ObjectOutcome } from './outcome.js';
import type { EvaluationRun, MemberView } from './run.js';
import type { EntryTarget } from './targets.js';
import { metadataError } from './wanted-object.js';

const MAX_CHANGES = 200;
/** These bound what an evaluation does for its plan alone. */
const MAX_CREATION_DIFFS = 50;
const MAX_CREATION_BYTES = 64 * 1024;

const HIDDEN =
  "The values are hidden, since they may be secret. The entry's recordDiff: InStatus shows those that are not.";
const NOT_ENFORCED = 'Enforcing changes neither a status nor an object that the entry does not name.';

/** Adds to an outcome what enforcing would do about it. */
export async function withRemedy(
  run: EvaluationRun,
  target: EntryTarget,
  outcome: ObjectOutcome,
  remedy: Remedy | undefined,
): Promise<ObjectOutcome> {
  if (!remedy) return outcome;
  if (remedy.action === 'impossible')
    return { ...outcome, remedy: { action: 'none', note: `It cannot be updated: ${remedy.refusal}` } };
  if (remedy.action !== 'create')
    return {
      ...outcome,
      remedy: { action: remedy.action, fields: 'fields' in remedy ? remedy.fields : undefined },
    };
  const errorMessage = metadataError(target.definition);
  if (errorMessage)
    return { ...outcome, remedy: { action: 'none', note: `It cannot be created: ${errorMessage}` } };
  const isShown =
    run.creationDiffs++ < MAX_CREATION_DIFFS && heapSizeOf(target.definition) <= MAX_CREATION_BYTES;
  const diff = isShown ? await run.budget.complete(creationDiff(target, run.clearSecrets)) : undefined;
  return { ...outcome, diff, remedy: { action: 'create' } };
}

function changeOf(outcome: ObjectOutcome, { clearSecrets }: EvaluationRun): Change {
  const { resource, result, secrets, diff, remedy } = outcome;
  const shown = (name: string): string | undefined =>
    redactName(redactName(name, secrets), clearSecrets) || undefined;
  const cause = typeof result === 'string' ? NOT_ENFORCED : result.message;
  const isHidden = diff === REDACTED;
  const note = remedy ? (remedy.note ?? (isHidden ? HIDDEN : undefined)) : cause;
  return {
    action: remedy?.action ?? 'none',
    object: {
      apiVersion: resource.apiVersion,
      kind: resource.kind,
      namespace: shown(outcome.namespace),
      name: shown(outcome.name),
    },
    fields: remedy?.fields?.map((field) => redactText(field, clearSecrets)),
    diff: isHidden ? undefined : diff,
    note: note && redactText(redactText(note, secrets), clearSecrets),
  };
}

/** The read is followed, so a namespace that appears evaluates the template again. */
async function lacksNamespace({ reader }: MemberView, name: string): Promise<boolean> {
  try {
    return (await reader.get(NAMESPACES, { namespace: '', name })) === undefined;
  } catch (error) {
    if (isRefusal(error)) return false;
    throw error;
  }
}

/** What enforcing would do about the violations among these results, in the order of the entries. */
export async function planOf(
  run: EvaluationRun,
  view: MemberView,
  results: readonly EntryResult[],
): Promise<Plan> {
  const changes: Change[] = [];
  let count = 0;
  for (const { outcomes, condition } of results) {
    if (condition?.compliant === false && count++ < MAX_CHANGES)
      changes.push({ action: 'unknown', note: redactText(condition.message, run.clearSecrets) });
    for (const outcome of outcomes) {
      if (isCompliant(outcome) || count++ >= MAX_CHANGES) continue;
      const change = await run.budget.run(() => changeOf(outcome, run));
      const isCreatedInNamespace = change.action === 'create' && outcome.namespace !== '';
      changes.push({
        ...change,
        lacksNamespace: isCreatedInNamespace && (await lacksNamespace(view, outcome.namespace)),
      });
    }
  }
  return { changes, omitted: count - changes.length };
}
