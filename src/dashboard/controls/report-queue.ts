import { sleep, type Clock } from '../../runtime/clock.js';
import { withChildAbort } from '../../runtime/signals.js';
import { Refused } from '../refusals.js';

/** Each takes a connection from the readers' pool, which is the history API's too. */
const REPORTS_AT_ONCE = 2;
/** The page waits 30 seconds for an answer, and the report needs some of them. */
export const MOST_WAIT_MS = 15_000;

const TOO_MANY_REPORTS = new Refused(503, 'Other reports are being made at the moment. Try again shortly.');

interface Waiter {
  readonly user: string;
  readonly wake: () => void;
}

/** Lets a few reports be read at once, and one for each user. Users who wait take turns. */
export class ReportQueue {
  readonly #clock: Clock;
  readonly #running = new Set<string>();
  /** In the order in which they are served. */
  readonly #waiting = new Set<Waiter>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** It rejects without running the work if the signal aborts first, or if no turn comes in time. */
  async run<T>(user: string, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    await this.#turnOf(user, signal);
    try {
      signal.throwIfAborted();
      return await work();
    } finally {
      this.#running.delete(user);
      this.#sendToBack(user);
      this.#admit();
    }
  }

  #turnOf(user: string, signal: AbortSignal): Promise<void> {
    return withChildAbort(signal, async (wait) => {
      const waiter = { user, wake: () => wait.abort() };
      this.#waiting.add(waiter);
      this.#admit();
      await sleep(this.#clock, MOST_WAIT_MS, wait.signal);
      const wasAdmitted = !this.#waiting.delete(waiter);
      if (wasAdmitted) return;
      signal.throwIfAborted();
      throw TOO_MANY_REPORTS;
    });
  }

  #sendToBack(user: string): void {
    for (const waiter of [...this.#waiting].filter((one) => one.user === user)) {
      this.#waiting.delete(waiter);
      this.#waiting.add(waiter);
    }
  }

  #admit(): void {
    for (const waiter of this.#waiting) {
      if (this.#running.size >= REPORTS_AT_ONCE) return;
      if (this.#running.has(waiter.user)) continue;
      this.#waiting.delete(waiter);
      this.#running.add(waiter.user);
      waiter.wake();
    }
  }
}
