import { messageOf } from '../../api/errors.js';
import { sleep } from '../../runtime/clock.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Database } from '../database/database.js';
import { formatMicros } from '../micros.js';

const BATCH = 2000;
const BATCH_GAP_MS = 100;
const RETRY_MS = 1000;
const INTERVAL_MS = 10 * 60_000;

/** The last event of each template stays, however old: it is the current state. */
const PRUNE = `
DELETE FROM compliance_events WHERE id = ANY (ARRAY(
  SELECT id FROM compliance_events e
  WHERE timestamp < $1 AND NOT EXISTS (SELECT FROM compliance_latest WHERE event_id = e.id)
  ORDER BY timestamp LIMIT ${BATCH}
))`;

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
      const cutoff = formatMicros(BigInt(Math.floor(clock.now() - retentionMs)) * 1000n);
      const { rowCount } = await database.write('retention', database.epoch, (client) =>
        client.query(PRUNE, [cutoff]),
      );
      onPruned(rowCount ?? 0);
      pauseMs = rowCount === BATCH ? BATCH_GAP_MS : Math.min(INTERVAL_MS, retentionMs);
    } catch (error) {
      if (database.writable) log.warn({ error: messageOf(error) }, 'Cannot prune the history');
    }
    await sleep(clock, pauseMs, signal);
  }
}
