import { jsonEqual, valueAt } from '../api/json.js';
import { keyOf, nameFromKey, unlessEmpty, type ObjectName } from '../api/object.js';
import { rootNameOf } from '../api/policy.js';
import type { RolloutStatus } from '../api/rollout-status.js';
import type { Rollout } from '../api/rollout.js';
import type { KeyCache } from '../encryption/key-cache.js';
import { MAX_RETRY_GAP_MS, type HubContext } from '../hub/hub-context.js';
import type { Plans } from '../placement/plan.js';
import { Controller, DONE, requeueAfter, type Outcome } from '../runtime/controller.js';
import { TokenBucket } from '../runtime/token-bucket.js';
import { Assessor, type Assessment } from './assessor.js';
import { RolloutGate } from './gate.js';
import { replicasOf, type Sources } from './gather.js';
import { Intake } from './intake.js';
import { reportMetrics } from './metrics.js';
import { decideRemovals, type RemovalMemory } from './removals.js';
import { writeRolloutStatus } from './report.js';
import { fingerprintKey } from './revision.js';

const CONCURRENCY = 4;
/** A pass looks at every cluster, so a fleet's reports share passes, and each is followed by a rest. */
const PACE = { burst: 20, everyMs: 250, restPerCost: 9, longestRestMs: 2000 };

/** What this process has seen of one rollout. */
interface Memory {
  readonly uid: string;
  readonly allowance: TokenBucket;
  readonly assessor: Assessor;
  removals: RemovalMemory;
  /** Monotonic. */
  restsUntil: number;
}

/** Keeps each PolicyRollout's status, and tells its gate which replicas may change or go. */
export class RolloutController {
  readonly gate: RolloutGate;
  readonly #hub: HubContext;
  readonly #sources: Sources;
  readonly #controller: Controller;
  readonly #memories = new Map<string, Memory>();
  readonly #intake: Intake;
  readonly #subscriptions: readonly (() => void)[];

  constructor(hub: HubContext, plans: Plans, keys: KeyCache) {
    const { cache } = hub;
    this.#hub = hub;
    this.gate = new RolloutGate(hub, keys, (root) => this.#queueFor(root));
    this.#sources = { cache, plans, book: this.gate.book };
    this.#controller = new Controller(hub.runtime, {
      name: 'policy-rollout',
      concurrency: CONCURRENCY,
      maxBackoffMs: MAX_RETRY_GAP_MS,
      reconcile: (key, { signal }) => this.#reconcile(key, signal),
    });
    reportMetrics(hub, (key) => this.#memories.has(key));
    const queueAll = (): void => {
      for (const key of cache.rollouts.store.keys()) this.#controller.queue.add(key);
    };
    this.#intake = new Intake(this.#sources, this.gate, keys, (key) => this.#controller.queue.add(key));
    this.#subscriptions = [
      plans.subscribe(({ rootKey }) => this.#queueFor(nameFromKey(rootKey))),
      cache.policies.store.subscribe(({ key, latest, after }) => {
        if (!after) this.gate.book.removals.delete(key);
        const root =
          latest.kind === 'labelled' && this.#intake.footprint > 0 ? rootNameOf(latest.name) : undefined;
        if (root) this.#queueFor(root);
      }),
      cache.decisions.store.subscribe(({ latest }) => {
        for (const key of cache.rollouts.store.keysBy('namespace', latest.namespace))
          this.#controller.queue.add(key);
      }),
      cache.clusters.store.subscribe(({ before, after }) => {
        if (
          !jsonEqual(
            valueAt(before?.object, 'metadata', 'labels'),
            valueAt(after?.object, 'metadata', 'labels'),
          )
        )
          queueAll();
      }),
    ];
  }

  get footprint(): number {
    return (
      this.#controller.queue.footprint +
      this.#memories.size +
      this.#intake.footprint +
      this.gate.book.footprint
    );
  }

  async stop(): Promise<void> {
    for (const unsubscribe of this.#subscriptions) unsubscribe();
    this.#intake.stop();
    await this.#controller.stop();
  }

  #queueFor(root: ObjectName): void {
    const rollout = this.gate.governance.of(root);
    if (rollout) this.#controller.queue.add(keyOf(rollout));
  }

  async #reconcile(key: string, signal: AbortSignal): Promise<Outcome> {
    const { cache, client, runtime } = this.#hub;
    const seen = cache.rollouts.store.get(key);
    const { governance } = this.gate;
    if (!seen || !governance.runs(seen)) {
      this.#memories.delete(key);
      return DONE;
    }
    const memory = this.#memories.get(key);
    if (memory?.uid !== seen.uid) {
      const assessor = new Assessor(this.#sources, await fingerprintKey(client, seen.namespace, signal));
      const allowance = new TokenBucket(PACE.burst, PACE.everyMs);
      this.#memories.set(key, {
        uid: seen.uid,
        allowance,
        assessor,
        removals: { recent: new Map() },
        restsUntil: 0,
      });
      return requeueAfter(0);
    }
    if (seen.fault) {
      const status = { ...seen.status, phase: 'Invalid', message: seen.fault } as const;
      await writeRolloutStatus(this.#hub, seen, { status, isWhole: true }, signal);
      return DONE;
    }
    if (!governance.rootsOf(seen).every((root) => cache.builds(root))) return DONE;
    const now = runtime.clock.monotonic();
    if (now < memory.restsUntil) return requeueAfter(memory.restsUntil - now);
    if (!memory.allowance.tryTake(now)) return requeueAfter(memory.allowance.waitMs(now));
    return this.#advance(seen, memory, signal);
  }

  /** The status is stored before anything is let through, so a new leader never knows less than was done. */
  async #advance(rollout: Rollout, memory: Memory, signal: AbortSignal): Promise<Outcome> {
    const { clock } = this.#hub.runtime;
    const { governance, book } = this.gate;
    const beganAt = clock.monotonic();
    const roots = governance.rootsOf(rollout);
    const replicas = replicasOf(this.#sources, roots);
    const unwanted = replicas.filter(({ isWanted }) => !isWanted);
    const leaving = [...new Set(unwanted.map(({ cluster }) => cluster))].sort();
    const total = new Set(replicas.map(({ cluster }) => cluster)).size;
    const removal = decideRemovals(rollout, { leaving, total }, memory.removals, clock.monotonic());
    const policies = roots
      .map(({ name }) => name)
      .filter((name) => governance.names(rollout, name) || unwanted.some(({ policy }) => policy === name));

    const assessment = memory.assessor.assess(rollout, roots, clock.now());
    const status: RolloutStatus = {
      ...(assessment?.status ?? memory.assessor.interimStatus(rollout, roots)),
      policies: unlessEmpty(policies),
      removals: removal.status,
    };
    memory.restsUntil =
      clock.monotonic() + Math.min((clock.monotonic() - beganAt) * PACE.restPerCost, PACE.longestRestMs);
    await writeRolloutStatus(this.#hub, rollout, { status, isWhole: assessment !== undefined }, signal);

    memory.removals = removal.memory;
    for (const { key, isWanted } of replicas) {
      if (isWanted || !removal.mayRemove) book.removals.delete(key);
      else if (!book.removals.has(key)) {
        book.removals.add(key);
        this.gate.listener?.retry(key);
      }
    }
    if (!assessment) return DONE;
    assessment.commit();
    this.#grant(rollout, assessment);
    return assessment.validUntil === Infinity ? DONE : requeueAfter(assessment.validUntil - clock.now());
  }

  #grant(rollout: Rollout, { offers, granted, status: { revision } }: Assessment): void {
    const { book, listener } = this.gate;
    const keys = new Set(granted);
    for (const { key, digest } of offers) {
      if (!keys.has(key) || book.offers.get(key)?.state === 'delivered') {
        book.grants.delete(key);
      } else if (!book.grants.has(key) || book.grants.get(key)?.digest !== digest) {
        book.grants.set(key, { digest, rollout: rollout.uid, revision, at: this.#hub.runtime.clock.now() });
        listener?.retry(key);
        this.#controller.queue.add(keyOf(rollout));
      }
    }
  }
}
