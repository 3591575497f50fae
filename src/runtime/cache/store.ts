import { keyOf, type ObjectVersion } from '../../api/object.js';
import { MultiMap } from '../multi-map.js';
import { Priority } from '../work-queue.js';

/** An add has no `before`, and a delete no `after`. Both have one uid: a recreation is a delete and an add. */
export interface Change<T> {
  readonly key: string;
  readonly before: T | undefined;
  readonly after: T | undefined;
  /** The latest known state, also of a deleted object. */
  readonly latest: T;
  readonly priority: number;
}

type Subscriber<T> = (change: Change<T>) => void;
export type Indexers<T, I extends string> = Readonly<Record<I, (item: T) => readonly string[]>>;

/** Cached objects by key and index. They are shared, and must not be changed. */
export class Store<T extends ObjectVersion, I extends string = never> {
  readonly #items = new Map<string, T>();
  readonly #indexes = new Map<
    string,
    { readonly valuesOf: (item: T) => readonly string[]; readonly keys: MultiMap<string> }
  >();
  readonly #subscribers = new Set<Subscriber<T>>();
  readonly #onError: ((error: unknown, key: string) => void) | undefined;

  /** With `onError`, a subscriber that fails on one object keeps no other from hearing of it. */
  constructor(indexers?: Indexers<T, I>, onError?: (error: unknown, key: string) => void) {
    this.#onError = onError;
    for (const [name, valuesOf] of Object.entries<(item: T) => readonly string[]>(indexers ?? {})) {
      this.#indexes.set(name, { valuesOf, keys: new MultiMap() });
    }
  }

  get size(): number {
    return this.#items.size;
  }

  get(key: string): T | undefined {
    return this.#items.get(key);
  }

  has(key: string): boolean {
    return this.#items.has(key);
  }

  keys(): IterableIterator<string> {
    return this.#items.keys();
  }

  values(): IterableIterator<T> {
    return this.#items.values();
  }

  keysBy(index: I, value: string): ReadonlySet<string> {
    return this.#indexes.get(index)?.keys.get(value) ?? new Set();
  }

  by(index: I, value: string): T[] {
    const items: T[] = [];
    for (const key of this.keysBy(index, value)) {
      const item = this.#items.get(key);
      if (item) items.push(item);
    }
    return items;
  }

  /**
   * Reports each change synchronously, after the indexes are up to date. With `replay`, what is already
   * there is reported first, as adds of low priority. Returns the way to unsubscribe.
   */
  subscribe(subscriber: Subscriber<T>, { replay = false } = {}): () => void {
    this.#subscribers.add(subscriber);
    for (const [key, item] of replay ? this.#items : []) {
      this.#tell(subscriber, {
        key,
        before: undefined,
        after: item,
        latest: item,
        priority: Priority.replay,
      });
    }
    return () => this.#subscribers.delete(subscriber);
  }

  set(item: T, priority: number = Priority.change): void {
    const key = keyOf(item);
    if (this.#items.get(key)?.uid !== item.uid) this.delete(key);
    const before = this.#items.get(key);
    this.#items.set(key, item);
    this.#publish({ key, before, after: item, latest: item, priority });
  }

  delete(key: string): void {
    const before = this.#items.get(key);
    if (!before) return;
    this.#items.delete(key);
    this.#publish({ key, before, after: undefined, latest: before, priority: Priority.change });
  }

  #publish(change: Change<T>): void {
    const { key, before, after } = change;
    for (const { valuesOf, keys } of this.#indexes.values()) {
      const [old, current] = [before ? valuesOf(before) : [], after ? valuesOf(after) : []];
      if (old.length === current.length && old.every((value, index) => value === current[index])) continue;
      for (const value of old) keys.delete(value, key);
      for (const value of current) keys.add(value, key);
    }
    for (const subscriber of this.#subscribers) this.#tell(subscriber, change);
  }

  #tell(subscriber: Subscriber<T>, change: Change<T>): void {
    try {
      subscriber(change);
    } catch (error) {
      if (!this.#onError) throw error;
      this.#onError(error, change.key);
    }
  }
}
