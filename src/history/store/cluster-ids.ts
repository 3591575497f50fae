import type { ClientBase } from 'pg';
import { lock } from '../database/locks.js';
import { storableJson } from '../database/rows.js';
import { UNKNOWN_CLUSTER_ID, type ClusterIdentity } from '../event.js';

const BATCH = 2000;
const WANTED = 'jsonb_to_recordset($1) AS w (name text, "clusterId" text)';

const RELABEL = `
UPDATE clusters c SET cluster_id = w."clusterId" FROM ${WANTED}
WHERE c.name = w.name AND c.cluster_id = $2
  AND NOT EXISTS (SELECT FROM clusters WHERE name = w.name AND cluster_id = w."clusterId")`;

/** An event that the Go propagator stored under both ids would break the table's key, so that copy stays. */
const MOVE = `
UPDATE compliance_events SET cluster_id = moving.target FROM (
  SELECT e.id, known.id AS target FROM ${WANTED}
  JOIN clusters known ON known.name = w.name AND known.cluster_id = w."clusterId"
  JOIN clusters earlier ON earlier.name = w.name AND earlier.cluster_id = $2
  JOIN compliance_events e ON e.cluster_id = earlier.id
  WHERE NOT EXISTS (
    SELECT FROM compliance_events twin
    WHERE (twin.cluster_id, twin.timestamp, twin.policy_id, twin.compliance, twin.message_hash)
        = (known.id, e.timestamp, e.policy_id, e.compliance, e.message_hash)
      AND twin.parent_policy_id IS NOT DISTINCT FROM e.parent_policy_id
    OFFSET 0
  )
  LIMIT ${BATCH} FOR UPDATE OF e SKIP LOCKED
) moving WHERE compliance_events.id = moving.id`;

/**
 * Files the events that these clusters have under `unknown` under their ids, and resolves to whether any may be
 * left. A cluster's row gets the id. If a row with that id exists already, a batch of events moves to it. No row
 * is deleted, since other processes remember its number.
 */
export async function assignClusterIds(
  client: ClientBase,
  clusters: readonly ClusterIdentity[],
): Promise<boolean> {
  const values = [storableJson(clusters), UNKNOWN_CLUSTER_ID];
  await lock(client, 'catalog');
  await lock(client, 'events');
  await client.query(RELABEL, values);
  return (await client.query(MOVE, values)).rowCount === BATCH;
}
