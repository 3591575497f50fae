import type { ClientBase } from 'pg';
import { z } from 'zod';
import { selectRows } from '../database/rows.js';

export type CatalogTable = 'clusters' | 'parent_policies' | 'policies';

interface TableSql {
  /** The members of a wanted row, with their types. */
  readonly record: string;
  /** Gives the id of the row that `w` describes. */
  readonly find: string;
  /** Each adds what is missing of the rows in `wanted`. */
  readonly inserts: (missing: string) => readonly string[];
}

const FIND_SPEC = '(SELECT id FROM specs WHERE spec = w.spec LIMIT 1)';
const sameList = (column: string): string => `coalesce(${column}, '{}') = w.${column}`;

const TABLES: Readonly<Record<CatalogTable, TableSql>> = {
  clusters: {
    record: 'name text, "clusterId" text',
    find: 'SELECT id FROM clusters WHERE name = w.name AND cluster_id = w."clusterId"',
    inserts: (missing) => [
      `INSERT INTO clusters (name, cluster_id) SELECT DISTINCT name, "clusterId" FROM ${missing}`,
    ],
  },
  parent_policies: {
    record: 'name text, namespace text, categories text[], controls text[], standards text[]',
    // Older databases can hold one parent twice, with a null and with an empty list. The first row serves.
    find: `SELECT min(id + 0) FROM parent_policies WHERE name = w.name AND namespace = w.namespace
           AND ${['categories', 'controls', 'standards'].map(sameList).join(' AND ')}`,
    inserts: (missing) => [
      `INSERT INTO parent_policies (name, namespace, categories, controls, standards)
       SELECT DISTINCT name, namespace, categories, controls, standards FROM ${missing}`,
    ],
  },
  policies: {
    record: 'kind text, "apiGroup" text, name text, namespace text, severity text, spec jsonb',
    find: `SELECT id FROM (SELECT * FROM policies WHERE spec_id = ${FIND_SPEC} OFFSET 0) p
           WHERE kind = w.kind AND api_group = w."apiGroup" AND name = w.name
           AND namespace IS NOT DISTINCT FROM w.namespace AND severity IS NOT DISTINCT FROM w.severity`,
    inserts: (missing) => [
      `INSERT INTO specs (spec) SELECT DISTINCT spec FROM ${missing} AND ${FIND_SPEC} IS NULL`,
      `INSERT INTO policies (kind, api_group, name, namespace, severity, spec_id)
       SELECT DISTINCT kind, "apiGroup", name, namespace, severity, ${FIND_SPEC} FROM ${missing}`,
    ],
  },
};

/**
 * The ids of the rows in a JSON array, in order. It inserts only what it does not find, so that no id is used
 * up for nothing. The caller holds the catalog lock.
 */
export async function findOrInsert(
  client: ClientBase,
  table: CatalogTable,
  rowsJson: string,
): Promise<(number | null)[]> {
  const { record, find, inserts } = TABLES[table];
  const wanted = `ROWS FROM (jsonb_to_recordset($1) AS (${record})) WITH ORDINALITY w`;
  const findAll = async (): Promise<(number | null)[]> => {
    const sql = `SELECT (${find}) AS id FROM ${wanted} ORDER BY ordinality`;
    return (await selectRows(client, z.object({ id: z.number().nullable() }), sql, [rowsJson])).map(
      ({ id }) => id,
    );
  };
  const found = await findAll();
  if (!found.includes(null)) return found;
  for (const sql of inserts(`${wanted} WHERE (${find}) IS NULL`)) await client.query(sql, [rowsJson]);
  return findAll();
}
