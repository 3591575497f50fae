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

interface Level {
  readonly priority: number;
  readonly keysByGroup: Map<string, Fifo<Entry>>;
  readonly turns: Fifo<string>;
}

/** The keys that can run now: highest priority first, then groups in turn, then in order of arrival. */
export class ReadyKeys {
  readonly #groupOf: (key: string) => string;
  /** The truth. A raised key leaves a stale entry in its old level, which is skipped when reached. */
  readonly #entries = new Map<string, Entry>();
  readonly #levels: Level[] = [];

  constructor(groupOf: (key: string) => string) {
    this.#groupOf = groupOf;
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
    const level = this.#level(priority);
    const group = this.#groupOf(key);
    let keys = level.keysByGroup.get(group);
    if (!keys) {
      level.keysByGroup.set(group, (keys = new Fifo()));
      level.turns.push(group);
    }
    keys.push(entry);
  }

  take(): Entry | undefined {
    for (let level = this.#levels[0]; level; level = this.#levels[0]) {
      const entry = this.#nextOf(level);
      if (entry) {
        this.#entries.delete(entry.key);
        if (this.#entries.size === 0) this.#levels.length = 0;
        return entry;
      }
      this.#levels.shift();
    }
    return undefined;
  }

  #nextOf({ keysByGroup, turns }: Level): Entry | undefined {
    for (let group = turns.shift(); group !== undefined; group = turns.shift()) {
      const keys = keysByGroup.get(group);
      let entry = keys?.shift();
      while (entry && this.#entries.get(entry.key) !== entry) entry = keys?.shift();
      if (keys?.length) turns.push(group);
      else keysByGroup.delete(group);
      if (entry) return entry;
    }
    return undefined;
  }

  #level(priority: number): Level {
    let level = this.#levels.find((candidate) => candidate.priority === priority);
    if (!level) {
      this.#levels.push((level = { priority, keysByGroup: new Map(), turns: new Fifo() }));
      this.#levels.sort((left, right) => right.priority - left.priority);
    }
    return level;
  }
}
