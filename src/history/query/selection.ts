import type { ClientBase } from 'pg';
import { z } from 'zod';
import { selectRows, statement, storableText, type Sql } from '../database/rows.js';
import { formatMicros } from '../micros.js';
import { servedMessageSql, STORED_MESSAGE } from '../secrets/served-message.js';
import { COLUMNS, type Column, type Field, type TableAlias } from './fields.js';
import type { EventQuery } from './query.js';

/** A filter that matches more rows than this is left to PostgreSQL to join. */
const MOST_IDS = 20_000;

const CATALOGS = [
  { alias: 'c', table: 'clusters', key: 'e.cluster_id' },
  { alias: 'r', table: 'parent_policies', key: 'e.parent_policy_id' },
  { alias: 'p', table: 'policies', key: 'e.policy_id' },
] as const;

export type VisibleClusters = readonly string[] | 'all';

export interface EventSelection {
  /** On `compliance_events e` alone. */
  readonly where: Sql;
  /** It names clusters or policies, whose indexes also hold the time of each event. */
  readonly indexedByTime: boolean;
  /** What stands for an event's message in a sort. */
  readonly message: Sql;
}

function allOf(conditions: readonly Sql[]): Sql {
  return (bind) => conditions.map((condition) => `(${condition(bind)})`).join(' AND ') || 'true';
}

/** Text is changed as it is for storing, so a filter with a NUL finds the event that had one. */
function matches({ table, name, type }: Column, values: readonly string[] | null): Sql {
  const column = `${table}.${name}`;
  if (values === null) return () => `${column} IS NULL${type === 'list' ? ` OR ${column} = '{}'` : ''}`;
  const stored = values.map(storableText);
  if (type === 'list') return (bind) => `${column} && ${bind(stored)}::text[]`;
  return (bind) => `${column} = ANY (${bind(stored)}::${type}[])`;
}

/** Without a filter on the message, which `messageConditions` has. */
function filtersOn(query: EventQuery, alias: TableAlias): [Column, readonly string[] | null][] {
  return [...query.filters].flatMap(([field, values]) =>
    COLUMNS[field].table === alias && field !== 'event.message' ? [[COLUMNS[field], values]] : [],
  );
}

function messageConditions({ filters, messageIncludes, messageLike }: EventQuery): ((message: Sql) => Sql)[] {
  const values = filters.get('event.message');
  const substring =
    messageIncludes === undefined ? undefined : `%${messageIncludes.replace(/[\\%_]/g, '\\$&')}%`;
  const conditions = [substring, messageLike]
    .filter((pattern) => pattern !== undefined)
    .map(
      (pattern) =>
        (message: Sql): Sql =>
        (bind) =>
          `${message(bind)} LIKE ${bind(storableText(pattern))}`,
    );
  if (values === null) conditions.push(() => () => 'e.message IS NULL');
  if (values)
    conditions.push(
      (message) => (bind) => `${message(bind)} = ANY (${bind(values.map(storableText))}::text[])`,
    );
  return conditions;
}

function ownConditions(query: EventQuery): Sql[] {
  const { after, before, ids } = query;
  const conditions = filtersOn(query, 'e').map(([column, values]) => matches(column, values));
  if (after !== undefined) conditions.push((bind) => `e.timestamp > ${bind(formatMicros(after))}::timestamp`);
  if (before !== undefined)
    conditions.push((bind) => `e.timestamp < ${bind(formatMicros(before))}::timestamp`);
  if (ids?.after !== undefined) conditions.push((bind) => `e.id > ${bind(ids.after)}::bigint`);
  if (ids) conditions.push((bind) => `e.id <= ${bind(ids.through)}::bigint`);
  return conditions;
}

/** With the ids in hand the planner can tell how many events they have, which a join hides from it. */
async function keyCondition(client: ClientBase, key: string, rows: Sql): Promise<Sql> {
  const [found] = await selectRows(
    client,
    z.object({ ids: z.array(z.number()) }),
    ...statement((bind) => `SELECT to_json(ARRAY(${rows(bind)} LIMIT ${MOST_IDS + 1})) AS ids`),
  );
  const ids = found?.ids ?? [];
  if (ids.length === 0) return () => 'false';
  if (ids.length === 1) return (bind) => `${key} = ${bind(ids[0])}`;
  if (ids.length > MOST_IDS) return (bind) => `${key} IN (${rows(bind)})`;
  const list = `{${ids.join(',')}}`;
  return (bind) => `${key} = ANY (${bind(list)}::integer[])`;
}

export async function selectionOf(
  client: ClientBase,
  query: EventQuery,
  visibleClusters: VisibleClusters,
): Promise<EventSelection> {
  const conditions: Sql[] = [];
  for (const { alias, table, key } of CATALOGS) {
    const filters = filtersOn(query, alias);
    if (alias === 'c' && visibleClusters !== 'all') filters.push([COLUMNS['cluster.name'], visibleClusters]);
    if (filters.length === 0) continue;
    const where = allOf(filters.map(([column, values]) => matches(column, values)));
    const hasKey = await keyCondition(
      client,
      key,
      (bind) => `SELECT id FROM ${table} ${alias} WHERE ${where(bind)}`,
    );
    const takesOrphans = alias === 'r' && filters.every(([, values]) => values === null);
    conditions.push(takesOrphans ? (bind) => `${hasKey(bind)} OR ${key} IS NULL` : hasKey);
  }
  const others = allOf([...conditions, ...ownConditions(query)]);
  const onMessage = messageConditions(query);
  const usesMessage = onMessage.length > 0 || query.sort.includes('event.message');
  const message = usesMessage ? await servedMessageSql(client, others) : STORED_MESSAGE;
  return {
    where: allOf([others, ...onMessage.map((condition) => condition(message))]),
    indexedByTime: conditions.length > 0,
    message,
  };
}

/** Ties go by ascending id in either direction, so that pages neither skip nor repeat an event. */
export function orderOf({ sort, direction }: EventQuery, message: Sql): Sql {
  const keyOf = (field: Field): Sql =>
    field === 'event.message' ? message : () => `${COLUMNS[field].table}.${COLUMNS[field].name}`;
  return (bind) => [...sort.map((field) => `${keyOf(field)(bind)} ${direction}`), 'e.id'].join(', ');
}

/** Outer joins, because PostgreSQL leaves out those that a statement does not use. */
export const JOINS: string = CATALOGS.map(
  ({ alias, table, key }) => `LEFT JOIN ${table} ${alias} ON ${alias}.id = ${key}`,
).join(' ');
