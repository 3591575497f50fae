import type { Clock, Timer } from './clock.js';
import { ReadyKeys, type Fairness } from './ready-keys.js';

/** A real change goes ahead of the replay of what was there at the start. Fan-out inherits its cause's. */
export const Priority = { change: 0, replay: -100 } as const;

const BASE_BACKOFF_MS = 5;
const DEFAULT_MAX_BACKOFF_MS = 1_000_000;

export interface WorkQueueOptions extends Fairness {
  readonly clock: Clock;
  /** Called when a key becomes ready to take. */
  readonly onReady: (key: string) => void;
  readonly maxBackoffMs?: number;
}

export interface WorkItem {
  readonly key: string;
  readonly priority: number;
}

interface Delayed {
  readonly readyAt: number;
  readonly priority: number;
  readonly timer: Timer;
}

/**
 * A queue of keys in which each stands once and never runs twice at a time.
 *
 * Repeated adds merge to the earliest time and the highest priority, so an immediate add cancels a delay:
 * every pass must ask again for its next wake-up. A key added while it runs is queued when it is done.
 */
export class WorkQueue {
  readonly #options: WorkQueueOptions;
  readonly #ready: ReadyKeys;
  readonly #delayed = new Map<string, Delayed>();
  readonly #running = new Set<string>();
  /** Running keys that were added again, with their priority. */
  readonly #dirty = new Map<string, number>();
  readonly #failures = new Map<string, number>();
  #closed = false;

  constructor(options: WorkQueueOptions) {
    this.#options = options;
    this.#ready = new ReadyKeys(options);
  }

  /** Keys that are waiting only for a worker. */
  get depth(): number {
    return this.#ready.size;
  }

  /** Whether any key is running or ready to run. */
  get busy(): boolean {
    return this.#ready.size + this.#running.size > 0;
  }

  /** Everything that the queue remembers. */
  get footprint(): number {
    return (
      this.#ready.size + this.#delayed.size + this.#running.size + this.#dirty.size + this.#failures.size
    );
  }

  add(key: string, priority: number = Priority.change, delayMs = 0): void {
    if (this.#closed) return;
    const delayed = this.#delayed.get(key);
    const queued = this.#dirty.get(key) ?? this.#ready.priorityOf(key);
    const merged = Math.max(priority, delayed?.priority ?? priority, queued ?? priority);
    if (delayMs > 0 && queued === undefined) {
      this.#delay(key, merged, delayMs, delayed);
      return;
    }

    delayed?.timer.cancel();
    this.#delayed.delete(key);
    if (this.#running.has(key)) {
      this.#dirty.set(key, merged);
    } else {
      this.#ready.add(key, merged);
      this.#options.onReady(key);
    }
  }

  /** Raises the priority of a key that is waiting for a worker, and does nothing for any other. */
  raise(key: string, priority: number): void {
    if (this.#ready.priorityOf(key) !== undefined) this.#ready.add(key, priority);
  }

  /** Adds the key after its back-off, which doubles until `forget`. Returns the failures in a row. */
  retry({ key, priority }: WorkItem): number {
    const failures = this.#failures.get(key) ?? 0;
    this.#failures.set(key, failures + 1);
    this.add(
      key,
      priority,
      Math.min(BASE_BACKOFF_MS * 2 ** failures, this.#options.maxBackoffMs ?? DEFAULT_MAX_BACKOFF_MS),
    );
    return failures + 1;
  }

  /** Whether the key's last pass failed. */
  isRetrying(key: string): boolean {
    return this.#failures.has(key);
  }

  forget(key: string): void {
    this.#failures.delete(key);
  }

  /** The caller must call `done`, whatever happens. */
  take(skipsTenant?: (tenant: string) => boolean): WorkItem | undefined {
    const item = this.#closed ? undefined : this.#ready.take(skipsTenant);
    if (item) this.#running.add(item.key);
    return item;
  }

  done(key: string): void {
    this.#running.delete(key);
    const priority = this.#dirty.get(key);
    this.#dirty.delete(key);
    if (priority !== undefined) this.add(key, priority);
  }

  /** Takes no more keys and hands out none. */
  close(): void {
    this.#closed = true;
    for (const { timer } of this.#delayed.values()) timer.cancel();
    this.#delayed.clear();
  }

  #delay(key: string, priority: number, delayMs: number, earlier: Delayed | undefined): void {
    const { clock } = this.#options;
    const readyAt = clock.monotonic() + delayMs;
    if (earlier && earlier.readyAt <= readyAt) {
      this.#delayed.set(key, { ...earlier, priority });
      return;
    }
    earlier?.timer.cancel();
    this.#delayed.set(key, { readyAt, priority, timer: clock.after(delayMs, () => this.add(key, priority)) });
  }
}
