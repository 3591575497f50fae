import { setTimeout as delay } from 'node:timers/promises';
import { count, progress } from '../history/report.js';

const PATIENCE_MINUTES = 30;
const PROGRESS_INTERVAL_MS = 5000;

/** Times steps and waits for their effects. A failure in the background ends the wait. */
export class Waiter {
  #failure = new AbortController();
  #detail = '';

  fail(error) {
    this.#failure.abort(error);
  }

  /** Resolves to the seconds that `act` took, and shows progress meanwhile. */
  async time(name, act) {
    progress(name);
    this.#detail = 'writing';
    const ticker = setInterval(() => progress(`${name}: ${this.#detail}`), PROGRESS_INTERVAL_MS);
    const start = performance.now();
    try {
      await act();
      return (performance.now() - start) / 1000;
    } finally {
      clearInterval(ticker);
    }
  }

  /** Waits for one item after another, so that a poll costs the same at any fleet size. */
  async untilEach(items, isDone, intervalMs = 5) {
    const deadline = performance.now() + PATIENCE_MINUTES * 60_000;
    for (const [index, item] of items.entries()) {
      while (!(await isDone(item))) {
        this.#failure.signal.throwIfAborted();
        this.#detail = `waiting for ${count(index + 1)} of ${count(items.length)}`;
        if (performance.now() > deadline)
          throw new Error(`Still ${this.#detail} after ${PATIENCE_MINUTES} minutes.`);
        await delay(intervalMs);
      }
    }
  }
}
