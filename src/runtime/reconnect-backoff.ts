const FIRST_MS = 800;
const DEFAULT_MAX_MS = 30_000;
const RESET_AFTER_MS = 120_000;

/** Doubles from 0.8 s, adds up to as much again at random, and starts over after two quiet minutes. */
export class ReconnectBackoff {
  readonly #maxMs: number;
  #failures = 0;
  #lastFailureAt = -Infinity;

  constructor(maxMs = DEFAULT_MAX_MS) {
    this.#maxMs = maxMs;
  }

  next(now: number, random: number = Math.random()): number {
    if (now - this.#lastFailureAt > RESET_AFTER_MS) this.reset();
    this.#lastFailureAt = now;
    return Math.min(FIRST_MS * 2 ** this.#failures++, this.#maxMs) * (1 + random);
  }

  reset(): void {
    this.#failures = 0;
  }
}
