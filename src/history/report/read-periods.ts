import type { ClientBase } from 'pg';
import { z } from 'zod';
import { selectRows } from '../database/rows.js';
import type { Classification } from './model.js';
import type { GapRecord, OverrideRecord } from './records.js';
import type { Span } from './request.js';
import { timeText, type Interval } from './times.js';

/** PostgreSQL 13 gives an epoch as a float, which is exact only for whole seconds. */
const micros = (time: string): string =>
  `(extract(epoch FROM date_trunc('second', ${time}))::float8 * 1e6 + (extract(microseconds FROM ${time})::integer % 1000000))`;
const INTERVAL = `${micros('started_at')} AS start, ${micros('ended_at')} AS "end"`;
const POLICY = `policy_namespace || '/' || policy AS policy`;
/** One that begins after the span still tells how a violation ended. */
const NOT_OVER = 'coalesce(ended_at >= $1, true)';

const list = z
  .array(z.string())
  .nullable()
  .transform((names) => names ?? []);
export const classificationRow = z.object({ standards: list, categories: list, controls: list });

const interval = {
  start: z.number(),
  end: z
    .number()
    .nullable()
    .transform((end) => end ?? Infinity),
};
const classifiedRow = classificationRow.extend({ ...interval, policy: z.string() });
const gapRow = z.object({
  ...interval,
  cluster: z.string().nullable(),
  policy: z.string().nullable(),
  cause: z.enum(['Unreachable', 'NoReport', 'NotRecording', 'Pruned']),
});
const overrideRow = z.object({
  ...interval,
  cluster: z.string(),
  policy: z.string(),
  override: z.string(),
  effect: z.enum(['Exempt', 'Patch']),
  reason: z.string(),
  expiresAt: z.number().nullable(),
  endedAs: z.string().nullable(),
});
const prunedRow = classificationRow.extend({
  cluster: z.string(),
  policy: z.string(),
  name: z.string(),
  severity: z.string().nullable(),
  compliance: z.enum(['Compliant', 'NonCompliant', 'Pending', 'Disabled']),
  time: z.number(),
  id: z.number(),
});

export type PrunedRow = z.infer<typeof prunedRow>;

/** Reads what the history has beside its events. A database that only an earlier version has used has none of it. */
export class PeriodReader {
  readonly #client: ClientBase;
  readonly #since: string;
  readonly #isMigrated: boolean;

  private constructor(client: ClientBase, { since }: Span, isMigrated: boolean) {
    this.#client = client;
    this.#since = timeText(since);
    this.#isMigrated = isMigrated;
  }

  static async open(client: ClientBase, span: Span): Promise<PeriodReader> {
    const { rowCount } = await client.query(`SELECT WHERE to_regclass('compliance_periods') IS NOT NULL`);
    return new PeriodReader(client, span, rowCount === 1);
  }

  /** When an operator first recorded periods here. */
  async firstRecording(): Promise<number | undefined> {
    const sql = `SELECT ${micros('min(started_at)')} AS start FROM compliance_periods WHERE kind = 'Recording'`;
    return (await this.#select(z.object({ start: z.number().nullable() }), sql))[0]?.start ?? undefined;
  }

  async clusters(): Promise<string[]> {
    const sql = `SELECT DISTINCT cluster FROM compliance_periods WHERE cluster <> '' AND ${NOT_OVER}`;
    const rows = await this.#select(z.object({ cluster: z.string() }), sql, [this.#since]);
    return rows.map(({ cluster }) => cluster);
  }

  classifications(): Promise<(Classification & Interval & { readonly policy: string })[]> {
    const sql = `SELECT ${INTERVAL}, ${POLICY}, standards, categories, controls
      FROM compliance_classifications WHERE ${NOT_OVER}`;
    return this.#select(classifiedRow, sql, [this.#since]);
  }

  /** Without clusters, it gives the gaps that cover all of them. */
  gaps(clusters?: readonly string[]): Promise<GapRecord[]> {
    const sql = `SELECT ${INTERVAL}, cluster, ${POLICY}, cause FROM compliance_gaps
      WHERE ${NOT_OVER} AND ${clusters ? 'cluster = ANY ($2)' : 'cluster IS NULL'}`;
    return this.#select(gapRow, sql, clusters ? [this.#since, clusters] : [this.#since]);
  }

  overrides(clusters: readonly string[]): Promise<(OverrideRecord & { readonly cluster: string })[]> {
    const sql = `SELECT ${INTERVAL}, cluster, ${POLICY}, override, effect, reason,
        ${micros('expires_at')} AS "expiresAt", ended_as AS "endedAs"
      FROM compliance_overrides WHERE ${NOT_OVER} AND cluster = ANY ($2)`;
    return this.#select(overrideRow, sql, [this.#since, clusters]);
  }

  pruned(clusters: readonly string[]): Promise<PrunedRow[]> {
    const sql = `SELECT cluster, ${POLICY}, template AS name, severity, compliance, standards, categories, controls,
        ${micros('time')} AS time, id::float8
      FROM compliance_pruned WHERE cluster = ANY ($1)`;
    return this.#select(prunedRow, sql, [clusters]);
  }

  async #select<T>(row: z.ZodType<T>, sql: string, values?: readonly unknown[]): Promise<T[]> {
    return this.#isMigrated ? selectRows(this.#client, row, sql, values) : [];
  }
}
