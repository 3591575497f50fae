import { jsonEqual, valueAt } from '../api/json.js';
import { isListed } from '../api/memo.js';
import { keyOf, nameFromKey, unlessEmpty, type ObjectName } from '../api/object.js';
import { rootNameOf } from '../api/policy.js';
import type { RolloutStatus } from '../api/rollout-status.js';
import { asksForRetry, type Rollout } from '../api/rollout.js';
import type { IsConfirmed } from '../hub/confirmation.js';
import { MAX_RETRY_GAP_MS, type HubContext } from '../hub/hub-context.js';
import type { Plans } from '../placement/plan.js';
import type { WindowTracker } from '../placement/windows/tracker.js';
import { Component } from '../runtime/component.js';
import { Controller, DONE, requeueAfter, type Outcome } from '../runtime/controller.js';
import { DutyCycle } from '../runtime/duty-cycle.js';
import { TokenBucket } from '../runtime/token-bucket.js';
import { Assessor } from './assessor.js';
import { RolloutGate } from './gate.js';
import { replicasOf, type ExistingReplica, type Sources } from './gather.js';
import { withHistory } from './history/record.js';
import { Witness } from './history/witness.js';
import { withLeftovers } from './leftovers.js';
import { reportMetrics } from './metrics.js';
import { issuePermits } from './permits.js';
import { decideRemovals, removalTimes, type RemovalMemory } from './removals.js';
import { RenderWait } from './render-wait.js';
import { reportUnreadableStatus, writeRolloutStatus } from './report.js';
import { fingerprintKey } from './revision.js';
import { isLeaving } from './rollback/leaving.js';
import { RestoreOrders } from './rollback/orders.js';
import { RollbackPlanner } from './rollback/planner.js';
import { SnapshotKeeper } from './rollback/snapshot-keeper.js';
import { SnapshotStore } from './rollback/snapshot-store.js';
import { ScopeTracker } from './scope-tracker.js';
import { RolloutState } from './state.js';

const CONCURRENCY = 4;
/** A pass looks at every cluster, so a fleet's reports share passes, and each is followed by a rest. */
const PACE = { burst: 20, everyMs: 250, restPerCost: 9, maxRestMs: 2000 };

/** What this process has seen of one rollout. */
interface Memory {
  readonly uid: string;
  readonly allowance: TokenBucket;
  readonly assessor: Assessor;
  readonly rollbacks: RollbackPlanner;
  readonly orders: RestoreOrders;
  readonly witness: Witness;
  removals: RemovalMemory;
  /** By replica key, and monotonic. */
  removableAt: ReadonlyMap<string, number>;
  /** Monotonic. */
  readonly passes: DutyCycle;
  readonly renders: RenderWait;
}

/** Keeps each PolicyRollout's status, and tells its gate which replicas may change or go. */
export class RolloutController extends Component {
  readonly gate: RolloutGate;
  readonly #hub: HubContext;
  readonly #sources: Sources;
  readonly #controller: Controller;
  readonly #memories = this.counted(new Map<string, Memory>());

  constructor(hub: HubContext, plans: Plans, windows: WindowTracker, isConfirmed: IsConfirmed) {
    super();
    const { cache } = hub;
    this.#hub = hub;
    const state = this.counted(new RolloutState());
    this.gate = this.counted(new RolloutGate(hub, state, windows, (root) => this.#queueFor(root)));
    this.#sources = { cache, plans, state, windows, isConfirmed };
    this.#controller = this.own(
      new Controller(hub.runtime, {
        name: 'policy-rollout',
        concurrency: CONCURRENCY,
        maxBackoffMs: MAX_RETRY_GAP_MS,
        reconcile: (key, { signal }) => this.#reconcile(key, signal),
      }),
    );
    for (const gauge of reportMetrics(hub, (key) => this.#memories.has(key))) this.own(gauge);
    this.own(new ScopeTracker(this.#sources, this.gate, (key) => this.#controller.queue.add(key)));
    this.listen(plans, ({ rootKey }) => this.#queueFor(nameFromKey(rootKey)));
    this.listen(cache.policies.store, ({ key, latest, after }) => {
      if (!after) state.noteDeletion(key);
      const root =
        latest.kind === 'replica' && cache.rollouts.store.size > 0 ? rootNameOf(latest.name) : undefined;
      if (root) this.#queueFor(root);
    });
    this.listen(windows, () => this.gate.resetWindowAnnouncements());
    this.#controller.watch(windows, () => cache.rollouts.store.keys());
    this.#controller.watch(cache.decisions.store, ({ latest }) =>
      cache.rollouts.store.keysBy('namespace', latest.namespace),
    );
    this.#controller.watch(cache.clusters.store, ({ before, after }) =>
      jsonEqual(valueAt(before?.object, 'metadata', 'labels'), valueAt(after?.object, 'metadata', 'labels'))
        ? []
        : cache.rollouts.store.keys(),
    );
  }

  #queueFor(root: ObjectName): void {
    const rollout = this.#hub.cache.rolloutOf(root);
    if (rollout) this.#controller.queue.add(keyOf(rollout));
  }

  async #reconcile(key: string, signal: AbortSignal): Promise<Outcome> {
    const { cache, client, runtime } = this.#hub;
    const seen = cache.rollouts.store.get(key);
    if (!seen || !this.#runs(seen)) {
      this.#memories.get(key)?.orders.withdraw();
      this.#memories.delete(key);
      return DONE;
    }
    const memory = this.#memories.get(key);
    if (memory?.uid !== seen.uid) {
      memory?.orders.withdraw();
      const rolloutKey = await fingerprintKey(client, seen.namespace, signal);
      const snapshots = new SnapshotKeeper(new SnapshotStore(client, rolloutKey), runtime);
      const allowance = new TokenBucket(PACE.burst, PACE.everyMs);
      this.#memories.set(key, {
        uid: seen.uid,
        allowance,
        assessor: new Assessor(this.#sources, rolloutKey),
        rollbacks: new RollbackPlanner(this.#sources, snapshots, rolloutKey),
        orders: new RestoreOrders(this.#sources.state, rolloutKey),
        witness: new Witness(this.#sources),
        removals: { recent: new Map() },
        removableAt: new Map(),
        passes: new DutyCycle(PACE),
        renders: new RenderWait(this.#sources),
      });
      return requeueAfter(0);
    }
    if (seen.errorMessage) {
      const status = { ...seen.status, phase: 'Invalid', message: seen.errorMessage } as const;
      await writeRolloutStatus(this.#hub, seen, { status, isWhole: true }, signal);
      return DONE;
    }
    if (!cache.rootsOf(seen).every((root) => cache.owns(root))) return DONE;
    const now = runtime.clock.monotonic();
    const restMs = Math.max(memory.passes.waitMs(now), memory.renders.waitMs(now));
    if (restMs > 0) return requeueAfter(restMs);
    if (!memory.allowance.tryTake(now)) return requeueAfter(memory.allowance.waitMs(now));
    return this.#advance(seen, memory, signal);
  }

  /** A set may span shards, so shard 0 runs the rollouts of sets. */
  #runs({ namespace, spec: { targetRef } }: Rollout): boolean {
    const { cache } = this.#hub;
    return cache.owns(targetRef.kind === 'PolicySet' ? undefined : { namespace, name: targetRef.name });
  }

  /** The status is stored before anything is permitted, so a restart never knows less than the clusters have got. */
  async #advance(rollout: Rollout, memory: Memory, signal: AbortSignal): Promise<Outcome> {
    const { cache, runtime } = this.#hub;
    const { clock } = runtime;
    const undone = await memory.rollbacks.prepare(rollout, signal);
    const beganAt = clock.monotonic();
    const roots = cache.rootsOf(rollout);
    const assessed = memory.assessor.assess(rollout, roots, clock.now(), undone);
    if (rollout.statusError && !(assessed && (assessed.isNewRevision || asksForRetry(rollout)))) {
      await reportUnreadableStatus(this.#hub, rollout, signal);
      return DONE;
    }

    const observed = assessed && memory.witness.observe(rollout, roots, assessed, clock.now());
    const assessment = assessed && (await memory.rollbacks.review(rollout, assessed, clock.now(), signal));
    const replicas = replicasOf(this.#sources, { ...rollout, status: (assessment ?? rollout).status }, roots);
    const unwanted = replicas.filter(({ isWanted }) => !isWanted);
    const lingering = new Set(unwanted.map(({ policy }) => policy));
    const total = new Set(replicas.map(({ cluster }) => cluster)).size;
    const withdrawal = { unwanted: unwanted.map(({ key }) => key), total };
    const removal = decideRemovals(rollout, withdrawal, memory.removals, clock.monotonic());
    const staying = roots
      .map(({ name }) => name)
      .filter((name) => this.#names(rollout, name) || lingering.has(name));
    const policies = [...new Set([...staying, ...((assessment ?? rollout).status.leaving ?? [])])].sort();
    const isDeferred = ({ key, policy: name }: ExistingReplica): boolean =>
      assessment?.deferred.has(key) ?? isLeaving(cache, rollout, { namespace: rollout.namespace, name });
    const status: RolloutStatus = {
      ...(assessment
        ? withLeftovers(assessment, rollout.status)
        : memory.assessor.interimStatus(rollout, roots)),
      policies: unlessEmpty(policies),
      removals: removal.status,
    };
    const isRendering = !assessment && memory.renders.notePass(roots, beganAt, clock.monotonic());
    if (!isRendering) memory.passes.noteRun(beganAt, clock.monotonic());
    const recorded = withHistory(rollout, status, observed?.cause, clock.now());
    await writeRolloutStatus(
      this.#hub,
      rollout,
      { status: recorded, isWhole: assessment !== undefined },
      signal,
    );

    memory.removals = removal.memory;
    const removalWaitMs = this.#permitRemovals(
      rollout,
      memory,
      replicas,
      (replica) => removal.mayRemove && !isDeferred(replica),
    );
    assessment?.commit();
    observed?.commit();
    const permitted = assessment ? issuePermits(this.#sources.state, rollout, assessment, clock.now()) : [];
    const ordered = assessment ? memory.orders.issue(rollout, assessment, clock.now()) : [];
    for (const key of [...permitted, ...ordered]) this.gate.notify(key);
    if (permitted.length + ordered.length > 0) this.#controller.queue.add(keyOf(rollout));
    if (assessment) await memory.rollbacks.cleanUp(rollout, signal);
    const validUntil = assessment?.validUntil ?? memory.assessor.retryAt(clock.now());
    const waitMs = Math.min(removalWaitMs, validUntil - clock.now());
    return waitMs === Infinity ? DONE : requeueAfter(waitMs);
  }

  /** Whether the rollout's target has the policy now, and not only had it. */
  #names({ namespace, spec: { targetRef } }: Rollout, policy: string): boolean {
    if (targetRef.kind !== 'PolicySet') return true;
    const set = this.#hub.cache.sets.store.get(keyOf({ namespace, name: targetRef.name }));
    return isListed(set?.members ?? [], policy);
  }

  /** Returns how long the next of the delayed removals has yet to wait. */
  #permitRemovals(
    rollout: Rollout,
    memory: Memory,
    replicas: readonly ExistingReplica[],
    mayRemove: (replica: ExistingReplica) => boolean,
  ): number {
    const { state, cache } = this.#sources;
    const now = this.#hub.runtime.clock.monotonic();
    const unwanted = replicas.filter(({ key, isWanted }) => !isWanted && cache.policies.store.has(key));
    memory.removableAt = removalTimes(unwanted, memory.removableAt, now);
    let waitMs = Infinity;
    for (const replica of replicas) {
      const { key } = replica;
      const at = (mayRemove(replica) ? memory.removableAt.get(key) : undefined) ?? Infinity;
      if (at > now) {
        state.revokeRemoval(key);
        waitMs = Math.min(waitMs, at - now);
      } else if (!state.mayRemove(key, rollout)) {
        state.permitRemoval(key, rollout);
        this.gate.notify(key);
      }
    }
    return waitMs;
  }
}
