import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { messageOf } from '../../api/errors.js';
import { DatabaseUnavailableError, type HistoryBackend } from '../../history/backend.js';
import type { Report } from '../../history/report/model.js';
import { readReport } from '../../history/report/report.js';
import { TooManyViolationsError, type ReportRequest } from '../../history/report/request.js';
import type { Runtime } from '../../runtime/runtime.js';
import {
  includes,
  includesObject,
  scopeOf,
  seesPolicy,
  type Access,
  type ReadableObjects,
} from '../access.js';
import { Refused } from '../refusals.js';
import type { ReportQuery } from './query.js';
import { ReportQueue } from './report-queue.js';
import { SharedWork } from './shared-work.js';
import type { PeriodAnswer, Summary } from './wire.js';

/** A report is held in the operator's memory until it has been sent. */
const MOST_VIOLATIONS = 50_000;

const NO_DATABASE = new Refused(501, 'A report needs a history database, and this operator has none.');
const DATABASE_DOWN = new Refused(503, 'The history database is unavailable. Try again shortly.');
const TOO_MANY_VIOLATIONS = new Refused(
  422,
  `This report would list more than ${MOST_VIOLATIONS.toLocaleString('en-US')} violations. Choose a shorter period or fewer controls, download the HTML, which lists only the longest, or run "policy-propagator report".`,
);

/** What one viewer may `get`, of all that a report tells of. */
export interface ReportRights extends Access {
  readonly overrides: ReadableObjects;
}

/** Reads reports from the history under a viewer's rights. */
export class Reports {
  readonly #history: HistoryBackend;
  readonly #runtime: Runtime;
  readonly #queue: ReportQueue;
  readonly #reading = new SharedWork<Summary>();
  readonly #summaries = new LRUCache<string, Summary>({ max: 20, ttl: 30_000 });

  constructor(history: HistoryBackend, runtime: Runtime) {
    this.#history = history;
    this.#runtime = runtime;
    this.#queue = new ReportQueue(runtime.clock);
  }

  /** Viewers with equal rights and equal queries share one reading, and its result for a short while. */
  async summary(access: Access, query: ReportQuery, signal: AbortSignal): Promise<PeriodAnswer> {
    if (!this.#history.configured) return { kind: 'no-database' };
    if (!this.#history.available) return { kind: 'database-down' };
    const key = hash('sha256', JSON.stringify([query.key, scopeOf(access)]));
    const read = async (shared: AbortSignal): Promise<Summary> => {
      const report = await this.whole({ ...access, overrides: new Map() }, query, 0, shared);
      const { since, until, generatedAt, notes, total, standards, policies } = report;
      const summary: Summary = {
        kind: 'summary',
        since,
        until,
        generatedAt,
        notes,
        total,
        standards,
        policies,
      };
      this.#summaries.set(key, summary);
      return summary;
    };
    try {
      return this.#summaries.get(key) ?? (await this.#reading.join(key, signal, read));
    } catch (error) {
      if (error === DATABASE_DOWN) return { kind: 'database-down' };
      throw error;
    }
  }

  /** It lists up to `limit` violations, and rejects with `Refused` where the viewer can be told why there is no report. */
  async whole(
    rights: ReportRights,
    { since, until, now, filter }: ReportQuery,
    limit: number,
    signal: AbortSignal,
  ): Promise<Report> {
    if (!this.#history.configured) throw NO_DATABASE;
    if (!this.#history.available) throw DATABASE_DOWN;
    const request: ReportRequest = {
      since,
      until,
      now,
      filter,
      limit,
      refuseAbove: MOST_VIOLATIONS,
      withMessages: false,
      visibility: {
        cluster: (name) => includes(rights.clusters, name),
        policy: (key) => seesPolicy(rights, key),
        reason: (namespace, name) => includesObject(rights.overrides, { namespace, name }),
      },
      signal,
    };
    try {
      return await this.#queue.run(rights.user, signal, () =>
        this.#history.read((client) => readReport(client, request)),
      );
    } catch (error) {
      if (error instanceof TooManyViolationsError) throw TOO_MANY_VIOLATIONS;
      if (!(error instanceof DatabaseUnavailableError)) throw error;
      this.#runtime.log.warn(
        { error: messageOf(error) },
        "Cannot read the dashboard's report from the database",
      );
      throw DATABASE_DOWN;
    }
  }
}
