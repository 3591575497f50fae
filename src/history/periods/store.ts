import type { ClientBase } from 'pg';
import { z } from 'zod';
import type { JsonObject } from '../../api/json.js';
import { jsonObjectSchema } from '../../api/object.js';
import { lock } from '../database/locks.js';
import { selectRows, storableJson } from '../database/rows.js';
import { decidePeriods, type EndedPeriod, type Period } from './decide.js';
import type { ObservedFact, Subject } from './facts.js';

const subjectRow = z.object({
  kind: z.enum(['Override', 'Classification', 'NoReport', 'Unreachable']),
  policyNamespace: z.string(),
  policy: z.string(),
  name: z.string(),
});
const periodRow = subjectRow.extend({
  id: z.string(),
  cluster: z.string(),
  details: jsonObjectSchema,
  startedAt: z.date(),
});

const SUBJECT = 'kind, policy_namespace AS "policyNamespace", policy, name';
const READ_OPEN = `
SELECT open.* FROM (
  SELECT DISTINCT * FROM jsonb_to_recordset($1) AS (kind text, "policyNamespace" text, policy text, name text)
) w, LATERAL (
  SELECT id, ${SUBJECT}, cluster, details, started_at AS "startedAt" FROM compliance_periods
  WHERE (kind, policy_namespace, policy, name) = (w.kind, w."policyNamespace", w.policy, w.name) AND ended_at IS NULL
  OFFSET 0
) open`;
const END = `
UPDATE compliance_periods p SET ended_at = greatest(w."endedAt", p.started_at), ended_as = w."endedAs"
FROM jsonb_to_recordset($1) AS w (id bigint, "endedAt" timestamptz, "endedAs" text) WHERE p.id = w.id`;
const INSERT = `
INSERT INTO compliance_periods (kind, policy_namespace, policy, name, cluster, details, started_at, ended_at, ended_as)
SELECT * FROM jsonb_to_recordset($1) AS (
  kind text, "policyNamespace" text, policy text, name text, cluster text, details jsonb,
  "startedAt" timestamptz, "endedAt" timestamptz, "endedAs" text
)`;

const timeOf = (ms: number | undefined): string | undefined =>
  ms === undefined ? ms : new Date(ms).toISOString();

function rowOf({ subject, startedAt, endedAt, ...period }: Period & Partial<EndedPeriod>): JsonObject {
  return { ...subject, ...period, startedAt: timeOf(startedAt), endedAt: timeOf(endedAt) };
}

export function readOpenSubjects(client: ClientBase): Promise<Subject[]> {
  return selectRows(
    client,
    subjectRow,
    `SELECT DISTINCT ${SUBJECT} FROM compliance_periods WHERE ended_at IS NULL`,
  );
}

/** For use within a transaction. */
export async function storeFacts(client: ClientBase, observations: readonly ObservedFact[]): Promise<void> {
  await lock(client, 'periods');
  const rows = await selectRows(client, periodRow, READ_OPEN, [
    storableJson(observations.map(({ subject }) => subject)),
  ]);
  const stored = rows.map(({ id, cluster, details, startedAt, ...subject }) => ({
    id,
    subject,
    cluster,
    details,
    startedAt: startedAt.getTime(),
  }));
  const { ended, opened } = decidePeriods(stored, observations);
  const [updated, added] = [ended.filter(({ id }) => id), [...ended.filter(({ id }) => !id), ...opened]];
  if (updated.length > 0) await client.query(END, [storableJson(updated.map(rowOf))]);
  if (added.length > 0) await client.query(INSERT, [storableJson(added.map(rowOf))]);
}

/** Stores a period that covers all clusters, or moves its end on. */
export async function extendPeriod(
  client: ClientBase,
  kind: 'Recording' | 'Pruned',
  { name, from, to }: { readonly name: string; readonly from: number; readonly to: number },
): Promise<void> {
  await client.query(
    `INSERT INTO compliance_periods AS p (kind, name, started_at, ended_at) VALUES ($1, $2, $3, $4)
     ON CONFLICT (kind, name) WHERE kind IN ('Recording', 'Pruned')
     DO UPDATE SET ended_at = greatest(p.ended_at, excluded.ended_at)`,
    [kind, name, timeOf(from), timeOf(Math.max(from, to))],
  );
}
