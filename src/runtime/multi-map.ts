const NONE: ReadonlySet<never> = new Set();

/** Sets of values by key. A key goes with its last value, so nothing is left behind. */
export class MultiMap<V> {
  readonly #sets = new Map<string, Set<V>>();

  get size(): number {
    return this.#sets.size;
  }

  /** A live view: copy it before changing the map in a loop. */
  get(key: string): ReadonlySet<V> {
    return this.#sets.get(key) ?? NONE;
  }

  add(key: string, value: V): void {
    const set = this.#sets.get(key);
    if (set) set.add(value);
    else this.#sets.set(key, new Set([value]));
  }

  delete(key: string, value: V): void {
    const set = this.#sets.get(key);
    if (set?.delete(value) && set.size === 0) this.#sets.delete(key);
  }

  entries(): IterableIterator<[string, ReadonlySet<V>]> {
    return this.#sets.entries();
  }
}
