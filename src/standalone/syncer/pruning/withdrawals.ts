import { effectiveDefinition } from '../../../api/effective-definition.js';
import { keyOf } from '../../../api/object.js';
import { MultiMap } from '../../../runtime/multi-map.js';
import type { SyncerContext } from '../context.js';
import { providerFor, pruneDelayOf } from '../options.js';
import type { Replica } from '../replica.js';
import type { Pruner } from './pruner.js';

/** Takes templates out of force, and gives what they own to the pruner. */
export class Withdrawals {
  readonly #context: SyncerContext;
  readonly #pruner: Pruner;
  /** By replica, the ids of the templates whose latest version does not prune. */
  readonly #notPruning = new MultiMap<string>();

  constructor(context: SyncerContext, pruner: Pruner) {
    this.#context = context;
    this.#pruner = pruner;
  }

  /**
   * Takes note of each version of a replica, also of one that is never evaluated. Someone who switches pruning off
   * and deletes the policy in one breath means both, and switching it off also calls off what is waiting.
   */
  notePruneBehavior({ name: replica, templates, isSuspended }: Replica): void {
    const { options, inventory, checkpoint } = this.#context;
    for (const template of templates) {
      if (template.errorMessage !== undefined || template.hubError) continue;
      const { id } = template;
      // A window's switch to inform is nobody's wish to keep the objects.
      const definition = isSuspended
        ? effectiveDefinition(template.definition, 'enforce')
        : template.definition;
      if (providerFor(options, template)?.prunes?.(definition) !== false) {
        this.#notPruning.delete(replica, id);
        continue;
      }
      this.#notPruning.add(replica, id);
      for (const entry of inventory.released.releasedBy({ replica, id }))
        if (!checkpoint.isForgotten(entry)) inventory.released.delete(entry);
    }
  }

  /** Withdraws the replica's other templates, in memory. Returns the time until it should be called again. */
  keepOnly(replica: string, inForce: ReadonlySet<string>): number {
    const { options, replicas, inventory } = this.#context;
    const [now, delayMs] = [options.runtime.clock.now(), pruneDelayOf(options)];
    let waitMs = Infinity;
    for (const record of inventory.of(replica)) {
      const { id, owned, withdrawnAt } = record;
      if (withdrawnAt === undefined) {
        if (inForce.has(id)) continue;
        inventory.set({ ...record, owned: [], withdrawnAt: now });
        if (!this.#notPruning.get(replica).has(id)) this.#pruner.release(record, owned);
      }
      const remainingMs = Math.min(withdrawnAt ?? now, now) + delayMs - now;
      if (remainingMs > 0) waitMs = Math.min(waitMs, remainingMs);
      else inventory.delete(record);
    }
    const { templates = [] } = replicas.store.get(keyOf({ namespace: options.cluster, name: replica })) ?? {};
    const present = new Set(templates.map((template) => template.errorMessage === undefined && template.id));
    for (const id of [...this.#notPruning.get(replica)])
      if (!inForce.has(id) && !present.has(id)) this.#notPruning.delete(replica, id);
    return waitMs;
  }
}
