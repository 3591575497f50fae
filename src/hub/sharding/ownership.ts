import { keyOf, type ObjectName } from '../../api/object.js';
import { Emitter } from '../../runtime/emitter.js';
import { owns, type Sharding } from './shard.js';

/**
 * Tells which roots this shard builds, records and reports. A hash decides, except that a rollout moves a set's
 * policies together, so all of those belong to shard 0. Subscribers hear of each root that is handed off or taken over.
 */
export class Ownership extends Emitter<ObjectName> {
  readonly #sharding: Sharding;
  readonly #relist: (onListed: () => void) => void;
  /** By namespace: the names of the roots that a set's rollout governs. */
  readonly #pinned = new Map<string, ReadonlySet<string>>();
  /** The roots that this shard takes over once a list has ended, with the number of that list. */
  readonly #awaitingList = new Map<string, number>();
  #lists = 0;

  /** `relist` fills the cache anew, from a list that begins after the call. */
  constructor(sharding: Sharding, relist: (onListed: () => void) => void) {
    super();
    this.#sharding = sharding;
    this.#relist = relist;
  }

  /** What has no root belongs to shard 0. */
  owns(root: ObjectName | undefined): boolean {
    if (this.#sharding.shards === 1) return true;
    return this.#isAssigned(root) && !(root && this.#awaitingList.has(keyOf(root)));
  }

  /** A shard goes on caching the replicas that it has handed off, so that they do not look deleted. */
  caches(root: ObjectName | undefined): boolean {
    return owns(this.#sharding, root) || this.#isAssigned(root);
  }

  /** Gives exactly these roots of the namespace to shard 0. A takeover waits for a list, so no view is partial. */
  pin(namespace: string, names: ReadonlySet<string>): void {
    const before = this.#pinned.get(namespace) ?? new Set<string>();
    if (names.size > 0) this.#pinned.set(namespace, names);
    else this.#pinned.delete(namespace);
    const moved = [...new Set([...before, ...names])]
      .filter((name) => before.has(name) !== names.has(name))
      .map((name) => ({ namespace, name }))
      .filter((root) => owns(this.#sharding, root) !== (this.#sharding.shard === 0));
    const gained = moved.filter((root) => this.#isAssigned(root));
    if (gained.length > 0) this.#takeOver(gained);
    for (const root of moved.filter((one) => !this.#isAssigned(one))) {
      this.#awaitingList.delete(keyOf(root));
      this.emit(root);
    }
  }

  #takeOver(roots: readonly ObjectName[]): void {
    const list = ++this.#lists;
    for (const root of roots) this.#awaitingList.set(keyOf(root), list);
    this.#relist(() => {
      const listed = roots.filter((root) => this.#awaitingList.get(keyOf(root)) === list);
      for (const root of listed) this.#awaitingList.delete(keyOf(root));
      for (const root of listed) this.emit(root);
    });
  }

  #isAssigned(root: ObjectName | undefined): boolean {
    const isPinned = root !== undefined && this.#pinned.get(root.namespace)?.has(root.name) === true;
    return isPinned ? this.#sharding.shard === 0 : owns(this.#sharding, root);
  }
}
