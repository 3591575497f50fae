import { withConditions } from '../api/conditions.js';
import { jsonEqual, valueAt } from '../api/json.js';
import { keyOf, nameFromKey, unlessEmpty, type ObjectName } from '../api/object.js';
import { replicaKeyOf, replicaNameOf, rootNameOf } from '../api/policy.js';
import { POLICY_ROLLOUTS } from '../api/resources.js';
import type { RolloutStatus } from '../api/rollout-status.js';
import { isStaged, type Rollout } from '../api/rollout.js';
import type { KeyCache } from '../encryption/key-cache.js';
import { MAX_RETRY_GAP_MS, type HubContext } from '../hub/hub-context.js';
import { writeStatus } from '../hub/write-status.js';
import type { Plans } from '../placement/plan.js';
import { Controller, DONE, requeueAfter, type Outcome } from '../runtime/controller.js';
import { TokenBucket } from '../runtime/token-bucket.js';
import { decideRollout, type Decision } from './decide.js';
import { RolloutGate } from './gate.js';
import { clusterFacts, contentsOf, currentOffers, replicasOf, type Sources } from './gather.js';
import type { Offer } from './offers.js';
import { decideRemovals, type RemovalMemory } from './removals.js';
import { conditionsFor, reportMetrics, statusFields } from './report.js';
import { fingerprintKey, fingerprintOf, hasChanged, superseded, type Contents } from './revision.js';

const CONCURRENCY = 4;
/** A pass looks at every cluster, so a fleet's reports share passes. */
const PACE = { burst: 20, everyMs: 250 };
const SPANS_SHARDS =
  'Its policies belong to several shards, so all that it gates is held. Give each policy its own rollout.';

/** What this process has seen of one rollout. Without it, the status and the receipts are enough to go on. */
interface Memory {
  readonly uid: string;
  readonly allowance: TokenBucket;
  readonly key: string;
  /** What the stored fingerprint stands for. */
  contents?: { readonly fingerprint: string; readonly digests: Contents };
  removals: RemovalMemory;
}

/** Keeps each PolicyRollout's status, and tells its gate which replicas may change or go. */
export class RolloutController {
  readonly gate: RolloutGate;
  readonly #hub: HubContext;
  readonly #sources: Sources;
  readonly #controller: Controller;
  readonly #memories = new Map<string, Memory>();
  /** For each governed root: its rollout, and the version of that rollout's spec. */
  readonly #governed = new Map<string, string>();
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
    this.#subscriptions = [
      cache.rollouts.store.subscribe(({ key, latest }) => this.#regovern(latest.namespace, key), {
        replay: true,
      }),
      cache.sets.store.subscribe(({ latest }) => this.#regovern(latest.namespace)),
      plans.subscribe(({ rootKey }) => this.#queueFor(nameFromKey(rootKey))),
      cache.policies.store.subscribe(({ key, latest, after }) => {
        if (!after) this.gate.book.removals.delete(key);
        const root =
          latest.kind === 'labelled' && this.#governed.size > 0 ? rootNameOf(latest.name) : undefined;
        if (root) this.#queueFor(root);
      }),
      cache.decisions.store.subscribe(queueAll),
      cache.clusters.store.subscribe(({ before, after }) => {
        if (
          !jsonEqual(
            valueAt(before?.object, 'metadata', 'labels'),
            valueAt(after?.object, 'metadata', 'labels'),
          )
        )
          queueAll();
      }),
      // What is being held follows its cluster's key, whether or not the new content encrypts.
      keys.informer.store.subscribe(({ latest: { namespace: cluster } }) => {
        for (const rootKey of this.#governed.keys())
          this.gate.listener?.retry(replicaKeyOf(nameFromKey(rootKey), cluster));
      }),
    ];
  }

  get footprint(): number {
    return (
      this.#controller.queue.footprint + this.#memories.size + this.#governed.size + this.gate.book.footprint
    );
  }

  async stop(): Promise<void> {
    for (const unsubscribe of this.#subscriptions) unsubscribe();
    await this.#controller.stop();
  }

  #queueFor(root: ObjectName): void {
    const rollout = this.gate.governance.of(root);
    if (rollout) this.#controller.queue.add(keyOf(rollout));
  }

  /** Has every replica come to the gate again whose root has another rollout, another spec of it, or none. */
  #regovern(namespace: string, rolloutKey?: string): void {
    const { cache, plans } = this.#sources;
    const rollouts = cache.rollouts.store.by('namespace', namespace);
    for (const key of [...rollouts.map(keyOf), ...(rolloutKey ? [rolloutKey] : [])])
      this.#controller.queue.add(key);
    const roots = [
      ...rollouts.flatMap((rollout) => this.gate.governance.rootsOf(rollout)),
      ...[...this.#governed.keys()].map(nameFromKey).filter((root) => root.namespace === namespace),
    ];
    for (const root of roots) {
      const [rootKey, rollout] = [keyOf(root), this.gate.governance.of(root)];
      const version = rollout && `${rollout.uid} ${rollout.generation}`;
      if (this.#governed.get(rootKey) === version) continue;
      if (version) this.#governed.set(rootKey, version);
      else this.#governed.delete(rootKey);
      if (!cache.owns(root)) continue;
      const wanted = [...(plans.planOf(rootKey)?.placement.targets.keys() ?? [])].map((cluster) =>
        replicaKeyOf(root, cluster),
      );
      for (const key of new Set([...wanted, ...cache.policies.store.keysBy('name', replicaNameOf(root))])) {
        if (!version) this.gate.forget(key);
        if (this.gate.book.offers.get(key)?.state !== 'delivered') this.gate.listener?.resubmit(key);
      }
    }
  }

  async #reconcile(key: string, signal: AbortSignal): Promise<Outcome> {
    const { cache, client, runtime } = this.#hub;
    const seen = cache.rollouts.store.get(key);
    const owned = seen ? this.gate.governance.rootsOf(seen).map((root) => cache.owns(root)) : [];
    const isSpread = new Set(owned).size > 1;
    if (!seen || !(isSpread || owned.length === 0 ? cache.ownsHubWork : owned[0])) {
      this.#memories.delete(key);
      return DONE;
    }
    const memory = this.#memories.get(key);
    if (memory?.uid !== seen.uid) {
      const secret = await fingerprintKey(client, seen.namespace, signal);
      const allowance = new TokenBucket(PACE.burst, PACE.everyMs);
      this.#memories.set(key, { uid: seen.uid, allowance, key: secret, removals: { recent: new Map() } });
      return requeueAfter(0);
    }
    const fault = seen.fault ?? (isSpread ? SPANS_SHARDS : undefined);
    if (fault) {
      await this.#write(seen, { ...seen.status, phase: 'Invalid', message: fault }, signal);
      return DONE;
    }
    const now = runtime.clock.monotonic();
    if (!memory.allowance.tryTake(now)) return requeueAfter(memory.allowance.waitMs(now));
    return this.#advance(seen, memory, signal);
  }

  /** The status is stored before anything is let through, so a new leader never knows less than was done. */
  async #advance(rollout: Rollout, memory: Memory, signal: AbortSignal): Promise<Outcome> {
    const { clock } = this.#hub.runtime;
    const { governance, book } = this.gate;
    const roots = governance.rootsOf(rollout);
    const replicas = replicasOf(this.#sources, roots);
    const unwanted = replicas.filter(({ isWanted }) => !isWanted);
    const leaving = [...new Set(unwanted.map(({ cluster }) => cluster))].sort();
    const total = new Set(replicas.map(({ cluster }) => cluster)).size;
    const removal = decideRemovals(rollout, { leaving, total }, memory.removals, clock.monotonic());
    const policies = roots
      .map(({ name }) => name)
      .filter((name) => governance.names(rollout, name) || unwanted.some(({ policy }) => policy === name));

    const offers = currentOffers(this.#sources, roots);
    const digests = offers && contentsOf(offers, memory.contents?.digests);
    const decision = offers && digests && this.#decide(rollout, memory, offers, digests);
    const status = {
      ...(decision?.status ?? rollout.status),
      policies: unlessEmpty(policies),
      removals: removal.status,
    };
    await this.#write(rollout, status, signal, decision !== undefined);

    memory.removals = removal.memory;
    for (const { key, isWanted } of replicas) {
      if (isWanted || !removal.mayRemove) book.removals.delete(key);
      else if (!book.removals.has(key)) {
        book.removals.add(key);
        this.gate.listener?.retry(key);
      }
    }
    if (!offers || !digests || !decision) return DONE;
    memory.contents = { fingerprint: status.fingerprint ?? '', digests };
    this.#grant(rollout, offers, decision);
    return decision.validUntil === Infinity ? DONE : requeueAfter(decision.validUntil - clock.now());
  }

  #decide(
    rollout: Rollout,
    { key, contents }: Memory,
    offers: readonly Offer[],
    digests: Contents,
  ): Decision {
    const fingerprint = fingerprintOf(digests, key);
    const stored = rollout.status;
    const isKnown = contents !== undefined && contents.fingerprint === stored.fingerprint;
    const isNew = isKnown ? hasChanged(contents.digests, digests) : fingerprint !== stored.fingerprint;
    const status = { ...(isNew ? superseded(stored) : stored), fingerprint };
    if (isNew) for (const offer of offers) this.gate.book.grants.delete(offer.key);
    const before = isStaged(rollout)
      ? status
      : { ...status, completedRevision: status.revision, waves: undefined };
    return decideRollout(
      rollout,
      before,
      clusterFacts(this.#sources, rollout, offers),
      this.#hub.runtime.clock.now(),
    );
  }

  #grant(rollout: Rollout, offers: readonly Offer[], { granted, status: { revision } }: Decision): void {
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

  /** A status that is not `isWhole` says nothing of the spec's present generation. */
  async #write(rollout: Rollout, status: RolloutStatus, signal: AbortSignal, isWhole = true): Promise<void> {
    const { cache, client, events, runtime } = this.#hub;
    const generation = isWhole ? rollout.generation : (rollout.status.observedGeneration ?? 0);
    const conditions = withConditions(
      rollout.conditions,
      conditionsFor(status, generation),
      runtime.clock.now(),
    );
    const fields = statusFields(status, generation);
    if (jsonEqual({ ...fields, conditions }, { ...rollout.status, conditions: rollout.conditions })) return;
    const informer = cache.rollouts;
    await writeStatus({ client, resource: POLICY_ROLLOUTS, informer, signal }, rollout, {
      ...fields,
      conditions,
    });
    for (const { type, status: holds, message } of conditions) {
      if (holds !== 'True' || rollout.conditions.some((old) => old.type === type && old.status === 'True'))
        continue;
      events.record({
        resource: POLICY_ROLLOUTS,
        regarding: rollout,
        controller: 'policy-rollout',
        type: type === 'Complete' ? 'Normal' : 'Warning',
        reason: type,
        note: message,
      });
    }
  }
}
