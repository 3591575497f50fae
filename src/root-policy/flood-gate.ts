import { DutyCycle } from '../runtime/duty-cycle.js';
import { TokenBucket } from '../runtime/token-bucket.js';

/** More reports than this, at once or in each second, are a flood. */
const CALM = { burst: 100, perSecond: 50 };
/** Once begun, a flood lasts at this lower rate too, since our own writes slow the reports down. */
const LASTING = { burst: 10, perSecond: 10 };
/** A flood is over when no report has come in excess for this long, or for longer where writes are slow. */
const EBB_MS = 150;
const EBB_PER_WRITE = 2;
/** In a flood, status writes get about a tenth of the API server's time. */
const REST_PER_WRITE = 9;

/**
 * When the whole fleet reports, every root's status is out of date again as soon as it is written, and each
 * write is large. So in a flood the roots take turns, with a rest after each. Times are monotonic milliseconds.
 */
export class FloodGate {
  readonly #reports = new TokenBucket(CALM.burst, 1000 / CALM.perSecond);
  readonly #lasting = new TokenBucket(LASTING.burst, 1000 / LASTING.perSecond);
  /** In the order of their turns. */
  readonly #waiting = new Set<string>();
  readonly #writes = new DutyCycle({ restPerCost: REST_PER_WRITE });
  #floodUntil = -Infinity;
  #ebbMs = EBB_MS;
  #writer: { readonly key: string; readonly since: number } | undefined;

  get footprint(): number {
    return this.#waiting.size;
  }

  countReport(now: number): void {
    const [begins, lasts] = [!this.#reports.tryTake(now), !this.#lasting.tryTake(now)];
    if (begins || (lasts && this.#isFlood(now))) this.#floodUntil = now + this.#ebbMs;
  }

  /** How long the root should wait before it asks again. With 0 it may write, and must then `leave`. */
  enter(key: string, now: number): number {
    if (!this.#isFlood(now)) return 0;
    const [first] = this.#waiting.add(key);
    if (first !== key || this.#writer || this.#writes.waitMs(now) > 0) return EBB_MS;
    this.#writer = { key, since: now };
    return 0;
  }

  /** Also for a root that no longer needs its turn. */
  leave(key: string, now: number): void {
    this.#waiting.delete(key);
    if (this.#writer?.key !== key) return;
    const tookMs = now - this.#writer.since;
    this.#writes.noteRun(this.#writer.since, now);
    this.#ebbMs = Math.max(EBB_MS, tookMs * EBB_PER_WRITE);
    this.#floodUntil = Math.max(this.#floodUntil, now + Math.min(EBB_MS, tookMs));
    this.#writer = undefined;
  }

  /** A large write holds up the watch, and that silence is no ebb. */
  #isFlood(now: number): boolean {
    return now < this.#floodUntil || this.#writer !== undefined;
  }
}
