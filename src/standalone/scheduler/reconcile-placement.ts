import { conditionsOf, withConditions, type Condition } from '../../api/conditions.js';
import { messageOf } from '../../api/errors.js';
import { jsonEqual, type JsonObject } from '../../api/json.js';
import { keyOf, nameFromKey } from '../../api/object.js';
import { readsDetails, usesCel, type Placement } from '../../api/placement-spec.js';
import { PLACEMENTS } from '../../api/resources.js';
import { writeStatus } from '../../hub/write-status.js';
import { ConnectionError, hasStatus } from '../../kube/errors.js';
import type { SchedulingDecision, SchedulingInput } from '../../placement/scheduler/decide.js';
import { loadCel } from '../../placement/scheduler/predicates.js';
import {
  misconfiguredConditions,
  summaryOf,
  unsatisfied,
  WELL_CONFIGURED,
} from '../../placement/scheduler/status.js';
import { DONE, requeueAfter, type Outcome } from '../../runtime/controller.js';
import { clusterOf } from './cache.js';
import { catchUp } from './catch-up.js';
import { removePages, writePages } from './page-writer.js';
import type { SchedulerPass } from './pass.js';

/** A pass with a way to decide. That may throw, and then nothing has been written. */
interface PlacementPass extends SchedulerPass {
  readonly decide: (input: SchedulingInput) => Promise<SchedulingDecision>;
}

async function decideFromCache(
  { cache, clusters, clock, decide }: PlacementPass,
  placement: Placement,
): Promise<SchedulingDecision> {
  const cel = usesCel(placement) ? await loadCel() : undefined;
  const isRanked = 'numberOfClusters' in placement.spec;
  return decide({
    placement,
    clusters: Array.from(clusters.store.values(), clusterOf),
    sets: [...cache.sets.store.values()],
    bindings: cache.bindings.store.by('namespace', placement.namespace),
    scores: readsDetails(placement) ? [...cache.scores.store.values()] : [],
    decisions: isRanked
      ? [...cache.pages.store.values()]
      : cache.pages.store.by('placement', keyOf(placement)),
    now: clock.now(),
    cel,
  });
}

function droppedBy({ cache }: SchedulerPass, key: string, decision: SchedulingDecision): string[] {
  if (decision.kind === 'misconfigured') return [];
  const kept = new Set(decision.pages.flatMap((page) => page.clusters));
  return cache.pages.store
    .by('placement', key)
    .flatMap((page) => page.clusters.filter((name) => !kept.has(name)));
}

async function report(
  { client, cache, clock, signal }: SchedulerPass,
  placement: Placement,
  conditions: readonly Condition[],
  summary: JsonObject = {},
): Promise<void> {
  const observed = conditions.map((condition) => ({
    ...condition,
    observedGeneration: placement.generation,
  }));
  const status = {
    ...summary,
    conditions: withConditions(conditionsOf({ status: placement.status }), observed, clock.now()),
  };
  if (jsonEqual({ ...placement.status, ...status }, placement.status)) return;
  await writeStatus({ client, resource: PLACEMENTS, informer: cache.placements, signal }, placement, status);
}

async function carryOut(
  pass: SchedulerPass,
  placement: Placement,
  decision: SchedulingDecision,
): Promise<Outcome> {
  if (decision.kind === 'misconfigured') {
    await report(pass, placement, misconfiguredConditions(decision.message));
    return DONE;
  }
  try {
    await writePages(pass, placement, decision.pages);
  } catch (error) {
    const isPassing = hasStatus(error, 404, 409) || error instanceof ConnectionError || pass.signal.aborted;
    if (!isPassing) await report(pass, placement, [WELL_CONFIGURED, unsatisfied(messageOf(error))]);
    throw error;
  }
  await report(pass, placement, [WELL_CONFIGURED, decision.satisfied], summaryOf(decision.pages));
  return decision.validUntil === undefined ? DONE : requeueAfter(decision.validUntil - pass.clock.now());
}

/** Does the garbage collector's work, as a hub may have none. Pages without the owner are someone else's. */
async function removeOrphans(pass: SchedulerPass, key: string): Promise<Outcome> {
  const { cache, signal } = pass;
  const gone = nameFromKey(key);
  const owned = cache.pages.store.by('placement', key).filter(({ owner }) => owner === gone.name);
  if (owned.length === 0) return DONE;
  if (!(await pass.client.get(PLACEMENTS, gone, { signal }))) await removePages(pass, owned);
  // If it does exist, it may be deleted before its watch ever shows it.
  else await cache.placements.refresh(gone, signal);
  return DONE;
}

/** No cluster is dropped on the word of the cache alone. */
export async function reconcilePlacement(pass: PlacementPass, key: string): Promise<Outcome> {
  const cached = pass.cache.placements.store.get(key);
  if (!cached) return removeOrphans(pass, key);
  if (cached.skipped) return DONE;
  const fromCache = await decideFromCache(pass, cached);
  const doubted = new Set(droppedBy(pass, key, fromCache));
  if (doubted.size === 0) return carryOut(pass, cached, fromCache);

  await catchUp(pass, cached, [...doubted]);
  const placement = pass.cache.placements.store.get(keyOf(cached));
  if (!placement || placement.skipped) return DONE;
  const decision = await decideFromCache(pass, placement);
  const isConfirmed = droppedBy(pass, key, decision).every((name) => doubted.has(name));
  return isConfirmed ? carryOut(pass, placement, decision) : requeueAfter(0);
}
