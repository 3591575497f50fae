import { messageOf } from '../../../api/errors.js';
import { keyOf } from '../../../api/object.js';
import { isRefusal } from '../../member-cache/outage.js';
import { RECHECK_MS, type Member, type OwnedObject } from '../../providers/provider.js';
import type { SyncerContext } from '../context.js';
import { redactError } from '../evaluation.js';
import { hubHasOnly } from '../hub-check.js';
import { DEFAULT_PRUNE_DELAY_MS, pruneDelayOf } from '../options.js';
import type { Replica } from '../replica.js';
import { deleteOwned, readOwned } from './delete-owned.js';
import type { Released } from './released-objects.js';

/** Each pass of the pruner reads the member, so changes that come close together share one. */
export const LEAST_GAP_MS = 1000;
export const REFUSED_RETRY_MS = 10_000;
/** How often objects that are held or forgotten are looked for, to drop the entries of those that have gone. */
const SWEEP_MS = 600_000;

/** Adds a key to the syncer's queue. */
export type Queue = (key: string, delayMs?: number) => void;

export function logFieldsOf(policy: string, object: OwnedObject): Record<string, string> {
  return {
    policy,
    kind: object.kind,
    object: object.nameIsSensitive ? '[redacted]' : keyOf(object),
  };
}

/** Deletes the objects that the pruner has found unwanted, once the hub confirms what that finding rests on. */
export class Deleter {
  readonly #context: SyncerContext;
  readonly #queue: Queue;
  #notBefore = 0;
  #sweepAt = 0;

  constructor(context: SyncerContext, queue: Queue) {
    this.#context = context;
    this.#queue = queue;
  }

  get notBefore(): number {
    return this.#notBefore;
  }

  postpone(): void {
    const { options } = this.#context;
    this.#notBefore = options.runtime.clock.now() + Math.min(pruneDelayOf(options), DEFAULT_PRUNE_DELAY_MS);
  }

  /** Drops the entries of objects that have gone. Resolves to the time until it should be called again. */
  async dropGone(member: Member): Promise<number> {
    const { inventory, checkpoint, options } = this.#context;
    const now = options.runtime.clock.monotonic();
    const isSweep = now >= this.#sweepAt;
    if (isSweep) this.#sweepAt = now + SWEEP_MS;
    let waitMs = this.#sweepAt - now;
    for (const entry of inventory.released.all()) {
      const isTerminating = entry.deletion === 'accepted';
      const isKept = entry.heldBy !== undefined || checkpoint.isForgotten(entry);
      if (!isTerminating && !(isSweep && isKept)) continue;
      // An object that cannot be read is not known to have gone.
      if (!(await readOwned(entry.object, member).catch(() => true))) inventory.released.delete(entry);
      else if (isTerminating) waitMs = Math.min(waitMs, RECHECK_MS);
    }
    return waitMs;
  }

  /** `replicas` are those that were found not to want them. Resolves to the time until any needs another look. */
  async delete(
    due: readonly Released[],
    replicas: readonly Replica[],
    member: Member,
    signal: AbortSignal,
  ): Promise<number> {
    const { inventory, checkpoint, options } = this.#context;
    if (due.length === 0) return Infinity;
    try {
      if (!(await hubHasOnly(options, replicas, signal))) return LEAST_GAP_MS;
      // This comes second, so that a hub which was restored in between cannot have given the list unnoticed.
      if (!(await checkpoint.verify(signal))) return RECHECK_MS;
    } catch (error) {
      this.postpone();
      throw error;
    }
    let waitMs = Infinity;
    // What was made last goes first, so that contents go ahead of their Namespace or CRD.
    for (const entry of due.toReversed()) {
      if (checkpoint.isForgotten(entry)) continue;
      const isUnchanged = inventory.released.get(entry.object.uid) === entry && this.#areCurrent(replicas);
      waitMs = Math.min(waitMs, isUnchanged ? await this.#deleteOne(entry, member) : LEAST_GAP_MS);
    }
    return waitMs;
  }

  #areCurrent(replicas: readonly Replica[]): boolean {
    const { store } = this.#context.replicas;
    return (
      store.size === replicas.length &&
      replicas.every((seen) => store.get(keyOf(seen))?.templates === seen.templates)
    );
  }

  async #deleteOne(entry: Released, member: Member): Promise<number> {
    const { inventory, options } = this.#context;
    const { object } = entry;
    const fields = logFieldsOf(entry.replica, object);
    try {
      const isGone = await deleteOwned(object, member);
      options.runtime.log.info(fields, 'Pruned an object');
      if (isGone) inventory.released.delete(entry);
      else inventory.released.update(entry, { deletion: 'accepted' });
      if (entry.deletion === 'refused') this.#evaluateReleaser(entry);
      return isGone ? Infinity : RECHECK_MS;
    } catch (error) {
      redactError(error, object.nameIsSensitive ? [object.namespace, object.name] : []);
      if (!isRefusal(error)) throw error;
      if (entry.deletion !== 'refused') {
        options.runtime.log.warn({ ...fields, cause: messageOf(error) }, 'Cannot prune an object');
        inventory.released.update(entry, { deletion: 'refused' });
        this.#evaluateReleaser(entry);
      }
      return REFUSED_RETRY_MS;
    }
  }

  /** A template that is still in force reports what the member refuses to delete. */
  #evaluateReleaser({ replica, id }: Released): void {
    this.#context.templateStates.makeDue(
      ({ template }) => template?.errorMessage === undefined && template?.id === id,
      replica,
    );
    this.#queue(replica);
  }
}
