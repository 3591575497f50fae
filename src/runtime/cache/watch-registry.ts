import { keyOf, type ObjectName } from '../../api/object.js';
import type { Logger } from '../logger.js';
import { MultiMap } from '../multi-map.js';
import { Tasks } from '../tasks.js';
import { scopesAround, type Scope } from './scope-contents.js';

/** A watch of which each reader wants a part. */
export interface SharedWatch {
  want(scope: Scope): void;
  release(scope: Scope): void;
  stop(): Promise<void>;
}

/** Tells a watch who has to hear of a change. */
export class WatchReaders<R> {
  readonly byScopeKey = new MultiMap<R>();

  of(scope: Scope): R[] {
    return [...this.byScopeKey.get(keyOf(scope))];
  }

  /** Those whose scope includes the object. */
  around(name: ObjectName): R[] {
    return scopesAround(name).flatMap((scope) => this.of(scope));
  }

  all(): R[] {
    return [...this.byScopeKey.entries()].flatMap(([, readers]) => [...readers]);
  }
}

/** One reader's hold on one part of a watch. */
interface WatchHold<R> {
  readonly key: string;
  readonly scope: Scope;
  readonly reader: R;
}

interface Registered<W, R> {
  readonly watch: W;
  readonly group: string;
  readonly readers: WatchReaders<R>;
}

/** Shares watches by key. Each starts with its first reader and stops with its last. */
export class WatchRegistry<W extends SharedWatch, R> {
  readonly #byKey = new Map<string, Registered<W, R>>();
  readonly #byGroup = new MultiMap<W>();
  readonly #stopping: Tasks;

  constructor(log: Logger) {
    this.#stopping = new Tasks(log);
  }

  get size(): number {
    return this.#byKey.size;
  }

  get footprint(): number {
    return this.#byKey.size + this.#byGroup.size + this.#stopping.size;
  }

  get(key: string): W | undefined {
    return this.#byKey.get(key)?.watch;
  }

  inGroup(group: string): ReadonlySet<W> {
    return this.#byGroup.get(group);
  }

  /** `open` is called if the key has no watch yet, and `group` is then what `inGroup` finds it by. */
  acquire({ key, scope, reader }: WatchHold<R>, group: string, open: (readers: WatchReaders<R>) => W): W {
    let registered = this.#byKey.get(key);
    if (!registered) {
      const readers = new WatchReaders<R>();
      this.#byKey.set(key, (registered = { watch: open(readers), group, readers }));
      this.#byGroup.add(group, registered.watch);
    }
    registered.readers.byScopeKey.add(keyOf(scope), reader);
    registered.watch.want(scope);
    return registered.watch;
  }

  /** It does nothing for a hold that has been released already. */
  release({ key, scope, reader }: WatchHold<R>): void {
    const registered = this.#byKey.get(key);
    const readers = registered?.readers.byScopeKey;
    if (!registered || !readers?.get(keyOf(scope)).has(reader)) return;
    readers.delete(keyOf(scope), reader);
    if (readers.get(keyOf(scope)).size === 0) registered.watch.release(scope);
    if (readers.size === 0) this.#close(key, registered);
  }

  stop(): Promise<void> {
    for (const [key, registered] of this.#byKey) this.#close(key, registered);
    return this.#stopping.settled();
  }

  #close(key: string, { watch, group }: Registered<W, R>): void {
    this.#byKey.delete(key);
    this.#byGroup.delete(group, watch);
    this.#stopping.add(watch.stop());
  }
}
