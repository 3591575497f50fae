import { keyOf, type ObjectName } from '../api/object.js';

function sameKeys(known: ReadonlySet<string>, keys: ReadonlySet<string>): boolean {
  return known.size === keys.size && [...keys].every((key) => known.has(key));
}

/**
 * Roots whose replicas are built by a shard other than their owner. A rollout moves a set's policies
 * together, so one process must see and write all their replicas.
 */
export class Transfers {
  readonly #relist: (onListed: () => void) => void;
  readonly #subscribers = new Set<() => void>();
  #ceded: ReadonlySet<string> = new Set();
  #claimed: ReadonlySet<string> = new Set();
  /** Those of the claimed whose replicas are all in the cache. */
  #adopted: ReadonlySet<string> = new Set();

  /** `relist` fills the cache anew, from a list that begins after the call. */
  constructor(relist: (onListed: () => void) => void) {
    this.#relist = relist;
  }

  hasCeded(root: ObjectName): boolean {
    return this.#ceded.size > 0 && this.#ceded.has(keyOf(root));
  }

  hasClaimed(root: ObjectName): boolean {
    return this.#claimed.has(keyOf(root));
  }

  hasAdopted(root: ObjectName): boolean {
    return this.#adopted.has(keyOf(root));
  }

  /** Sets which of this shard's roots another builds. */
  cede(rootKeys: ReadonlySet<string>): void {
    if (sameKeys(this.#ceded, rootKeys)) return;
    this.#ceded = rootKeys;
    this.#notify();
  }

  /** Sets which roots of others this shard builds. A new one waits for a list, so nothing acts on a partial view. */
  claim(rootKeys: ReadonlySet<string>): void {
    if (sameKeys(this.#claimed, rootKeys)) return;
    this.#claimed = rootKeys;
    this.#adopted = new Set([...this.#adopted].filter((key) => rootKeys.has(key)));
    this.#relist(() => {
      if (this.#claimed !== rootKeys) return;
      this.#adopted = rootKeys;
      this.#notify();
    });
    this.#notify();
  }

  /** Returns the way to unsubscribe. */
  subscribe(subscriber: () => void): () => void {
    this.#subscribers.add(subscriber);
    return () => this.#subscribers.delete(subscriber);
  }

  #notify(): void {
    for (const subscriber of this.#subscribers) subscriber();
  }
}
