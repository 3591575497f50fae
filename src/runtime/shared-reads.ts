import type { Clock, Timer } from './clock.js';

interface Entry<T> {
  readonly startedAt: number;
  readonly result: Promise<T>;
  expiry?: Timer;
}

/** Lets a batch of callers share one read, for a short while after it has ended. Failures are shared too. */
export class SharedReads<T> {
  readonly #clock: Clock;
  readonly #freshMs: number;
  readonly #entries = new Map<string, Entry<T>>();

  constructor(clock: Clock, freshMs: number) {
    this.#clock = clock;
    this.#freshMs = freshMs;
  }

  get size(): number {
    return this.#entries.size;
  }

  /** The result of a read that began at or after `notBefore`, in monotonic time. */
  get(key: string, notBefore: number, read: () => Promise<T>): Promise<T> {
    const existing = this.#entries.get(key);
    if (existing && existing.startedAt >= notBefore) return existing.result;
    existing?.expiry?.cancel();
    const entry: Entry<T> = {
      startedAt: this.#clock.monotonic(),
      result: read().finally(() => {
        if (this.#entries.get(key) === entry)
          entry.expiry = this.#clock.after(this.#freshMs, () => this.#entries.delete(key));
      }),
    };
    this.#entries.set(key, entry);
    return entry.result;
  }

  clear(): void {
    for (const { expiry } of this.#entries.values()) expiry?.cancel();
    this.#entries.clear();
  }
}
