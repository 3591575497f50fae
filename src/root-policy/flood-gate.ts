import { TokenBucket } from '../runtime/token-bucket.js';

/** More reports than this, at once or in each second, are a flood. */
const CALM = { burst: 100, perSecond: 50 };
/** A flood is over when no report has come in excess for this long. */
const EBB_MS = 150;
/** In a flood, status writes get about a tenth of the API server's time. */
const REST_PER_WRITE = 9;

/**
 * When the whole fleet reports, every root's status is out of date again as soon as it is written, and each
 * write is large. So in a flood the roots take turns, with a rest after each. Times are monotonic milliseconds.
 */
export class FloodGate {
  readonly #reports = new TokenBucket(CALM.burst, 1000 / CALM.perSecond);
  /** In the order of their turns. */
  readonly #waiting = new Set<string>();
  #floodUntil = -Infinity;
  #restUntil = -Infinity;
  #writer: { readonly key: string; readonly since: number } | undefined;

  get footprint(): number {
    return this.#waiting.size;
  }

  countReport(now: number): void {
    if (!this.#reports.tryTake(now)) this.#floodUntil = now + EBB_MS;
  }

  /** How long the root should wait before it asks again. With 0 it may write, and must then `leave`. */
  enter(key: string, now: number): number {
    if (now >= this.#floodUntil) return 0;
    const [first] = this.#waiting.add(key);
    if (first !== key || this.#writer || now < this.#restUntil) return EBB_MS;
    this.#writer = { key, since: now };
    return 0;
  }

  /** Also for a root that no longer needs its turn. */
  leave(key: string, now: number): void {
    this.#waiting.delete(key);
    if (this.#writer?.key !== key) return;
    this.#restUntil = now + (now - this.#writer.since) * REST_PER_WRITE;
    this.#writer = undefined;
  }
}
