import type { ClientBase } from 'pg';
import { z } from 'zod';
import type { JsonObject } from '../../api/json.js';
import { parseWith } from '../../api/object.js';
import { bigintColumn, selectRows, storableText } from '../database/rows.js';
import { readInBatches } from './cursor.js';
import type { EventQuery } from './query.js';
import {
  JOINS,
  orderOf,
  selectionOf,
  statement,
  type Selection,
  type Sql,
  type VisibleClusters,
} from './selection.js';
import { eventObject, storedEventColumns, storedEventRow, type StoredEvent } from './stored-event.js';

export type { StoredEvent };

/** One snapshot, so that a total agrees with its page. Compiling these statements costs more than it saves. */
const BEGIN = 'BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL jit = off';

/** If it fails the connection is gone, and the transaction with it. */
async function endSnapshot(client: ClientBase): Promise<void> {
  await client.query('ROLLBACK').catch(() => undefined);
}

function offsetOf({ page, perPage = 0 }: EventQuery): bigint {
  return BigInt(page - 1) * BigInt(perPage);
}

function eventsSql(query: EventQuery, where: Sql): Sql {
  const order = orderOf(query);
  const select = `SELECT ${storedEventColumns(query.includeSpec)}`;
  const matching: Sql = (bind) => `FROM compliance_events e ${JOINS} WHERE ${where(bind)} ORDER BY ${order}`;
  if (query.perPage === undefined) return (bind) => `${select} ${matching(bind)}`;
  // The page is chosen first, so that the events before it are neither joined nor formatted.
  return (bind) => `${select}
    FROM (SELECT e.* ${matching(bind)} LIMIT ${bind(query.perPage)} OFFSET ${bind(offsetOf(query))}) e ${JOINS}
    ORDER BY ${order}`;
}

/**
 * Counts the events, and narrows the selection to the time that they span. For a filter on many ids PostgreSQL
 * walks all events in time order until the page is full, which for a retired policy would be a long way.
 */
async function survey(
  client: ClientBase,
  { where, indexedByTime }: Selection,
): Promise<{ readonly total: number; readonly where: Sql }> {
  const span = indexedByTime ? ', to_json(min(e.timestamp)) AS first, to_json(max(e.timestamp)) AS last' : '';
  const [row] = await selectRows(
    client,
    z.object({ total: bigintColumn, first: z.string().nullish(), last: z.string().nullish() }),
    ...statement((bind) => `SELECT count(*) AS total${span} FROM compliance_events e WHERE ${where(bind)}`),
  );
  const { total = 0n, first, last } = row ?? {};
  const narrowed: Sql = (bind) => `${where(bind)} AND e.timestamp BETWEEN ${bind(first)} AND ${bind(last)}`;
  return { total: Number(total), where: first && last ? narrowed : where };
}

/** The whole body of a list. The client must not be in a transaction. */
export async function listEvents(
  client: ClientBase,
  query: EventQuery,
  visibleClusters: VisibleClusters,
): Promise<JsonObject> {
  await client.query(BEGIN);
  try {
    const { total, where } = await survey(client, await selectionOf(client, query, visibleClusters));
    const events =
      offsetOf(query) < total
        ? await selectRows(client, storedEventRow, ...statement(eventsSql(query, where)))
        : [];
    const { page, perPage = Math.max(total, 1) } = query;
    return {
      data: events.map(eventObject),
      metadata: { page, pages: Math.ceil(total / perPage), per_page: perPage, total },
    };
  } finally {
    await endSnapshot(client);
  }
}

/** Always with its spec. */
export async function getEvent(
  client: ClientBase,
  id: bigint,
): Promise<{ cluster: string; event: JsonObject } | undefined> {
  if (BigInt.asIntN(64, id) !== id) return undefined;
  const [event] = await selectRows(
    client,
    storedEventRow,
    `SELECT ${storedEventColumns(true)} FROM compliance_events e ${JOINS} WHERE e.id = $1::bigint`,
    [id],
  );
  return event && { cluster: event.cluster, event: eventObject(event) };
}

/** Several clusters can share an id. An id that no cluster has is left out. */
export async function clusterNamesOf(
  client: ClientBase,
  clusterIds: readonly string[],
): Promise<Map<string, string[]>> {
  const rows = await selectRows(
    client,
    z.object({ id: z.string(), names: z.array(z.string()) }),
    `SELECT cluster_id AS id, array_agg(name ORDER BY name) AS names
     FROM clusters WHERE cluster_id = ANY ($1::text[]) GROUP BY cluster_id`,
    [clusterIds.map(storableText)],
  );
  const stored = new Map(rows.map(({ id, names }) => [id, names]));
  return new Map(
    clusterIds.flatMap((id) => {
      const names = stored.get(storableText(id));
      return names ? [[id, names] as const] : [];
    }),
  );
}

/** Holds one batch at a time, and yields no empty one. The client must not be in a transaction. */
export async function* streamEvents(
  client: ClientBase,
  query: EventQuery,
  visibleClusters: VisibleClusters,
): AsyncIterable<readonly StoredEvent[]> {
  await client.query(BEGIN);
  try {
    const { where } = await selectionOf(client, query, visibleClusters);
    // To the server a cursor is one statement, however long its reader takes.
    await client.query('SET LOCAL statement_timeout = 0');
    for await (const rows of readInBatches(client, ...statement(eventsSql(query, where))))
      yield rows.map((row) => parseWith(storedEventRow, row, 'a row of the history database'));
  } finally {
    await endSnapshot(client);
  }
}
