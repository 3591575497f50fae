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

interface Level {
  readonly priority: number;
  readonly keysByGroup: Map<string, Fifo<string>>;
  readonly turns: Fifo<string>;
}

/** The keys that can run now: highest priority first, then groups in turn, then in order of arrival. */
export class ReadyKeys {
  readonly #groupOf: (key: string) => string;
  /** The truth. A raised key leaves a stale entry in its old level, which is skipped when reached. */
  readonly #priorities = new Map<string, number>();
  readonly #levels: Level[] = [];

  constructor(groupOf: (key: string) => string) {
    this.#groupOf = groupOf;
  }

  get size(): number {
    return this.#priorities.size;
  }

  priorityOf(key: string): number | undefined {
    return this.#priorities.get(key);
  }

  /** A key that is present keeps its place, unless this raises its priority. */
  add(key: string, priority: number): void {
    if ((this.#priorities.get(key) ?? -Infinity) >= priority) return;
    this.#priorities.set(key, priority);
    const level = this.#level(priority);
    const group = this.#groupOf(key);
    let keys = level.keysByGroup.get(group);
    if (!keys) {
      level.keysByGroup.set(group, (keys = new Fifo()));
      level.turns.push(group);
    }
    keys.push(key);
  }

  take(): { readonly key: string; readonly priority: number } | undefined {
    for (let level = this.#levels[0]; level; level = this.#levels[0]) {
      const key = nextOf(level);
      if (key === undefined) this.#levels.shift();
      else if (this.#priorities.get(key) === level.priority) {
        this.#priorities.delete(key);
        if (this.#priorities.size === 0) this.#levels.length = 0;
        return { key, priority: level.priority };
      }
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

function nextOf({ keysByGroup, turns }: Level): string | undefined {
  const group = turns.shift();
  if (group === undefined) return undefined;
  const keys = keysByGroup.get(group);
  const key = keys?.shift();
  if (keys?.length) turns.push(group);
  else keysByGroup.delete(group);
  return key;
}
