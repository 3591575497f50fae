import { Refused } from './api.js';
import { messageOf } from './format.js';

/** An answer that was slow to come was costly to make, and is asked for less often. */
const REST_PER_COST = 10;

/** What to ask for, and how often. */
export interface Source<T> {
  load(signal: AbortSignal): Promise<T>;
  /** The shortest rest after this answer, or after a failure if there is none. */
  minRestMs(answer: T | undefined): number;
  /** An answer that is older than this counts as stale. */
  readonly maxRestMs: number;
}

/** What is known so far. It is empty before the first answer. */
export interface Loaded<T> {
  readonly value?: T;
  /** When the value came, if it may have changed unseen since. */
  readonly staleSince?: number;
  /** Why the latest request failed. */
  readonly problem?: string;
  /** The request itself is at fault, so it is not sent again. */
  readonly isInvalid?: true;
}

/** Asks again and again, one request at a time, while it is started and the page is visible. */
export class Poller<T> {
  loaded: Loaded<T> = {};
  readonly #changed: () => void;
  #source: Source<T> | undefined;
  #loadedAt: number | undefined;
  #request = new AbortController();
  #timer: number | undefined;

  constructor(changed: () => void) {
    this.#changed = changed;
    document.addEventListener('visibilitychange', () => {
      const source = this.#source;
      if (source === undefined) return;
      this.#cancel();
      if (document.hidden) return;
      const staleSince = this.#loadedAt ?? Date.now();
      if (Date.now() - staleSince > source.maxRestMs) this.#report({ ...this.loaded, staleSince });
      void this.#load(source);
    });
  }

  /** It does nothing if it has this source already. Otherwise it forgets what the last one gave. */
  start(source: Source<T>, delayMs = 0): void {
    if (source === this.#source) return;
    this.stop();
    this.#source = source;
    this.#timer = setTimeout(() => void this.#load(source), delayMs);
  }

  /** It forgets the value, which would be old by the next start. */
  stop(): void {
    if (this.#source === undefined) return;
    this.#source = undefined;
    this.#loadedAt = undefined;
    this.#cancel();
    this.#report({});
  }

  #cancel(): void {
    this.#request.abort();
    clearTimeout(this.#timer);
  }

  #report(loaded: Loaded<T>): void {
    this.loaded = loaded;
    this.#changed();
  }

  async #load(source: Source<T>): Promise<void> {
    const { signal } = (this.#request = new AbortController());
    const started = performance.now();
    const loaded = await source.load(signal).then(
      (value): Loaded<T> => ({ value }),
      (error: unknown) => this.#afterFailure(error),
    );
    if (signal.aborted) return;
    const hasFailed = loaded.problem !== undefined;
    if (!hasFailed) this.#loadedAt = Date.now();
    const minRestMs = source.minRestMs(hasFailed ? undefined : loaded.value);
    const restMs = Math.min(
      Math.max((performance.now() - started) * REST_PER_COST, minRestMs),
      source.maxRestMs,
    );
    if (!loaded.isInvalid) this.#timer = setTimeout(() => void this.#load(source), restMs);
    this.#report(loaded);
  }

  #afterFailure(error: unknown): Loaded<T> {
    const problem = messageOf(error);
    const status = error instanceof Refused ? error.status : undefined;
    if (status === 400) return { problem, isInvalid: true };
    // A viewer whom the hub no longer accepts keeps nothing.
    if (status === 401 || status === 403) return { problem };
    return { value: this.loaded.value, staleSince: this.#loadedAt, problem };
  }
}
