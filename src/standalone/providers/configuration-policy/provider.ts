import { isJsonArray, jsonEqual, stringAt, type JsonObject } from '../../../api/json.js';
import { POLICY_GROUP } from '../../../api/resources.js';
import { formatMicroTime, formatTime } from '../../../api/time.js';
import { prepareRedaction, redactText, typedSecretsOf } from '../../../encryption/redaction/redact.js';
import { finishInPieces } from '../../../runtime/resumable.js';
import type { TemplateOptions } from '../../../templates/environment.js';
import type { Evaluation, OwnedObject, Provider, Report, Verdict } from '../provider.js';
import { templateError } from '../reports.js';
import { Capacity, EvaluationBudget, OverBudget, type EvaluationLimits } from './budget.js';
import { evaluateEntry } from './evaluate-entry.js';
import { Ledger, trackedSchema } from './ledger.js';
import { complianceOf, conditionOf, withNeverNote } from './messages.js';
import { selectNamespaces, type SelectedNamespaces } from './namespaces.js';
import { notice, uidOf, violation, type Condition, type EntryResult, type ObjectOutcome } from './outcome.js';
import { planOf } from './plan.js';
import { wantsByText } from './possible-wants.js';
import { pruneFailureOf, releaseDropped } from './prune.js';
import { RepairLog } from './repair-log.js';
import { isRepair } from './repair-loop.js';
import { reportOf } from './report.js';
import type { EvaluationRun, MemberView } from './run.js';
import { delayAfter, intervalOf, restAfter, RETRY_MS } from './schedule.js';
import { parsePolicy, type ConfigurationPolicy } from './spec.js';
import { boundedState, detailsOf, inStatusOrder, parseState, relatedObjectOf, type State } from './state.js';
import { Compiler, digestOf, Templating } from './templating.js';
import { wantsOf } from './wants.js';

const HISTORY_LENGTH = 10;

/** By definition, so that an edit begins a new log, and a log goes with its template. */
const repairLogs = new WeakMap<JsonObject, RepairLog>();
/** By definition, when it last went past its budget. The pruner's frequent questions do not repeat that work. */
const overruns = new WeakMap<JsonObject, number>();

/** Evaluates ConfigurationPolicy templates directly: the member needs no CRD and no controller for them. */
export function configurationPolicyProvider(templates: TemplateOptions, limits?: EvaluationLimits): Provider {
  const compiler = new Compiler(templates);
  const capacity = new Capacity(limits);
  /** Resolves to what is wrong with the policy, if it is invalid. */
  const withRun = async <T>(
    evaluation: Evaluation,
    use: (run: EvaluationRun) => Promise<T>,
  ): Promise<T | string> => {
    const budget = new EvaluationBudget(capacity, evaluation);
    const policy = await budget.run(() => parsePolicy(evaluation.definition));
    if (typeof policy === 'string') return policy;
    const run = await startRun(evaluation, policy, compiler, budget);
    try {
      return await use(run);
    } finally {
      budget.close();
      if (run.incompleteReasons.has('overBudget')) overruns.set(evaluation.definition, evaluation.now);
      if (run.ledger.hasWrites) {
        const state = { ...evaluation.state, standsUntil: 0, tracked: run.ledger.tracked };
        evaluation.remember({ state, owned: run.ledger.owned });
      }
    }
  };
  return {
    handles: (apiVersion, kind) => apiVersion === `${POLICY_GROUP}/v1` && kind === 'ConfigurationPolicy',
    prunes: (definition) =>
      stringAt(definition, 'spec', 'remediationAction')?.toLowerCase() === 'enforce' &&
      (stringAt(definition, 'spec', 'pruneObjectBehavior') ?? 'None') !== 'None',
    wants: async (evaluation, matters) => {
      const { definition, now } = evaluation;
      const isOverBudget = now < (overruns.get(definition) ?? -Infinity) + RETRY_MS.overBudget;
      const wants = await withRun(evaluation, (run) => wantsOf(run, matters, isOverBudget));
      return typeof wants === 'string' ? wantsByText(definition) : wants;
    },
    evaluate: async (evaluation) => {
      const verdict = await withRun(evaluation, (run) => evaluate(run, templates));
      if (typeof verdict !== 'string') return verdict;
      return { reports: [templateError(`Failed to create policy template: ${verdict}`)], partial: true };
    },
  };
}

async function startRun(
  evaluation: Evaluation,
  policy: ConfigurationPolicy,
  compiler: Compiler,
  budget: EvaluationBudget,
): Promise<EvaluationRun> {
  const stored = evaluation.state?.tracked;
  // A record that cannot be read is taken as absent, and never costs the others.
  const parsed = await budget.map(
    isJsonArray(stored) ? stored : [],
    (one) => trackedSchema.safeParse(one).data,
  );
  const tracked = parsed.filter((record) => record !== undefined);
  const repairs = repairLogs.get(evaluation.definition) ?? new RepairLog();
  repairLogs.set(evaluation.definition, repairs);
  repairs.expire(evaluation.now);
  return {
    evaluation,
    repairs,
    policy,
    templating: new Templating(policy, evaluation, compiler, budget),
    clearSecrets: evaluation.secrets ?? (await budget.run(() => typedSecretsOf(evaluation.definition))),
    ledger: new Ledger(policy.spec, tracked, evaluation.inherit),
    budget,
    incompleteReasons: new Set(),
    creationDiffs: 0,
  };
}

async function evaluate(run: EvaluationRun, options: TemplateOptions): Promise<Verdict> {
  const { evaluation, policy, ledger, templating, budget } = run;
  const { member, now, generation } = evaluation;
  const previous = parseState(evaluation.state);
  const namespaces = await selectNamespaces(policy.spec.namespaceSelector, member.watched, { budget }).catch(
    (error: unknown): SelectedNamespaces => ({ failure: overrunOf(run, error) }),
  );
  const selection = digestOf(JSON.stringify(namespaces));
  const watched = intervalOf(policy.spec, previous.compliant) === 'watch';
  const unchanged = previous.lastEvaluatedGeneration === generation && previous.selection === selection;
  const stillValid = !watched && unchanged ? verdictStillValid(previous, now) : undefined;
  if (stillValid) {
    for (const object of evaluation.handedOver ?? []) ledger.noteHandedOver(object);
    return { ...stillValid, owned: ledger.owned, state: { ...evaluation.state, tracked: ledger.tracked } };
  }

  const view = {
    reader: watched ? member.watched : member.live,
    namespaces: () => Promise.resolve(namespaces),
  };

  const { results, released } = await settleAll(run, view);
  const outcomes = results.flatMap((result) => result.outcomes);
  const partial = run.incompleteReasons.size > 0 || undefined;
  const wantedUids = new Set(outcomes.map(uidOf));
  const pruneFailure = pruneFailureOf((evaluation.unpruned ?? []).filter(({ uid }) => !wantedUids.has(uid)));
  if (pruneFailure) {
    results.push({ outcomes: [], condition: pruneFailure });
    run.incompleteReasons.add('failed');
  }

  const found = await conditionsOf(run, results);
  const compliant = complianceOf(found);
  const interval = intervalOf(policy.spec, compliant);
  const repaired = outcomes.some(isRepair);
  const repairs = repaired ? Math.min((unchanged ? previous.repairs : 0) + 1, 2) : 0;
  const delayMs = delayAfter({
    interval,
    watched,
    repairs,
    incompleteReasons: run.incompleteReasons,
    decrypts: templating.decrypts,
  });
  const conditions = interval === Infinity && delayMs === Infinity ? withNeverNote(found) : found;

  const reports = [await reportOf(run, { conditions, outcomes, watched }, options)];
  if (outcomes.some(({ before }) => before)) {
    const earlier = results.map((result) => ({ ...result, outcomes: result.outcomes.map(beforeRepair) }));
    const findings = {
      conditions: await conditionsOf(run, earlier),
      outcomes: outcomes.map(beforeRepair),
      watched,
    };
    const report = await reportOf(run, findings, options);
    if (report.message !== reports[0]?.message) reports.unshift(report);
  }

  const inconclusive = [...run.incompleteReasons].some((reason) => reason !== 'waiting') || undefined;
  const essentials = {
    inconclusive,
    partial,
    compliant,
    history: historyWith(reports, previous, now),
    lastEvaluated: formatTime(now),
    lastEvaluatedGeneration: generation,
    selection,
    standsUntil: interval === 'watch' ? 0 : delayMs === Infinity ? 'never' : now + delayMs,
    repairs,
    tracked: ledger.tracked,
  };
  const ordered = await budget.run(() => inStatusOrder(outcomes));
  const related = await budget.map(ordered, (outcome) => relatedObjectOf(outcome, ledger));
  const state = await budget.run(() =>
    boundedState(essentials, detailsOf(conditions, previous, now), related),
  );
  return {
    reports,
    inconclusive,
    partial,
    plan: await planOf(run, view, results),
    owned: await budget.run(() => ledger.owned),
    released,
    state: await budget.run(() => unlessOnlyLater(state, evaluation.state)),
    againAfterMs: delayMs === Infinity ? undefined : delayMs,
    restMs: restAfter(budget.costMs, run.incompleteReasons),
  };
}

/** The stored verdict, while its interval lasts. */
function verdictStillValid(
  { compliant, history: [newest], standsUntil, inconclusive, partial }: State,
  now: number,
): Verdict | undefined {
  if (!compliant || !newest) return undefined;
  const reports = [{ compliance: compliant, message: newest.message }];
  if (standsUntil === 'never') return { reports, inconclusive, partial };
  return now < standsUntil ? { reports, inconclusive, partial, againAfterMs: standsUntil - now } : undefined;
}

/** The violation for an evaluation that has gone past its budget. Throws any other error. */
function overrunOf({ incompleteReasons }: EvaluationRun, error: unknown): Condition {
  if (!(error instanceof OverBudget)) throw error;
  incompleteReasons.add('overBudget');
  return violation('Evaluation limit exceeded', error.message);
}

/** Past the budget, the limit is all that is reported, and nothing is given up. */
async function settleAll(
  run: EvaluationRun,
  view: MemberView,
): Promise<{ results: EntryResult[]; released: OwnedObject[] }> {
  try {
    run.budget.check();
    const results = await run.budget.scope(() => evaluateEntries(run, view));
    const released = await releaseDropped(
      run,
      results.flatMap(({ outcomes }) => outcomes),
    );
    return { results, released };
  } catch (error) {
    return { results: [{ outcomes: [], condition: overrunOf(run, error) }], released: [] };
  }
}

async function evaluateEntries(run: EvaluationRun, view: MemberView): Promise<EntryResult[]> {
  const list = await run.templating.entries(view.reader);
  if ('failure' in list) {
    run.incompleteReasons.add('failed');
    return [{ outcomes: [], condition: list.failure }];
  }
  const results: EntryResult[] = [];
  for (const [index, entry] of list.entries.entries())
    results.push(
      await run.budget.scope(() => evaluateEntry(run, view, { entry, index, secrets: list.secrets })),
    );
  if (results.length > 0) return results;
  const message = `${run.policy.metadata.name} contains no object templates to check, and thus has no violations`;
  return [{ outcomes: [], condition: notice(message, 'No object templates') }];
}

async function conditionsOf(
  { clearSecrets, budget }: EvaluationRun,
  results: readonly EntryResult[],
): Promise<Condition[]> {
  await finishInPieces(prepareRedaction(clearSecrets), (piece) => budget.run(piece));
  const redacted = ({ outcomes, condition = conditionOf(outcomes) }: EntryResult): Condition => ({
    ...condition,
    message: redactText(condition.message, clearSecrets),
  });
  return budget.map(results, redacted, 1);
}

function beforeRepair(outcome: ObjectOutcome): ObjectOutcome {
  return outcome.before ? { ...outcome, result: outcome.before } : outcome;
}

function historyWith(reports: readonly Report[], { history }: State, now: number): State['history'] {
  const entries = [...history];
  for (const { message } of reports) {
    if (entries[0]?.message !== message) entries.unshift({ lastTimestamp: formatMicroTime(now), message });
  }
  return entries.slice(0, HISTORY_LENGTH);
}

/** The state is a ConfigMap, which a policy may watch: storing it for the time alone could go on for ever. */
function unlessOnlyLater(state: JsonObject, stored: JsonObject | undefined): JsonObject {
  return stored && jsonEqual({ ...state, lastEvaluated: stored.lastEvaluated }, stored) ? stored : state;
}
