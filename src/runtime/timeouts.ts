import type { Clock } from './clock.js';
import { unlessAborted, withChildAbort } from './signals.js';

type Work<T> = (signal: AbortSignal) => Promise<T>;

/** Also ends the wait for a connection that is still being made, which a request's signal does not. */
async function runWithin<T>(
  clock: Clock,
  timeoutMs: number,
  limit: AbortController,
  work: Work<T>,
): Promise<T> {
  const timer = clock.after(timeoutMs, () =>
    limit.abort(new Error(`no answer within ${timeoutMs / 1000} seconds`)),
  );
  try {
    return await unlessAborted(work(limit.signal), limit.signal);
  } finally {
    timer.cancel();
  }
}

export function withTimeout<T>(
  clock: Clock,
  timeoutMs: number,
  parent: AbortSignal,
  work: Work<T>,
): Promise<T> {
  return withChildAbort(parent, (limit) => runWithin(clock, timeoutMs, limit, work));
}

/**
 * Like `withTimeout`, for pieces of work that never overlap. They share one signal until a limit is reached, since a
 * signal for each is a good part of what a small request costs. The parent must not outlive it, as it keeps a listener.
 */
export class TimeLimiter {
  readonly #clock: Clock;
  readonly #parent: AbortSignal;
  #limit = new AbortController();

  constructor(clock: Clock, parent: AbortSignal) {
    this.#clock = clock;
    this.#parent = parent;
    parent.addEventListener('abort', () => this.#limit.abort(parent.reason));
  }

  async run<T>(timeoutMs: number, work: Work<T>): Promise<T> {
    this.#parent.throwIfAborted();
    if (this.#limit.signal.aborted) this.#limit = new AbortController();
    return runWithin(this.#clock, timeoutMs, this.#limit, work);
  }
}
