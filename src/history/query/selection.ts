import type { ClientBase } from 'pg';
import { z } from 'zod';
import { selectRows, storableText } from '../database/rows.js';
import { formatMicros } from '../micros.js';
import { COLUMNS, type Column, type TableAlias } from './fields.js';
import type { EventQuery } from './query.js';

/** A filter that matches more rows than this is left to PostgreSQL to join. */
const MOST_IDS = 20_000;

const CATALOGS = [
  { alias: 'c', table: 'clusters', key: 'e.cluster_id' },
  { alias: 'r', table: 'parent_policies', key: 'e.parent_policy_id' },
  { alias: 'p', table: 'policies', key: 'e.policy_id' },
] as const;

export type VisibleClusters = readonly string[] | 'all';

/** Adds a parameter to a statement, and gives its placeholder. */
export type Bind = (value: unknown) => string;
/** A piece of SQL. Whatever comes from a client goes through `bind`. */
export type Sql = (bind: Bind) => string;

export interface Selection {
  /** On `compliance_events e` alone. */
  readonly where: Sql;
  /** It names clusters or policies, whose indexes also hold the time of each event. */
  readonly indexedByTime: boolean;
}

export function statement(sql: Sql): [text: string, values: unknown[]] {
  const values: unknown[] = [];
  return [sql((value) => `$${values.push(value)}`), values];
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

function filtersOn(query: EventQuery, alias: TableAlias): [Column, readonly string[] | null][] {
  return [...query.filters].flatMap(([field, values]) =>
    COLUMNS[field].table === alias ? [[COLUMNS[field], values]] : [],
  );
}

function ownConditions(query: EventQuery): Sql[] {
  const { messageIncludes, messageLike, after, before, ids } = query;
  const conditions = filtersOn(query, 'e').map(([column, values]) => matches(column, values));
  if (messageIncludes !== undefined)
    conditions.push(
      (bind) => `e.message LIKE ${bind(`%${storableText(messageIncludes).replace(/[\\%_]/g, '\\$&')}%`)}`,
    );
  if (messageLike !== undefined)
    conditions.push((bind) => `e.message LIKE ${bind(storableText(messageLike))}`);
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
): Promise<Selection> {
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
  return { where: allOf([...conditions, ...ownConditions(query)]), indexedByTime: conditions.length > 0 };
}

/** Ties go by ascending id in either direction, so that pages neither skip nor repeat an event. */
export function orderOf({ sort, direction }: EventQuery): string {
  const keys = sort.map((field) => `${COLUMNS[field].table}.${COLUMNS[field].name} ${direction}`);
  return [...keys, 'e.id'].join(', ');
}

/** Outer joins, because PostgreSQL leaves out those that a statement does not use. */
export const JOINS: string = CATALOGS.map(
  ({ alias, table, key }) => `LEFT JOIN ${table} ${alias} ON ${alias}.id = ${key}`,
).join(' ');
