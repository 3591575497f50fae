import type { ClientBase } from 'pg';
import { z } from 'zod';
import type { ObjectName } from '../../api/object.js';
import { jsonColumn, selectRows } from '../../history/database/rows.js';
import { readSpecFactsOf } from '../../history/secrets/spec-facts.js';
import { servedText } from '../../history/secrets/stored-text.js';
import type { CellDetail } from './wire.js';

const MOST_HISTORY = 50;
const LONGEST_MESSAGE = 4000;

/** What `textRow` parses, of the events `e`. It reads past the cut, so that a secret which spans it is still found. */
export const TEXT_COLUMNS = `left(e.message, ${2 * LONGEST_MESSAGE}) AS message, e.metadata::text, e.policy_id AS "policyId"`;
export const textRow = z.object({ message: z.string(), metadata: jsonColumn, policyId: z.number() });

const historyRow = textRow.extend({ time: z.string(), template: z.string(), compliance: z.string() });

/** A cell as the database knows it. A cluster or a root has several rows once its id or its standards have changed. */
export interface StoredCell {
  readonly root: ObjectName;
  readonly cluster: string;
  readonly clusterIds: readonly number[];
  readonly parentIds: readonly number[];
}

/** With the ids as parameters, PostgreSQL plans for this cell's share of the events and not for an average one. */
export async function storedCell(client: ClientBase, root: ObjectName, cluster: string): Promise<StoredCell> {
  const [ids = { clusterIds: [], parentIds: [] }] = await selectRows(
    client,
    z.object({ clusterIds: z.array(z.number()), parentIds: z.array(z.number()) }),
    `SELECT ARRAY(SELECT id FROM clusters WHERE name = $1) AS "clusterIds",
       ARRAY(SELECT id FROM parent_policies WHERE namespace = $2 AND name = $3) AS "parentIds"`,
    [cluster, root.namespace, root.name],
  );
  return { root, cluster, ...ids };
}

/** Gives the function that makes the message of any of these rows fit to be shown. */
export async function messagesOf(
  client: ClientBase,
  rows: readonly z.infer<typeof textRow>[],
): Promise<(row: z.infer<typeof textRow>) => string> {
  const facts = await readSpecFactsOf(
    client,
    rows.map(({ policyId }) => policyId),
  );
  return (row) => servedText(row, facts.get(row.policyId)).message.slice(0, LONGEST_MESSAGE);
}

/** The client must be in a snapshot. Each cluster's events are chosen apart, so that its index gives their order. */
export async function storedHistory(
  client: ClientBase,
  { clusterIds, parentIds }: StoredCell,
): Promise<CellDetail['history']> {
  const events = await selectRows(
    client,
    historyRow,
    `SELECT to_char(e.timestamp, 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"') AS time, p.name AS template, e.compliance,
       ${TEXT_COLUMNS}
     FROM unnest($1::integer[]) c (id), LATERAL (
       SELECT * FROM compliance_events WHERE cluster_id = c.id AND parent_policy_id = ANY ($2::integer[])
       ORDER BY timestamp DESC, id DESC LIMIT ${MOST_HISTORY}
     ) e JOIN policies p ON p.id = e.policy_id
     ORDER BY e.timestamp DESC, e.id DESC LIMIT ${MOST_HISTORY}`,
    [clusterIds, parentIds],
  );
  const messageOf = await messagesOf(client, events);
  return events.map((event) => {
    const { time, template, compliance } = event;
    return { time, template, compliance, message: messageOf(event) };
  });
}
