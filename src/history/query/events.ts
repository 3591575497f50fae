import type { ClientBase } from 'pg';
import { z } from 'zod';
import type { JsonObject } from '../../api/json.js';
import { parseWith } from '../../api/object.js';
import { bigintColumn, selectRows, statement, storableText, type Sql } from '../database/rows.js';
import { BEGIN_SNAPSHOT, endSnapshot, inSnapshot } from '../database/snapshot.js';
import { readSpecFacts, readSpecFactsOf } from '../secrets/spec-facts.js';
import { readInBatches } from './cursor.js';
import type { EventQuery } from './query.js';
import { JOINS, orderOf, selectionOf, type EventSelection, type VisibleClusters } from './selection.js';
import {
  eventObject,
  servedEvent,
  storedEventColumns,
  storedEventRow,
  type StoredEvent,
} from './stored-event.js';

export type { StoredEvent };

function offsetOf({ page, perPage = 0 }: EventQuery): bigint {
  return BigInt(page - 1) * BigInt(perPage);
}

/** The events of the page, or all that match, in no order. */
function pageSql(query: EventQuery, { where, message }: EventSelection): Sql {
  const { perPage } = query;
  if (perPage === undefined) return (bind) => `SELECT e.* FROM compliance_events e WHERE ${where(bind)}`;
  return (bind) => `SELECT e.* FROM compliance_events e ${JOINS} WHERE ${where(bind)}
    ORDER BY ${orderOf(query, message)(bind)} LIMIT ${bind(perPage)} OFFSET ${bind(offsetOf(query))}`;
}

/** The page is chosen first, so that the events before it are neither joined nor formatted. */
function eventsSql(query: EventQuery, selection: EventSelection): Sql {
  return (bind) => `SELECT ${storedEventColumns(query.includeSpec)}
    FROM (${pageSql(query, selection)(bind)}) e ${JOINS} ORDER BY ${orderOf(query, selection.message)(bind)}`;
}

async function readServed(client: ClientBase, sql: Sql): Promise<StoredEvent[]> {
  const events = await selectRows(client, storedEventRow, ...statement(sql));
  const facts = await readSpecFactsOf(
    client,
    events.map(({ policyId }) => policyId),
  );
  return events.map((event) => servedEvent(event, facts));
}

/**
 * Counts the events, and narrows the selection to the time that they span. For a filter on many ids PostgreSQL
 * walks all events in time order until the page is full, which for a retired policy would be a long way.
 */
async function survey(
  client: ClientBase,
  { where, indexedByTime }: EventSelection,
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
export function listEvents(
  client: ClientBase,
  query: EventQuery,
  visibleClusters: VisibleClusters,
): Promise<JsonObject> {
  return inSnapshot(client, async () => {
    const selection = await selectionOf(client, query, visibleClusters);
    const { total, where } = await survey(client, selection);
    const events =
      offsetOf(query) < total ? await readServed(client, eventsSql(query, { ...selection, where })) : [];
    const { page, perPage = Math.max(total, 1) } = query;
    return {
      data: events.map(eventObject),
      metadata: { page, pages: Math.ceil(total / perPage), per_page: perPage, total },
    };
  });
}

/** Always with its spec. The client must not be in a transaction. */
export async function getEvent(
  client: ClientBase,
  id: bigint,
): Promise<{ cluster: string; event: JsonObject } | undefined> {
  if (BigInt.asIntN(64, id) !== id) return undefined;
  const sql: Sql = (bind) =>
    `SELECT ${storedEventColumns(true)} FROM compliance_events e ${JOINS} WHERE e.id = ${bind(id)}::bigint`;
  const [event] = await inSnapshot(client, () => readServed(client, sql));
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
  await client.query(BEGIN_SNAPSHOT);
  try {
    const selection = await selectionOf(client, query, visibleClusters);
    // To the server a cursor is one statement, however long its reader takes.
    await client.query('SET LOCAL statement_timeout = 0');
    // No other statement can run while the cursor is open.
    const facts = await readSpecFacts(
      client,
      (bind) => `p.id IN (SELECT policy_id FROM (${pageSql(query, selection)(bind)}) e)`,
    );
    for await (const rows of readInBatches(client, ...statement(eventsSql(query, selection))))
      yield rows.map((row) =>
        servedEvent(parseWith(storedEventRow, row, 'a row of the history database'), facts),
      );
  } finally {
    await endSnapshot(client);
  }
}
