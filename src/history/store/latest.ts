import type { ClientBase } from 'pg';
import { z } from 'zod';
import { bigintColumn, selectRows } from '../database/rows.js';
import type { ReplicaName } from './events.js';

const replicaRow = z.object({ cluster: z.string(), policyNamespace: z.string(), policy: z.string() });
const latestRow = replicaRow.extend({
  template: z.string(),
  compliance: z.string(),
  time: bigintColumn,
  clusterId: z.number(),
  policyId: z.number(),
  parentId: z.number().nullable(),
});

/** The last stored event of one template on one cluster. */
export type Latest = Readonly<z.infer<typeof latestRow>>;

export async function readLatest(client: ClientBase, replicas: readonly ReplicaName[]): Promise<Latest[]> {
  if (replicas.length === 0) return [];
  return selectRows(
    client,
    latestRow,
    `SELECT l.cluster, l.policy_namespace AS "policyNamespace", l.policy, l.template, e.compliance,
       e.cluster_id AS "clusterId", e.policy_id AS "policyId", e.parent_policy_id AS "parentId",
       extract(epoch FROM date_trunc('second', e.timestamp))::bigint * 1000000
         + extract(microseconds FROM e.timestamp)::bigint % 1000000 AS time
     FROM (SELECT DISTINCT * FROM unnest($1::text[], $2::text[], $3::text[])) w (cluster, policy_namespace, policy),
       LATERAL (SELECT * FROM compliance_latest WHERE (cluster, policy_namespace, policy) = (w.cluster, w.policy_namespace, w.policy) OFFSET 0) l,
       LATERAL (SELECT * FROM compliance_events WHERE id = l.event_id OFFSET 0) e`,
    [
      replicas.map(({ cluster }) => cluster),
      replicas.map(({ policyNamespace }) => policyNamespace),
      replicas.map(({ policy }) => policy),
    ],
  );
}

/** The replicas that, by what is stored, are still in force. */
export function readReplicasInForce(client: ClientBase): Promise<ReplicaName[]> {
  return selectRows(
    client,
    replicaRow,
    `SELECT DISTINCT l.cluster, l.policy_namespace AS "policyNamespace", l.policy
     FROM compliance_latest l JOIN compliance_events e ON e.id = l.event_id
     WHERE l.policy <> '' AND e.compliance <> 'Disabled'`,
  );
}
