import { jsonEqual, stringAt, type JsonObject } from '../../../api/json.js';
import { versionOf } from '../../../api/object.js';
import { POLICY_GROUP } from '../../../api/resources.js';
import { formatMicroTime, formatTime } from '../../../api/time.js';
import { redactText, typedSecretsOf } from '../../../redaction/redact.js';
import { TimeSlicer } from '../../../runtime/time-slicer.js';
import type { TemplateOptions } from '../../../templates/environment.js';
import type { Evaluation, Provider, Report, Verdict } from '../provider.js';
import { templateError } from '../reports.js';
import { evaluateEntry, type EntryResult } from './evaluate-entry.js';
import { Ledger } from './ledger.js';
import { complianceOf, conditionOf, withNeverNote } from './messages.js';
import { selectNamespaces } from './namespaces.js';
import { notice, type Condition, type Outcome } from './outcome.js';
import { wantsByText } from './possible-wants.js';
import { pruneFailureOf, releaseDropped } from './prune.js';
import { RepairLog } from './repair-log.js';
import { isRepair } from './repair-loop.js';
import { reportOf } from './report.js';
import type { Run, View } from './run.js';
import { delayAfter, intervalOf } from './schedule.js';
import { parsePolicy, type ConfigurationPolicy } from './spec.js';
import { boundedState, detailsOf, inStatusOrder, parseState, relatedObjectOf, type State } from './state.js';
import { Compiler, digestOf, Templating } from './templating.js';
import { wantsOf } from './wants.js';

const HISTORY_LENGTH = 10;

/** By definition, so that an edit begins a new log, and a log goes with its template. */
const repairLogs = new WeakMap<JsonObject, RepairLog>();

/** Evaluates ConfigurationPolicy templates directly: the member needs no CRD and no controller for them. */
export function configurationPolicyProvider(templates: TemplateOptions): Provider {
  const compiler = new Compiler(templates);
  const slicer = new TimeSlicer();
  return {
    handles: (apiVersion, kind) => apiVersion === `${POLICY_GROUP}/v1` && kind === 'ConfigurationPolicy',
    prunes: (definition) =>
      stringAt(definition, 'spec', 'remediationAction')?.toLowerCase() === 'enforce' &&
      (stringAt(definition, 'spec', 'pruneObjectBehavior') ?? 'None') !== 'None',
    wants: async (evaluation, matters) => {
      const policy = await slicer.run(() => parsePolicy(evaluation.definition));
      if (typeof policy === 'string') return wantsByText(evaluation.definition);
      return wantsOf(await startRun(evaluation, policy, compiler, slicer), matters);
    },
    evaluate: (evaluation) => evaluate(evaluation, compiler, slicer),
  };
}

async function startRun(
  evaluation: Evaluation,
  policy: ConfigurationPolicy,
  compiler: Compiler,
  slicer: TimeSlicer,
): Promise<Run> {
  const tracked = parseState(evaluation.state).tracked.filter((record) => record !== undefined);
  const save = (changed: Ledger): void => {
    const state = { ...evaluation.state, standsUntil: 0, tracked: changed.tracked };
    evaluation.remember({ state, owned: changed.owned });
  };
  const repairs = repairLogs.get(evaluation.definition) ?? new RepairLog();
  repairLogs.set(evaluation.definition, repairs);
  repairs.expire(evaluation.now);
  return {
    evaluation,
    repairs,
    policy,
    templating: new Templating(policy, evaluation, compiler, slicer),
    clearSecrets: evaluation.secrets ?? (await slicer.run(() => typedSecretsOf(evaluation.definition))),
    ledger: new Ledger(policy.spec, tracked, save, evaluation.inherit),
    slicer,
    looseEnds: new Set(),
  };
}

async function evaluate(evaluation: Evaluation, compiler: Compiler, slicer: TimeSlicer): Promise<Verdict> {
  const { member, now, generation } = evaluation;
  const policy = await slicer.run(() => parsePolicy(evaluation.definition));
  if (typeof policy === 'string')
    return { reports: [templateError(`Failed to create policy template: ${policy}`)], partial: true };
  const previous = parseState(evaluation.state);
  const namespaces = await selectNamespaces(policy.spec.namespaceSelector, member.watched);
  const selection = digestOf(JSON.stringify(namespaces));
  const watched = intervalOf(policy.spec, previous.compliant) === 'watch';
  const unchanged = previous.lastEvaluatedGeneration === generation && previous.selection === selection;
  const run = await startRun(evaluation, policy, compiler, slicer);
  const { ledger, templating } = run;
  const standing = !watched && unchanged ? standingVerdict(previous, now) : undefined;
  if (standing) {
    for (const object of evaluation.handedOver ?? []) ledger.noteHandedOver(object);
    return { ...standing, owned: ledger.owned, state: { ...evaluation.state, tracked: ledger.tracked } };
  }

  const view = {
    reader: watched ? member.watched : member.live,
    namespaces: () => Promise.resolve(namespaces),
  };

  const results = await evaluateEntries(run, view);
  const outcomes = results.flatMap((result) => result.outcomes);
  const released = await releaseDropped(run, outcomes);
  const partial = run.looseEnds.size > 0 || undefined;
  const wantedUids = new Set(outcomes.map(({ object }) => object && versionOf(object).uid));
  const pruneFailure = pruneFailureOf((evaluation.unpruned ?? []).filter(({ uid }) => !wantedUids.has(uid)));
  if (pruneFailure) {
    results.push({ outcomes: [], condition: pruneFailure });
    run.looseEnds.add('failed');
  }

  const found = conditionsOf(run, results);
  const compliant = complianceOf(found);
  const interval = intervalOf(policy.spec, compliant);
  const repaired = outcomes.some(isRepair);
  const repairs = repaired ? Math.min((unchanged ? previous.repairs : 0) + 1, 2) : 0;
  const delayMs = delayAfter({
    interval,
    watched,
    repairs,
    looseEnds: run.looseEnds,
    decrypts: templating.decrypts,
  });
  const conditions = interval === Infinity && delayMs === Infinity ? withNeverNote(found) : found;

  const reports = [await reportOf(run, { conditions, outcomes, watched }, compiler.options)];
  if (outcomes.some(({ before }) => before)) {
    const earlier = results.map((result) => ({ ...result, outcomes: result.outcomes.map(beforeRepair) }));
    const findings = {
      conditions: conditionsOf(run, earlier),
      outcomes: outcomes.map(beforeRepair),
      watched,
    };
    const report = await reportOf(run, findings, compiler.options);
    if (report.message !== reports[0]?.message) reports.unshift(report);
  }

  const inconclusive = [...run.looseEnds].some((loose) => loose !== 'waiting') || undefined;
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
  const related = inStatusOrder(outcomes).map((outcome) => relatedObjectOf(outcome, ledger));
  const state = await slicer.run(() =>
    boundedState(essentials, detailsOf(conditions, previous, now), related),
  );
  return {
    reports,
    inconclusive,
    partial,
    owned: ledger.owned,
    released,
    state: unlessOnlyLater(state, evaluation.state),
    againAfterMs: delayMs === Infinity ? undefined : delayMs,
  };
}

/** The stored verdict, while its interval lasts. */
function standingVerdict(
  { compliant, history: [newest], standsUntil, inconclusive, partial }: State,
  now: number,
): Verdict | undefined {
  if (!compliant || !newest) return undefined;
  const reports = [{ compliance: compliant, message: newest.message }];
  if (standsUntil === 'never') return { reports, inconclusive, partial };
  return now < standsUntil ? { reports, inconclusive, partial, againAfterMs: standsUntil - now } : undefined;
}

async function evaluateEntries(run: Run, view: View): Promise<EntryResult[]> {
  const list = await run.templating.entries(view.reader);
  if ('failure' in list) {
    run.looseEnds.add('failed');
    return [{ outcomes: [], condition: list.failure }];
  }
  const results: EntryResult[] = [];
  for (const [index, entry] of list.entries.entries())
    results.push(await evaluateEntry(run, view, { entry, index, secrets: list.secrets }));
  if (results.length > 0) return results;
  const message = `${run.policy.metadata.name} contains no object templates to check, and thus has no violations`;
  return [{ outcomes: [], condition: notice(message, 'No object templates') }];
}

function conditionsOf({ clearSecrets }: Run, results: readonly EntryResult[]): Condition[] {
  return results
    .map(({ condition, outcomes }) => condition ?? conditionOf(outcomes))
    .map((condition) => ({ ...condition, message: redactText(condition.message, clearSecrets) }));
}

function beforeRepair(outcome: Outcome): Outcome {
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
