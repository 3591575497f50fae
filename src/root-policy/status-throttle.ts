import { DutyCycle } from '../runtime/duty-cycle.js';
import { TokenBucket } from '../runtime/token-bucket.js';

/** Throttling starts with more reports than this, at once or in each second. */
const RATE_TO_START = { burst: 100, perSecond: 50 };
/** Throttling continues at this lower rate too, since our own writes slow the reports down. */
const RATE_TO_CONTINUE = { burst: 10, perSecond: 10 };
/**
 * Any report starts it once this many rows have been written. They take about a fifth of one of the API server's
 * cores, and far more would keep the reports from ever reaching either rate.
 */
const ROWS_TO_START = { burst: 10_000, perSecond: 2500 };
/** Throttling ends when no report has come in excess for this long, or for longer where writes are slow. */
const QUIET_PERIOD_MS = 150;
const QUIET_PERIOD_PER_WRITE = 2;
/**
 * For throttling that starts with too many rows written. Reports may come in bursts, as when members fail one
 * probe after another, and every pause would otherwise have all roots written at once.
 */
const LONG_QUIET_PERIOD_MS = 3000;
/** While throttled, status writes get about a tenth of the API server's time. */
const REST_PER_WRITE = 9;

/**
 * When the whole fleet reports, every root's status is out of date again as soon as it is written, and each
 * write is large. So while reports come that fast, the roots take turns, with a rest after each. Times are monotonic milliseconds.
 */
export class StatusThrottle {
  readonly #reports = new TokenBucket(RATE_TO_START.burst, 1000 / RATE_TO_START.perSecond);
  readonly #lasting = new TokenBucket(RATE_TO_CONTINUE.burst, 1000 / RATE_TO_CONTINUE.perSecond);
  readonly #rows = new TokenBucket(ROWS_TO_START.burst, 1000 / ROWS_TO_START.perSecond);
  /** In the order of their turns. */
  readonly #waiting = new Set<string>();
  readonly #writes = new DutyCycle({ restPerCost: REST_PER_WRITE });
  #throttledUntil = -Infinity;
  #quietPeriodMs = QUIET_PERIOD_MS;
  #leastQuietPeriodMs = 0;
  #writer: { readonly key: string; readonly since: number } | undefined;

  get footprint(): number {
    return this.#waiting.size;
  }

  countReport(now: number): void {
    const [begins, lasts] = [!this.#reports.tryTake(now), !this.#lasting.tryTake(now)];
    const [isThrottled, hasTooManyRows] = [this.#isThrottled(now), this.#rows.waitMs(now) > 0];
    if (!begins && !(isThrottled ? lasts : hasTooManyRows)) return;
    if (!isThrottled) this.#leastQuietPeriodMs = hasTooManyRows ? LONG_QUIET_PERIOD_MS : 0;
    this.#throttledUntil = now + Math.max(this.#quietPeriodMs, this.#leastQuietPeriodMs);
  }

  /** For each write that reports have caused. */
  countRows(rows: number, now: number): void {
    this.#rows.take(now, rows);
  }

  /** How long the root should wait before it asks again. With 0 it may write, and must then `leave`. */
  enter(key: string, now: number): number {
    if (!this.#isThrottled(now)) return 0;
    const [first] = this.#waiting.add(key);
    if (first !== key || this.#writer || this.#writes.waitMs(now) > 0) return QUIET_PERIOD_MS;
    this.#writer = { key, since: now };
    return 0;
  }

  /** Also for a root that no longer needs its turn. */
  leave(key: string, now: number): void {
    this.#waiting.delete(key);
    if (this.#writer?.key !== key) return;
    const tookMs = now - this.#writer.since;
    this.#writes.noteRun(this.#writer.since, now);
    this.#quietPeriodMs = Math.max(QUIET_PERIOD_MS, tookMs * QUIET_PERIOD_PER_WRITE);
    this.#throttledUntil = Math.max(this.#throttledUntil, now + Math.min(QUIET_PERIOD_MS, tookMs));
    this.#writer = undefined;
  }

  /** A large status write delays the watch, so the lack of reports during one does not end the throttling. */
  #isThrottled(now: number): boolean {
    return now < this.#throttledUntil || this.#writer !== undefined;
  }
}
