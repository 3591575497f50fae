import type { ClientBase } from 'pg';
import { messageOf } from '../../api/errors.js';
import { sleep } from '../../runtime/clock.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Database } from '../database/database.js';
import { extendPeriod } from '../periods/store.js';

const BATCH = 2000;
const BATCH_GAP_MS = 100;
const RETRY_MS = 1000;
const INTERVAL_MS = 10 * 60_000;

/**
 * The last event of each template stays, however old: it is the current state. Of the last one that goes, the verdict
 * is kept without its message, since it stands until the template's next event, which may be within the retention.
 */
const PRUNE_EVENTS = `
WITH deleted AS (
  DELETE FROM compliance_events WHERE id = ANY (ARRAY(
    SELECT id FROM compliance_events e
    WHERE timestamp < $1 AND NOT EXISTS (SELECT FROM compliance_latest WHERE event_id = e.id)
    ORDER BY timestamp LIMIT ${BATCH}
  )) RETURNING id, cluster_id, policy_id, parent_policy_id, compliance, timestamp
), kept AS (
  INSERT INTO compliance_pruned AS old
  SELECT DISTINCT ON (1, 2, 3, 4) c.name, r.namespace, r.name, p.name, p.severity, e.timestamp AT TIME ZONE 'UTC', e.id,
    e.compliance, r.standards, r.categories, r.controls
  FROM deleted e JOIN clusters c ON c.id = e.cluster_id JOIN policies p ON p.id = e.policy_id
    JOIN parent_policies r ON r.id = e.parent_policy_id
  ORDER BY 1, 2, 3, 4, e.timestamp DESC, e.id DESC
  ON CONFLICT (cluster, policy_namespace, policy, template) DO UPDATE
  SET (severity, time, id, compliance, standards, categories, controls) = (excluded.severity, excluded.time, excluded.id,
    excluded.compliance, excluded.standards, excluded.categories, excluded.controls)
  WHERE (excluded.time, excluded.id) > (old.time, old.id)
)
SELECT FROM deleted`;

/** The marks of recording stay, as they are few and the time before the first has another meaning. */
const PRUNE_PERIODS = `
DELETE FROM compliance_periods WHERE id = ANY (ARRAY(
  SELECT id FROM compliance_periods WHERE ended_at < $1 AND kind NOT IN ('Recording', 'Pruned') LIMIT ${BATCH}
))`;

/** Deletes one batch of what is older than the cutoff. Once anything has gone, all earlier time counts as unknown. */
export async function pruneBatch(
  client: ClientBase,
  cutoffMs: number,
): Promise<{ readonly events: number; readonly hasMore: boolean }> {
  const cutoff = new Date(cutoffMs).toISOString();
  const events = (await client.query(PRUNE_EVENTS, [cutoff])).rowCount ?? 0;
  const periods = (await client.query(PRUNE_PERIODS, [cutoff])).rowCount ?? 0;
  if (events + periods > 0) await extendPeriod(client, 'Pruned', { name: '', from: 0, to: cutoffMs });
  return { events, hasMore: Math.max(events, periods) === BATCH };
}

/** Deletes old events in small batches, until the signal aborts. */
export async function pruneForever(
  runtime: Runtime,
  database: Database,
  retentionMs: number,
  onPruned: (count: number) => void,
  signal: AbortSignal,
): Promise<void> {
  const { clock, log } = runtime;
  while (!signal.aborted) {
    let pauseMs = RETRY_MS;
    try {
      const { events, hasMore } = await database.write('retention', database.epoch, (client) =>
        pruneBatch(client, clock.now() - retentionMs),
      );
      onPruned(events);
      pauseMs = hasMore ? BATCH_GAP_MS : Math.min(INTERVAL_MS, retentionMs);
    } catch (error) {
      if (database.writable) log.warn({ error: messageOf(error) }, 'Cannot prune the history');
    }
    await sleep(clock, pauseMs, signal);
  }
}
