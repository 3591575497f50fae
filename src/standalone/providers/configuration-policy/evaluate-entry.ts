import { heapSizeOf } from '../../../api/json-size.js';
import { isTerminating, versionOf } from '../../../api/object.js';
import { confirm, reread } from './confirm.js';
import { enforce } from './enforce.js';
import { inspect, objectOutcomeOf, searchMatches } from './inspect.js';
import { phraseTexts } from './messages.js';
import { isCompliant, notice, type EntryResult, type ObjectOutcome } from './outcome.js';
import { withRemedy } from './plan.js';
import { backOff, isRepair, noteCompliance, noteRepair } from './repair-loop.js';
import type { EvaluationRun, MemberView } from './run.js';
import type { Source } from './slots.js';
import { resolveEntry, type EntryTarget } from './targets.js';

const MAX_ROUNDS = 6;
const UNSETTLED = { action: 'unknown', note: 'The object keeps changing.' } as const;

export async function evaluateEntry(
  run: EvaluationRun,
  view: MemberView,
  source: Source,
): Promise<EntryResult> {
  const resolution = await resolveEntry(run, view, source);
  if ('condition' in resolution) return { outcomes: [], condition: resolution.condition };
  const { targets } = resolution;
  const enforcing = run.policy.spec.remediationAction === 'enforce';
  const outcomes: ObjectOutcome[] = [];
  for (const target of targets) {
    run.evaluation.signal.throwIfAborted();
    const found = target.name
      ? [await run.budget.scope(() => settle(run, target, enforcing))]
      : await search(run, target);
    for (const outcome of found)
      if (!target.slot.selected || outcome.result !== 'missing as expected')
        outcomes.push(await kept(run, view, outcome, outcomes.at(-1) ?? source));
  }
  if (outcomes.some(({ result, before }) => typeof result !== 'string' && !before))
    run.incompleteReasons.add('failed');
  if (outcomes.length > 0) return { outcomes };
  const unnamed = targets.map((target) => ({ ...target, name: '' }));
  return { outcomes, condition: notice(phraseTexts('missing as expected', unnamed).join('; ')) };
}

/** Counts an outcome until the evaluation ends. Only a custom message needs more of its object than the version. */
async function kept(
  { budget, policy, evaluation }: EvaluationRun,
  view: MemberView,
  outcome: ObjectOutcome,
  previous: Pick<ObjectOutcome, 'secrets'>,
): Promise<ObjectOutcome> {
  const isShown = policy.spec.customMessage !== undefined && view.reader === evaluation.member.watched;
  const object = isShown ? outcome.object : outcome.object && { metadata: { ...versionOf(outcome.object) } };
  const { result, diff, remedy } = outcome;
  const secrets = outcome.secrets === previous.secrets ? undefined : outcome.secrets;
  await budget.keep(await budget.run(() => heapSizeOf([object, result, diff, remedy, secrets])));
  return { ...outcome, object };
}

/** An entry with no name and no selector. It is never enforced, and owns nothing that it finds. */
async function search(run: EvaluationRun, target: EntryTarget): Promise<ObjectOutcome[]> {
  const found = (await searchMatches(run, target)).map((object) => ({
    ...target,
    name: versionOf(object).name,
    objects: [object],
  }));
  run.budget.spend('targets', Math.max(found.length - 1, 0));
  const [first] = found;
  if (target.entry.complianceType === 'mustnothave')
    return first
      ? found.map((one) => objectOutcomeOf(one, 'found'))
      : [objectOutcomeOf(target, 'missing as expected')];
  if (!first)
    return [objectOutcomeOf(target, target.objects.length > 0 ? 'found but not as specified' : 'not found')];
  if (found.length === 1) {
    const finding = await inspect(run, first);
    if (finding !== 'stale') return [finding.outcome];
    run.incompleteReasons.add('unconfirmed');
  }
  return found.map((one) => objectOutcomeOf(one, 'found as specified'));
}

/** Judges a named target and repairs it, reading it again whenever the server turns out to be ahead. */
async function settle(run: EvaluationRun, first: EntryTarget, enforcing: boolean): Promise<ObjectOutcome> {
  const { ledger, evaluation } = run;
  const wanted = first.entry.complianceType !== 'mustnothave';
  let target: EntryTarget | undefined = first;
  let confirmed = false;

  // A cache that has not seen a creation yet must not cost the policy its ownership.
  const recorded = ledger.find(first)?.uid;
  if (recorded !== undefined && recorded !== versionOf(first.objects[0] ?? {}).uid)
    target = await reread(run, first);

  for (let round = 0; target && round < MAX_ROUNDS; round++) {
    if (wanted || target.objects.length === 0) ledger.noteSeen(target, target.objects[0]);
    const finding = await inspect(run, target);
    if (finding !== 'stale') {
      const { outcome, remedy } = finding;
      if (!enforcing) return withRemedy(run, target, outcome, remedy);
      if (!remedy) return isCompliant(outcome) ? noteCompliance(run, target, outcome) : outcome;
      if (remedy.action === 'delete' && isTerminating(remedy.object)) {
        run.incompleteReasons.add('waiting');
        return {
          ...outcome,
          remedy: { action: 'none', note: 'It is being deleted, and a finalizer holds it.' },
        };
      }
      const backedOff = await backOff(run, target, remedy);
      if (backedOff) return { ...outcome, result: backedOff };
      if (remedy.action === 'delete' || remedy.action === 'recreate') {
        if (!confirmed) {
          target = await confirm(run, target);
          confirmed = true;
          continue;
        }
        if (!(await evaluation.isCurrent())) break;
      }
      const result = await enforce(run, target, outcome, remedy);
      if (result !== 'stale') return isRepair(result) ? noteRepair(run, target, result) : result;
    }
    target = await (confirmed ? confirm(run, target) : reread(run, target));
  }
  // What the first read showed stands until the next evaluation, which comes soon.
  run.incompleteReasons.add('unconfirmed');
  const finding = await inspect(run, first);
  if (finding === 'stale') return objectOutcomeOf(first, 'found but not as specified', { remedy: UNSETTLED });
  return withRemedy(run, first, finding.outcome, finding.remedy);
}
