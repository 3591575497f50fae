import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Clock, Timer } from '../../src/runtime/clock.js';

interface Pending {
  readonly at: number;
  readonly callback: () => void;
}

/** A clock that moves only when told to. Timers fire in order of time, and then of creation. */
export class FakeClock implements Clock {
  readonly #epochMs: number;
  readonly #timers = new Set<Pending>();
  #elapsedMs = 0;

  constructor(epochMs = Date.UTC(2030, 0, 1)) {
    this.#epochMs = epochMs;
  }

  /** How long each armed timer has left, soonest first. */
  get pending(): number[] {
    return [...this.#timers].map(({ at }) => at - this.#elapsedMs).sort((left, right) => left - right);
  }

  now(): number {
    return this.#epochMs + this.#elapsedMs;
  }

  monotonic(): number {
    return this.#elapsedMs;
  }

  after(delayMs: number, callback: () => void): Timer {
    const timer = { at: this.#elapsedMs + Math.max(delayMs, 0), callback };
    this.#timers.add(timer);
    return { cancel: () => void this.#timers.delete(timer) };
  }

  /** Fires what falls due, synchronously. */
  advance(ms: number): void {
    const end = this.#elapsedMs + ms;
    while (this.#fireNext(end));
    this.#elapsedMs = end;
  }

  /** Like `advance`, but lets the event loop turn around each timer, so that awaiting code can arm the next. */
  async advanceAsync(ms: number): Promise<void> {
    const end = this.#elapsedMs + ms;
    do await nextTurn();
    while (this.#fireNext(end));
    this.#elapsedMs = end;
  }

  #fireNext(end: number): boolean {
    let next: Pending | undefined;
    for (const timer of this.#timers) if (timer.at <= end && (!next || timer.at < next.at)) next = timer;
    if (!next) return false;
    this.#timers.delete(next);
    this.#elapsedMs = next.at;
    next.callback();
    return true;
  }
}
