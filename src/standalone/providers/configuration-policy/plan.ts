import { heapSizeOf } from '../../../api/json-size.js';
import { NAMESPACES } from '../../../api/resources.js';
import { prepareRedaction, redactName, redactText } from '../../../encryption/redaction/redact.js';
import { finishInPieces } from '../../../runtime/resumable.js';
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

/**
 * Of the unchanged lines, only keys and names are kept. Their values are no part of the change, and another policy
 * may have put a secret there.
 */
function withoutUnchangedValues(diff: string): string {
  const lines = diff.split('\n').flatMap((line) => {
    if (!line.startsWith(' ') || /^[ -]+(name: [\w.-]+|[\w.-]+:)$/.test(line)) return line;
    const [key] = /^[ -]+[\w./-]+: /.exec(line) ?? [];
    return key === undefined ? [] : `${key}...`;
  });
  return lines.join('\n');
}

/** `known` are the secrets of all the template's entries, since one entry's diff can show what another has written. */
function changeOf(outcome: ObjectOutcome, known: readonly string[], isEnforced: boolean): Change {
  const { resource, result, diff, remedy } = outcome;
  const shown = (name: string): string | undefined => redactName(name, known) || undefined;
  const cause = typeof result === 'string' ? NOT_ENFORCED : result.message;
  const isHidden = diff === REDACTED;
  const note = remedy ? (remedy.note ?? (isHidden ? HIDDEN : undefined)) : cause;
  // A dry run that failed, as behind a broken webhook, has not told whether the object differs.
  const isUnchecked = typeof result !== 'string' && !isEnforced;
  return {
    action: remedy?.action ?? (isUnchecked ? 'unknown' : 'none'),
    object: {
      apiVersion: resource.apiVersion,
      kind: resource.kind,
      namespace: shown(outcome.namespace),
      name: shown(outcome.name),
    },
    fields: remedy?.fields?.map((field) => redactText(field, known)),
    diff: isHidden ? undefined : diff && withoutUnchangedValues(redactText(diff, known)),
    note: note && redactText(note, known),
  };
}

async function secretsAmong(
  { clearSecrets, budget }: EvaluationRun,
  results: readonly EntryResult[],
): Promise<readonly string[]> {
  const lists = await budget.run(
    () => new Set(results.flatMap(({ outcomes }) => outcomes.map(({ secrets }) => secrets))),
  );
  const read = [...lists].flat();
  const known = read.length === 0 ? clearSecrets : [...new Set([...clearSecrets, ...read])];
  await finishInPieces(prepareRedaction(known), (piece) => budget.run(piece));
  return known;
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
  let secrets: readonly string[] | undefined;
  for (const { outcomes, condition } of results) {
    if (condition?.compliant === false && count++ < MAX_CHANGES)
      changes.push({ action: 'unknown', note: redactText(condition.message, run.clearSecrets) });
    for (const outcome of outcomes) {
      if (isCompliant(outcome) || count++ >= MAX_CHANGES) continue;
      const known = (secrets ??= await secretsAmong(run, results));
      const change = await run.budget.run(() =>
        changeOf(outcome, known, run.policy.spec.remediationAction === 'enforce'),
      );
      const isCreatedInNamespace = change.action === 'create' && outcome.namespace !== '';
      changes.push({
        ...change,
        lacksNamespace: isCreatedInNamespace && (await lacksNamespace(view, outcome.namespace)),
      });
    }
  }
  return { changes, omitted: count - changes.length };
}
