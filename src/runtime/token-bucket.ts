/** Allows a burst, and then one for each interval that passes. Times are monotonic milliseconds. */
export class TokenBucket {
  readonly #burst: number;
  readonly #intervalMs: number;
  /** When the bucket will be full again. */
  #fullAt = -Infinity;

  constructor(burst: number, intervalMs: number) {
    this.#burst = burst;
    this.#intervalMs = intervalMs;
  }

  /** How long until there is a token: 0 if there is one now. */
  waitMs(now: number): number {
    return Math.max(this.#fullAt - now - (this.#burst - 1) * this.#intervalMs, 0);
  }

  /** A full bucket is as good as a new one. */
  isFull(now: number): boolean {
    return now >= this.#fullAt;
  }

  /** Takes tokens, on credit if there are too few. */
  take(now: number, count = 1): void {
    this.#fullAt = Math.max(this.#fullAt, now) + count * this.#intervalMs;
  }

  tryTake(now: number): boolean {
    if (this.waitMs(now) > 0) return false;
    this.take(now);
    return true;
  }
}
