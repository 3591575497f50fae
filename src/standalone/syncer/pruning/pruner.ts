import { nameFromKey } from '../../../api/object.js';
import { MEMBER_NAMESPACE } from '../../../api/well-known.js';
import { DONE, requeueAfter, type Outcome } from '../../../runtime/controller.js';
import { RECHECK_MS, type Member, type OwnedObject } from '../../providers/provider.js';
import type { SyncerContext } from '../context.js';
import { pruneDelayOf } from '../options.js';
import type { TemplateRecord } from '../records.js';
import type { Replica } from '../replica.js';
import {
  decidePrune,
  findHolders,
  holderOfDependants,
  type Holder,
  type PruneTimes,
  type Release,
} from './decide.js';
import { definedKindOf } from './delete-owned.js';
import { Deleter, LEAST_GAP_MS, logFieldsOf, REFUSED_RETRY_MS, type Queue } from './deleter.js';
import { gatherDemands, gatherUndelivered } from './demands.js';
import { CandidateIndex, isCrd, isNamespace } from './relation.js';
import type { Released } from './released-objects.js';

/** The pruner's key in the syncer's queue. A replica's name has a dot. */
export const PRUNER = 'pruner';

const HELD_RECHECK_MS = 30_000;

/** Decides what becomes of each object that a template has given up: it is handed over, held or deleted. */
export class Pruner {
  readonly #context: SyncerContext;
  readonly #queue: Queue;
  readonly #deleter: Deleter;
  #lastPassAt = -Infinity;

  constructor(context: SyncerContext, queue: Queue) {
    this.#context = context;
    this.#queue = queue;
    this.#deleter = new Deleter(context, queue);
  }

  release(record: TemplateRecord, objects: readonly OwnedObject[]): void {
    // The syncer's account and its records are in that namespace.
    const prunable = objects.filter((object) => !(isNamespace(object) && object.name === MEMBER_NAMESPACE));
    this.#context.inventory.released.add(record, prunable);
    for (const object of prunable) this.#log(record, object, 'An object is no longer wanted by its template');
    if (prunable.length > 0) this.wake();
  }

  /** For when what templates want may have changed. */
  wake(): void {
    const { inventory, options } = this.#context;
    if (inventory.released.size > 0)
      this.#queue(PRUNER, this.#lastPassAt + LEAST_GAP_MS - options.runtime.clock.monotonic());
  }

  /** After a start or an outage, the hub's controllers need time to deliver what is wanted again. */
  postpone(): void {
    this.#deleter.postpone();
  }

  async reconcile(signal: AbortSignal): Promise<Outcome> {
    const { cache, inventory, options } = this.#context;
    this.#lastPassAt = options.runtime.clock.monotonic();
    // It follows nothing, so there is nothing to commit.
    const member = cache.track(PRUNER, signal);
    const waits = [await this.#deleter.dropGone(member), await this.#settle(member, signal)];
    await inventory.released.save(signal);
    const waitMs = Math.min(...waits);
    if (inventory.released.size === 0 || waitMs === Infinity) return DONE;
    // The time that the pass took is part of each delay.
    const elapsedMs = options.runtime.clock.monotonic() - this.#lastPassAt;
    return requeueAfter(Math.max(waitMs - elapsedMs, Math.min(waitMs, LEAST_GAP_MS)));
  }

  /** Decides on each object that may be pruned, and resolves to the time until the next decision. */
  async #settle(member: Member, signal: AbortSignal): Promise<number> {
    const { inventory, checkpoint, options } = this.#context;
    const { released } = inventory;
    const entries = released
      .all()
      .filter((entry) => entry.deletion !== 'accepted' && !entry.takenBy && !checkpoint.isForgotten(entry));
    if (entries.length === 0) return Infinity;
    const replicas = [...this.#context.replicas.store.values()];
    const holders = await this.#findHolders(entries, replicas, member, signal);

    const times = {
      now: options.runtime.clock.now(),
      delayMs: pruneDelayOf(options),
      notBefore: this.#deleter.notBefore,
    };
    const due: Released[] = [];
    let waitMs = Infinity;
    for (const entry of entries) {
      const found = holders.get(entry);
      const hasChanged = released.get(entry.object.uid) !== entry;
      const next = !found ? REFUSED_RETRY_MS : hasChanged ? LEAST_GAP_MS : this.#apply(entry, found, times);
      if (next === 'delete') due.push(entry);
      else waitMs = Math.min(waitMs, next);
    }
    return Math.min(waitMs, await this.#deleter.delete(due, replicas, member, signal));
  }

  /** Carries out any decision but a delete, and returns the time until the next. */
  #apply(entry: Released, holders: readonly Holder[], times: PruneTimes): number | 'delete' {
    const { released } = this.#context.inventory;
    const decision = decidePrune(entry, holders, times);
    switch (decision.action) {
      case 'handOver':
        released.delete(entry);
        this.#log(entry, entry.object, 'An object is handed over, and not pruned', decision.holder.key);
        return Infinity;
      case 'hold':
        this.#hold(entry, decision.holder, holders);
        return decision.holder.isHeir ? Math.max(decision.remainingMs, RECHECK_MS) : HELD_RECHECK_MS;
      case 'restartDelay':
        released.update(entry, { since: times.now, heldBy: undefined });
        return times.delayMs;
      case 'wait':
        return decision.remainingMs;
      case 'delete':
        return 'delete';
    }
  }

  /** An entry is left out if it is a CRD that cannot be read. */
  async #findHolders(
    entries: readonly Released[],
    replicas: readonly Replica[],
    member: Member,
    signal: AbortSignal,
  ): Promise<Map<Released, Holder[]>> {
    const candidates: (Release & { readonly entry: Released })[] = [];
    for (const entry of entries) {
      const { object, replica, id } = entry;
      const definedKind = isCrd(object) ? await definedKindOf(object, member).catch(() => null) : undefined;
      const isForDependency = this.#context.templateStates.isWaiting(replica, id);
      if (definedKind !== null) candidates.push({ entry, object, definedKind, replica, isForDependency });
    }
    const index = new CandidateIndex(candidates);
    const demands = await gatherDemands(this.#context, replicas, {
      member,
      matters: (want) => index.matters(want),
      signal,
    });
    let holders = findHolders(index, demands);
    if (holders.size < candidates.length) {
      const undelivered = await gatherUndelivered(this.#context, replicas, signal).catch((error: unknown) => {
        this.postpone();
        throw error;
      });
      holders = findHolders(index, [...demands, ...undelivered]);
      const dependants = candidates.filter((one) => one.isForDependency && !holders.has(one));
      const byReplica = new Map(
        [...new Set(dependants.map(({ replica }) => replica))].map((replica) => [
          replica,
          holderOfDependants(replica, undelivered, replicas),
        ]),
      );
      for (const dependant of dependants) {
        const holder = byReplica.get(dependant.replica);
        if (holder) holders.set(dependant, [holder]);
      }
    }
    return new Map(candidates.map((candidate) => [candidate.entry, holders.get(candidate) ?? []]));
  }

  #hold(entry: Released, first: Holder, holders: readonly Holder[]): void {
    const { inventory, templateStates } = this.#context;
    if (entry.heldBy !== first.key) {
      inventory.released.update(entry, { heldBy: first.key });
      if (!first.isHeir)
        this.#log(entry, entry.object, 'An object is not pruned while a template may need it', first.key);
    }
    for (const { key, isHeir } of holders) {
      const { namespace: replica, name: template } = nameFromKey(key);
      const templateState =
        isHeir && !entry.offeredTo?.includes(key) ? templateStates.peek(replica, template) : undefined;
      if (!templateState) continue;
      templateState.handedOver.set(entry.object.uid, entry.object);
      templateState.dueAt = 0;
      this.#queue(replica);
    }
  }

  #log(
    { replica }: { readonly replica: string },
    object: OwnedObject,
    message: string,
    wantedBy?: string,
  ): void {
    this.#context.options.runtime.log.info({ ...logFieldsOf(replica, object), wantedBy }, message);
  }
}
