/** A queue that takes and appends in constant time. */
class Fifo<T> {
  #incoming: T[] = [];
  #outgoing: T[] = [];

  get length(): number {
    return this.#incoming.length + this.#outgoing.length;
  }

  push(item: T): void {
    this.#incoming.push(item);
  }

  shift(): T | undefined {
    if (this.#outgoing.length === 0)
      [this.#outgoing, this.#incoming] = [this.#incoming.reverse(), this.#outgoing];
    return this.#outgoing.pop();
  }
}

interface Entry {
  readonly key: string;
  readonly priority: number;
}

/** Named queues that take turns. A queue is dropped when it is empty. */
class RoundRobin<Q extends { readonly length: number }> {
  readonly #queues = new Map<string, Q>();
  readonly #turns = new Fifo<string>();

  get length(): number {
    return this.#queues.size;
  }

  queueOf(name: string, create: () => Q): Q {
    let queue = this.#queues.get(name);
    if (!queue) {
      this.#queues.set(name, (queue = create()));
      this.#turns.push(name);
    }
    return queue;
  }

  /** Asks each queue in turn, at most once, until one gives an entry. */
  next(takeFrom: (queue: Q, name: string) => Entry | undefined): Entry | undefined {
    for (let left = this.#turns.length; left > 0; left--) {
      const name = this.#turns.shift() ?? '';
      const queue = this.#queues.get(name);
      const entry = queue && takeFrom(queue, name);
      if (queue?.length) this.#turns.push(name);
      else this.#queues.delete(name);
      if (entry) return entry;
    }
    return undefined;
  }
}

interface Level {
  readonly priority: number;
  readonly tenants: RoundRobin<RoundRobin<Fifo<Entry>>>;
}

/** Within a priority, tenants take turns, and so do the groups of a tenant. A large one cannot starve the others. */
export interface Fairness {
  readonly tenantOf?: (key: string) => string;
  readonly groupOf?: (key: string) => string;
}

/** The keys that can run now: highest priority first, then tenants and groups in turn, then in order of arrival. */
export class ReadyKeys {
  readonly #fairness: Fairness;
  /** A raised key leaves a stale entry in its old level, which is skipped because it is not in this map. */
  readonly #entries = new Map<string, Entry>();
  #levels: Level[] = [];

  constructor(fairness: Fairness) {
    this.#fairness = fairness;
  }

  get size(): number {
    return this.#entries.size;
  }

  priorityOf(key: string): number | undefined {
    return this.#entries.get(key)?.priority;
  }

  /** A key that is present keeps its place, unless this raises its priority. */
  add(key: string, priority: number): void {
    if ((this.priorityOf(key) ?? -Infinity) >= priority) return;
    const entry = { key, priority };
    this.#entries.set(key, entry);
    this.#level(priority)
      .tenants.queueOf(this.#fairness.tenantOf?.(key) ?? '', () => new RoundRobin())
      .queueOf(this.#fairness.groupOf?.(key) ?? '', () => new Fifo())
      .push(entry);
  }

  take(skipsTenant?: (tenant: string) => boolean): Entry | undefined {
    for (const { tenants } of this.#levels) {
      const entry = tenants.next((groups, tenant) =>
        skipsTenant?.(tenant) ? undefined : groups.next((keys) => this.#firstCurrent(keys)),
      );
      if (!entry) continue;
      this.#entries.delete(entry.key);
      if (this.#entries.size === 0) this.#levels = [];
      return entry;
    }
    return undefined;
  }

  #firstCurrent(keys: Fifo<Entry>): Entry | undefined {
    let entry = keys.shift();
    while (entry && this.#entries.get(entry.key) !== entry) entry = keys.shift();
    return entry;
  }

  #level(priority: number): Level {
    let level = this.#levels.find((candidate) => candidate.priority === priority);
    if (!level) {
      this.#levels.push((level = { priority, tenants: new RoundRobin() }));
      this.#levels.sort((left, right) => right.priority - left.priority);
    }
    return level;
  }
}
