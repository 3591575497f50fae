// The view `compliance_violations` sorts a series' whole past for each question. These queries give the same
// periods a page at a time. The client must be in a snapshot.
import type { ClientBase } from 'pg';
import { z } from 'zod';
import { bigintColumn, selectRows, storableText } from '../../history/database/rows.js';
import { periodIdOf, type Position } from './period-id.js';
import { messagesOf, TEXT_COLUMNS, textRow, type StoredCell } from './stored-history.js';
import type { PeriodPage, Violations } from './wire.js';

const PAGE_SIZE = 5;
/** One more gives the last period its `previous`, and another shows that the start of that one was within reach. */
const ROWS = PAGE_SIZE + 2;
const MOST_TEMPLATES = 100;
/** How many of the cluster's events are tried first. */
const NEARBY_EVENTS = 2000;

const exact = (column: string): string => `to_char(${column}, 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')`;

const periodRow = textRow.extend({
  eventId: bigintColumn,
  time: z.string(),
  endedAt: z.string().nullable(),
  endedAs: z.string().nullable(),
});

/** One template's events in a cell, up to and including a position. */
interface Series {
  readonly cell: StoredCell;
  readonly template: string;
  readonly last: Position;
}

/** The time that the cluster's nearby events reach back to. `undefined` if it has no more than those. */
async function nearbySince(client: ClientBase, { cell, last }: Series): Promise<string | undefined> {
  const [row] = await selectRows(
    client,
    z.object({ since: z.string().nullable() }),
    `SELECT ${exact('max(e.timestamp)')} AS since FROM unnest($1::integer[]) c (id), LATERAL (
       SELECT timestamp FROM compliance_events WHERE cluster_id = c.id AND timestamp <= $2::timestamp
       ORDER BY timestamp DESC OFFSET ${NEARBY_EVENTS} LIMIT 1
     ) e`,
    [cell.clusterIds, last.time],
  );
  return row?.since ?? undefined;
}

function selectPeriods(
  client: ClientBase,
  { cell, template, last }: Series,
  since = '-infinity',
): Promise<z.infer<typeof periodRow>[]> {
  return selectRows(
    client,
    periodRow,
    `WITH events AS (
       SELECT e.id, e.timestamp, e.compliance, lag(e.compliance) OVER (ORDER BY e.timestamp, e.id) AS previous
       FROM compliance_events e JOIN policies p ON p.id = e.policy_id
       WHERE e.cluster_id = ANY ($1::integer[]) AND e.parent_policy_id = ANY ($2::integer[]) AND p.name = $3
         AND e.timestamp BETWEEN $4::timestamp AND $5::timestamp
         AND (e.timestamp < $5::timestamp OR e.id <= $6::bigint)
     ), changes AS (
       SELECT *, lead(timestamp) OVER series AS ended_at, lead(compliance) OVER series AS ended_as
       FROM events WHERE previous IS DISTINCT FROM compliance WINDOW series AS (ORDER BY timestamp, id)
     ), periods AS (
       SELECT * FROM changes WHERE compliance = 'NonCompliant' ORDER BY timestamp DESC, id DESC LIMIT ${ROWS}
     )
     SELECT e.id::bigint AS "eventId", ${exact('e.timestamp')} AS time, ${exact('ended_at')} AS "endedAt",
       ended_as AS "endedAs", ${TEXT_COLUMNS}
     FROM periods JOIN compliance_events e USING (id) ORDER BY e.timestamp DESC, e.id DESC`,
    [cell.clusterIds, cell.parentIds, storableText(template), since, last.time, last.eventId],
  );
}

/** A template that changes often fills its page from the nearby events. Only a quieter one is read whole. */
async function pageOf(client: ClientBase, series: Series): Promise<PeriodPage> {
  const since = await nearbySince(client, series);
  const nearby = since === undefined ? [] : await selectPeriods(client, series, since);
  const rows = nearby.length === ROWS ? nearby : await selectPeriods(client, series);
  const messageOf = await messagesOf(client, rows);
  const periods = rows.slice(0, PAGE_SIZE).map((row, index) => {
    const { time, endedAt, endedAs } = row;
    const previous = rows[index + 1];
    return {
      id: periodIdOf(row),
      previous: previous && periodIdOf(previous),
      startedAt: time,
      end: endedAt === null || endedAs === null ? undefined : { time: endedAt, compliance: endedAs },
      message: messageOf(row),
    };
  });
  return { template: series.template, periods };
}

/** `before` is where a period starts. */
export function periodsBefore(
  client: ClientBase,
  cell: StoredCell,
  template: string,
  before: Position,
): Promise<PeriodPage> {
  return pageOf(client, { cell, template, last: { ...before, eventId: before.eventId - 1n } });
}

export async function newestPeriods(client: ClientBase, cell: StoredCell): Promise<Violations> {
  const latest = await selectRows(
    client,
    z.object({ template: z.string(), time: z.string(), eventId: bigintColumn, total: bigintColumn }),
    `SELECT l.template, ${exact('l.timestamp')} AS time, l.event_id AS "eventId", count(*) OVER () AS total
     FROM compliance_latest l LEFT JOIN compliance_events e ON e.id = l.event_id
     WHERE l.cluster = $1 AND l.policy_namespace = $2 AND l.policy = $3
     ORDER BY e.compliance IS DISTINCT FROM 'NonCompliant', l.template LIMIT ${MOST_TEMPLATES}`,
    [cell.cluster, cell.root.namespace, cell.root.name],
  );
  const templates: PeriodPage[] = [];
  for (const { template, time, eventId } of latest)
    templates.push(await pageOf(client, { cell, template, last: { time, eventId } }));
  return { kind: 'read', templates, omittedTemplates: Number(latest[0]?.total ?? 0) - latest.length };
}
