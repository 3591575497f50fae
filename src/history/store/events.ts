import type { ClientBase } from 'pg';
import { z } from 'zod';
import type { JsonObject } from '../../api/json.js';
import { REDACTED } from '../../encryption/redaction/redact.js';
import { WITHHELD } from '../../encryption/redaction/reports.js';
import { bigintColumn, messageHash, selectRows, storableJson, storableText } from '../database/rows.js';
import { HUB_REPORTER, type EventCompliance } from '../event.js';
import { formatMicros } from '../micros.js';

/** One report can reach us twice, with its time to the microsecond and to the nanosecond. */
const SAME_REPORT_MICROS = 5n;

/** One replica, by name. The policy's parts are empty for an event that was posted without a parent. */
export type ReplicaName = Readonly<{ cluster: string; policyNamespace: string; policy: string }>;

/** An event as it is stored, with the names that make up its identity. */
export interface EventRow extends ReplicaName {
  readonly template: string;
  readonly clusterId: number;
  readonly policyId: number;
  readonly parentId: number | null;
  readonly compliance: EventCompliance;
  readonly message: string;
  readonly time: bigint;
  readonly metadata: JsonObject | null;
  readonly reportedBy: string | null;
}

const hidesSomething = (message: string): string =>
  `(strpos(${message}, '${REDACTED}') > 0 OR strpos(${message}, '${WITHHELD}') > 0)`;

/** How much of a report is hidden depends on what its writer knew, so the texts of one report can differ. */
const IS_REDACTED_OTHERWISE = `$2 IN (e.reported_by, i."reportedBy")
  AND (${hidesSomething('e.message')} OR ${hidesSomething('i.message')})`;

/**
 * An event is known by its names, never by its policy id, which changes with the spec while old reports stay
 * in the status. An agent may not know the parent, and dates a removal by its own clock, so its events also
 * match ours more loosely.
 */
const IS_STORED = `
SELECT FROM (
  SELECT * FROM compliance_events
  WHERE cluster_id = ANY (ARRAY(SELECT id FROM clusters WHERE name = i.cluster))
    AND timestamp BETWEEN i.time - i.slack AND i.time + i.slack
  OFFSET 0
) e
WHERE (e.message_hash = i.hash OR (${IS_REDACTED_OTHERWISE})) AND e.compliance = i.compliance
  AND (e.reported_by = $2 OR e.timestamp BETWEEN i.time - $3::interval AND i.time + $3::interval)
  AND (SELECT name FROM policies WHERE id = e.policy_id) = i.template
  AND CASE
    WHEN e.parent_policy_id IS NULL THEN i."parentId" IS NULL OR i."reportedBy" = $2
    WHEN i."parentId" IS NULL THEN e.reported_by = $2
    ELSE (SELECT (namespace, name) = (i."policyNamespace", i.policy) FROM parent_policies WHERE id = e.parent_policy_id)
  END`;

const IS_STILL_DISABLED_BY_US = `
SELECT FROM compliance_latest l JOIN compliance_events e ON e.id = l.event_id
WHERE (l.cluster, l.policy_namespace, l.policy, l.template) = (i.cluster, i."policyNamespace", i.policy, i.template)
  AND e.compliance = 'Disabled' AND e.reported_by = $2 AND e.message_hash = i.hash`;

const INSERT = `
WITH incoming AS (
  SELECT *, CASE WHEN compliance = 'Disabled' AND "reportedBy" IS DISTINCT FROM $2 THEN interval '1 minute' ELSE $3::interval END AS slack
  FROM jsonb_to_recordset($1) AS (
    position integer, cluster text, "policyNamespace" text, policy text, template text, "clusterId" integer, "policyId" integer,
    "parentId" integer, compliance text, message text, hash text, time timestamp, metadata jsonb, "reportedBy" text
  )
), fresh AS MATERIALIZED (
  SELECT nextval('compliance_events_id_seq') AS id, * FROM (
    SELECT * FROM incoming i
    WHERE NOT EXISTS (${IS_STORED} OFFSET 0)
      AND (i.slack = $3::interval OR NOT EXISTS (${IS_STILL_DISABLED_BY_US} OFFSET 0))
    ORDER BY position
  ) ordered
), inserted AS (
  INSERT INTO compliance_events (id, cluster_id, policy_id, parent_policy_id, compliance, message, timestamp, metadata, reported_by, message_hash)
  SELECT id, "clusterId", "policyId", "parentId", compliance, message, time, coalesce(metadata, 'null'), "reportedBy", hash FROM fresh
)
SELECT position, id FROM fresh`;

/** Leaves out each event that repeats an earlier one of the same batch. */
function distinct(rows: readonly EventRow[]): JsonObject[] {
  const timesByIdentity = new Map<string, bigint[]>();
  return rows.flatMap((row, position) => {
    const message = storableText(row.message);
    const hash = messageHash(message);
    const identity = storableText(
      [row.cluster, row.policyNamespace, row.policy, row.template, row.compliance, hash].join('\n'),
    );
    const times = timesByIdentity.get(identity) ?? [];
    if (times.some((time) => time - row.time <= SAME_REPORT_MICROS && row.time - time <= SAME_REPORT_MICROS))
      return [];
    timesByIdentity.set(identity, [...times, row.time]);
    return [{ ...row, position, message, hash, time: formatMicros(row.time) }];
  });
}

/**
 * Resolves to each event's new id, or to `undefined` for one that is already stored. The caller holds the
 * events lock, which also makes ids visible in order.
 */
export async function insertEvents(
  client: ClientBase,
  rows: readonly EventRow[],
): Promise<(bigint | undefined)[]> {
  if (rows.length === 0) return [];
  const values = [
    storableJson(distinct(rows)),
    HUB_REPORTER,
    `${SAME_REPORT_MICROS.toString()} microseconds`,
  ];
  const stored = await selectRows(
    client,
    z.object({ position: z.number(), id: bigintColumn }),
    INSERT,
    values,
  );
  const ids = new Map(stored.map(({ position, id }) => [position, id]));
  return rows.map((_, position) => ids.get(position));
}

export async function hasEventOfPolicy(
  client: ClientBase,
  cluster: string,
  policyId: number,
): Promise<boolean> {
  const { rowCount } = await client.query(
    'SELECT FROM compliance_events WHERE cluster_id = ANY (ARRAY(SELECT id FROM clusters WHERE name = $1)) AND policy_id = $2 LIMIT 1',
    [storableText(cluster), policyId],
  );
  return Boolean(rowCount);
}
