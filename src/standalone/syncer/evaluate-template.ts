import { redactText } from '../../encryption/redaction/redact.js';
import { passThrough } from '../providers/pass-through.js';
import type { Evaluation, Member, OwnedObject, Provider, Verdict } from '../providers/provider.js';
import { evaluationOf, redactError } from './evaluation.js';
import { resultOf } from './metrics.js';
import { fallbackFor, providerFor, type SyncerOptions } from './options.js';
import type { SyncerPass } from './pass.js';
import { boundedPlan } from './plans/decide.js';
import type { TemplateRecord } from './records.js';
import { readerOf, type TemplateState } from './template-states.js';
import type { UsableTemplate } from './templates.js';

/** How soon it is noticed that a member has begun to serve a kind that was evaluated here. */
const CRD_RECHECK_MS = 60_000;

/** Evaluates a template that has its name, and brings its state and its record up to date. */
export async function evaluateIfDue(
  pass: SyncerPass,
  template: UsableTemplate,
  templateState: TemplateState,
  record: TemplateRecord,
): Promise<void> {
  const { options, cache, metrics, replica, signal } = pass;
  const { clock } = options.runtime;
  const isNew = templateState.template !== template || templateState.basis !== 'evaluated';
  const now = clock.monotonic();
  if (!isNew && now < templateState.nextAt) return;
  if (!isNew && !templateState.allowance.tryTake(now)) {
    templateState.dueAt = now + templateState.allowance.waitMs(now);
    return;
  }

  // A change during the evaluation makes it due again.
  templateState.dueAt = Infinity;
  templateState.isEvaluating = true;
  const member = cache.track(readerOf(replica.name, template.name), signal, isNew);
  const onCostly = (): Promise<void> => {
    pass.freeWorker();
    return pass.costlyEvaluations.begin(templateState, signal);
  };
  const base = { ...evaluationOf(pass, { ...template, replica, member, signal }), onCostly };
  try {
    const verdict = await evaluate(pass, template, record, base);
    metrics.countEvaluation(template, resultOf(verdict), clock.monotonic() - now);
    const reports = verdict.reports.map((report) => ({
      ...report,
      message: redactText(report.message, base.secrets),
    }));
    templateState.settle(template, 'evaluated', reports, verdict.inconclusive);
    if (verdict.plan) templateState.plan = boundedPlan(verdict.plan, record.generation);
    templateState.dueAt = Math.min(
      templateState.dueAt,
      clock.monotonic() + (verdict.againAfterMs ?? Infinity),
    );
    templateState.restsUntil = clock.monotonic() + (verdict.restMs ?? 0);
  } catch (error) {
    if (!signal.aborted) metrics.countEvaluation(template, 'error', clock.monotonic() - now);
    redactError(error, base.secrets);
    throw error;
  } finally {
    templateState.isEvaluating = false;
    pass.costlyEvaluations.end(templateState);
    member.commit();
  }
}

async function evaluate(
  pass: SyncerPass,
  template: UsableTemplate,
  given: TemplateRecord,
  base: Evaluation,
): Promise<Verdict> {
  const { options, inventory, checkpoint, keyCopy, signal } = pass;
  const { member, clusterClaims } = base;
  const templateState = pass.templateStates.of(given.replica, template.name);
  let record = given;
  const remember: Evaluation['remember'] = ({ state = record.state, owned = record.owned }) => {
    // A template that informs owns nothing, but a rollback may delete its replica before it enforces again.
    const kept = pass.replica.isSuspended ? mergedByUid(record.owned, owned) : owned;
    inventory.set((record = { ...record, state, owned: kept }));
  };
  const handedOver = [...templateState.handedOver.values()];
  const [seenWanted, inherited] = [new Set<string>(), new Set<string>()];
  const evaluation: Evaluation = {
    ...base,
    generation: record.generation,
    state: record.state,
    clusterClaims:
      clusterClaims &&
      (() => {
        templateState.readsClaims = true;
        return clusterClaims();
      }),
    inherit: (uid) => {
      seenWanted.add(uid);
      const object = offer(pass, template, uid);
      if (object) inherited.add(uid);
      return object;
    },
    handedOver,
    unpruned: inventory.released
      .releasedBy(record)
      .flatMap(({ object, deletion }) => (deletion === 'refused' ? [object] : [])),
    remember,
  };
  const provider = await providerOn(member, options, template);
  const verdict = await (provider
    ? provider.evaluate(evaluation)
    : passThrough({ ...evaluation, copyKey: () => keyCopy.keepCurrent(member, signal) }));
  for (const { uid } of handedOver) {
    templateState.handedOver.delete(uid);
    offer(pass, template, uid);
  }

  remember(verdict);
  // What a provider keeps from an earlier evaluation does not show that it still wants it, unless it cannot say.
  const wanted = record.owned.filter(({ uid }) => inherited.has(uid) || (provider && !provider.wants));
  for (const entry of wanted.flatMap(({ uid }) => inventory.released.get(uid) ?? []))
    inventory.released.update(entry, { takenBy: record.replica });
  pass.pruner.release(record, verdict.released ?? []);

  // Pruning may resume once all that the template still owns is wanted by a replica that the hub has.
  const wantsAllItOwns =
    !verdict.partial || (record.owned.length > 0 && record.owned.every(({ uid }) => seenWanted.has(uid)));
  if (checkpoint.isForgotten(record) && wantsAllItOwns && (await base.isCurrent())) await stamp(pass, record);
  const recheckMs = provider?.unlessServed ? CRD_RECHECK_MS : Infinity;
  return { ...verdict, againAfterMs: Math.min(verdict.againAfterMs ?? Infinity, recheckMs) };
}

function mergedByUid(earlier: readonly OwnedObject[], later: readonly OwnedObject[]): OwnedObject[] {
  return [...new Map([...earlier, ...later].map((object) => [object.uid, object])).values()];
}

/** `undefined` where the template is passed through. */
export async function providerOn(
  member: Member,
  options: Pick<SyncerOptions, 'providers'>,
  template: UsableTemplate,
): Promise<Provider | undefined> {
  const fallback = fallbackFor(options, template);
  return (
    providerFor(options, template) ??
    (fallback && !(await member.resourceOf(template.apiVersion, template.kind)) ? fallback : undefined)
  );
}

/** Notes that the template wants a released object, and has had the chance to take it over. */
function offer(
  { inventory, replica }: SyncerPass,
  template: UsableTemplate,
  uid: string,
): OwnedObject | undefined {
  const entry = inventory.released.get(uid);
  const key = readerOf(replica.name, template.name);
  if (entry && (entry.heldBy === undefined || !entry.offeredTo?.includes(key))) {
    const offeredTo = [...new Set(entry.offeredTo).add(key)];
    inventory.released.update(entry, { offeredTo, heldBy: entry.heldBy ?? key });
  }
  return entry?.object;
}

async function stamp({ inventory, checkpoint, signal }: SyncerPass, { id }: TemplateRecord): Promise<void> {
  const newStamp = await checkpoint.advance(signal);
  const latest = inventory.get(id);
  if (latest) inventory.set({ ...latest, ...newStamp });
}
