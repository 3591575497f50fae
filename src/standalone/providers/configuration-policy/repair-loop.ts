import { isJsonObject, stringAt, valueAt, type Json } from '../../../api/json.js';
import { compareText } from '../../../api/object.js';
import { redactText } from '../../../encryption/redaction/redact.js';
import { digestOf } from '../../../hub/cached-policy.js';
import type { Remedy } from './inspect.js';
import { identityOf } from './ledger.js';
import { objectText } from './messages.js';
import { violation, type Condition, type ObjectOutcome } from './outcome.js';
import type { EvaluationRun } from './run.js';
import type { EntryTarget } from './targets.js';

/** The API server takes it from the user agent. */
const OWN_MANAGER = 'policy-propagator';

/** Whether a `fieldsV1` set has the field. A key may have dots in it, so each way to split the path is tried. */
function hasField(fields: Json | undefined, path: string): boolean {
  if (!isJsonObject(fields)) return false;
  return Object.entries(fields).some(([entry, inner]) => {
    const key = entry.replace(/^f:/, '');
    return path === key || (path.startsWith(`${key}.`) && hasField(inner, path.slice(key.length + 1)));
  });
}

/** Who set these fields. A field that was removed has no manager, and then the latest other writer is the best guess. */
export function managersOf(managedFields: readonly Json[], fields: readonly string[]): string[] {
  const nameOf = (entry: Json): string => stringAt(entry, 'manager') ?? '';
  const writers = managedFields
    .filter((entry) => stringAt(entry, 'subresource') !== 'status')
    .sort((left, right) => compareText(stringAt(right, 'time') ?? '', stringAt(left, 'time') ?? ''));
  const owners = writers.filter((entry) =>
    fields.some((field) => hasField(valueAt(entry, 'fieldsV1'), field)),
  );
  const others = writers.filter((entry) => nameOf(entry) !== OWN_MANAGER);
  const suspects = [owners.filter((entry) => others.includes(entry)), owners, others.slice(0, 1), writers];
  return [...new Set(suspects.find((entries) => entries.length > 0)?.map(nameOf))].sort();
}

function byWhom(managers: readonly string[]): string {
  if (managers.length === 0) return '';
  const own = managers.includes(OWN_MANAGER)
    ? ' (another policy or entry, a template whose value changes each time, or a webhook)'
    : '';
  return ` by the field manager ${managers.join(', ')}${own}`;
}

async function causeOf({ evaluation }: EvaluationRun, target: EntryTarget, remedy: Remedy): Promise<string> {
  if (remedy.action === 'create') return 'it keeps being deleted';
  const fields = 'fields' in remedy ? remedy.fields : [];
  // The violation stands without a name if the member refuses this read.
  const managedFields = await evaluation.member.managedFieldsOf(target.resource, target).catch(() => []);
  const by = byWhom(managersOf(managedFields, fields));
  if (remedy.action === 'delete') return `it keeps being created${by}`;
  return `${fields.join(', ') || 'it'} ${fields.length > 1 ? 'keep' : 'keeps'} being changed${by}`;
}

export function isRepair({ before, result }: ObjectOutcome): boolean {
  return before !== undefined || result === 'was deleted successfully';
}

/** Resolves to the violation to report if this repair has to wait. */
export async function backOff(
  run: EvaluationRun,
  target: EntryTarget,
  remedy: Remedy,
): Promise<Condition | undefined> {
  const { repairs, evaluation } = run;
  const key = identityOf(target);
  if (remedy.action === 'impossible' || !repairs.mustWait(key, digestOf(target.definition), evaluation.now))
    return undefined;
  const cause = redactText(await causeOf(run, target, remedy), target.secrets);
  const found = violation(
    'Repair loop',
    `${objectText(target)} needs repair again and again, so repairs are backed off: ${cause}`,
  );
  repairs.noteViolation(key, found);
  return found;
}

/** Returns what to report. An object that is in a loop does not turn Compliant for the moment that a repair lasts. */
export function noteRepair(
  { repairs, evaluation }: EvaluationRun,
  target: EntryTarget,
  outcome: ObjectOutcome,
): ObjectOutcome {
  const result = repairs.noteRepaired(identityOf(target), digestOf(target.definition), evaluation.now);
  return result ? { ...outcome, result, before: undefined } : outcome;
}

/** Returns what to report, as `noteRepair` does. */
export function noteCompliance(
  { repairs, evaluation }: EvaluationRun,
  target: EntryTarget,
  outcome: ObjectOutcome,
): ObjectOutcome {
  const result = repairs.noteComplies(identityOf(target), evaluation.now);
  return result ? { ...outcome, result } : outcome;
}
