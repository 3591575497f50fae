import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { messageOf } from '../../api/errors.js';
import type { HistoryBackend } from '../../history/backend.js';
import type { Runtime } from '../../runtime/runtime.js';
import { scopeOf, type Access } from '../access.js';
import type { RecentTrend } from './recent-trend.js';
import { storedTrend } from './stored-trend.js';
import type { Trend, TrendStep } from './wire.js';

const HOUR_MS = 3_600_000;
/** The readers' pool is the history API's too. */
const QUERIES_AT_ONCE = 2;

/** Answers from the database if it can, and otherwise from memory. Viewers with equal rights share a query. */
export class Trends {
  readonly #history: HistoryBackend;
  readonly #recent: RecentTrend;
  readonly #runtime: Runtime;
  readonly #answers = new LRUCache<string, Promise<TrendStep[] | undefined>>({ max: 100, ttl: 10_000 });
  #queries = 0;

  constructor(history: HistoryBackend, recent: RecentTrend, runtime: Runtime) {
    this.#history = history;
    this.#recent = recent;
    this.#runtime = runtime;
  }

  async of(access: Access, hours: number): Promise<Trend> {
    const now = this.#runtime.clock.now();
    const since = now - hours * HOUR_MS;
    const key = hash('sha256', JSON.stringify([hours, scopeOf(access)]));
    let answer = this.#answers.get(key);
    if (!answer && this.#history.available && this.#queries < QUERIES_AT_ONCE)
      this.#answers.set(key, (answer = this.#query(access, since, now)));
    const points = await answer;
    return points
      ? { source: 'database', points }
      : { source: 'memory', points: await this.#recent.points(access, since) };
  }

  async #query(access: Access, since: number, now: number): Promise<TrendStep[] | undefined> {
    this.#queries++;
    try {
      return await this.#history.read((client) => storedTrend(client, access, since, now));
    } catch (error) {
      this.#runtime.log.warn(
        { error: messageOf(error) },
        "Cannot read the dashboard's trend from the database",
      );
      return undefined;
    } finally {
      this.#queries--;
    }
  }
}
