import type { Counter } from 'prom-client';
import type { Runtime } from '../runtime/runtime.js';
import type { Database } from './database/database.js';

const LOSSES = {
  overflow: 'Reports left the status while the history buffer was full, and are lost',
  gap: 'A full status history does not reach back to the last stored event, so reports may be lost',
  unstorable: 'Reports cannot be stored, and are lost',
} as const;

type Loss = keyof typeof LOSSES;

export class HistoryMetrics {
  readonly stored: Counter<'source'>;
  readonly pruned: Counter;
  /** Set while a recorder runs. */
  countBuffered: () => number = () => 0;
  readonly #runtime: Runtime;
  readonly #lost: Counter<'reason'>;

  constructor(runtime: Runtime, database: Database) {
    const { metrics } = runtime;
    const name = (suffix: string): string => `policy_propagator_history_${suffix}`;
    this.#runtime = runtime;
    this.stored = metrics.counter(
      name('events_total'),
      'Compliance events stored, by where they came from.',
      ['source'],
    );
    this.pruned = metrics.counter(name('pruned_events_total'), 'Compliance events deleted for their age.');
    this.#lost = metrics.counter(
      name('lost_events_total'),
      'Compliance events that could not be recorded or recovered.',
      ['reason'],
    );
    for (const reason of Object.keys(LOSSES)) this.#lost.inc({ reason }, 0);
    metrics.gauge(name('buffered_events'), 'Compliance events that wait for the database.', [], (gauge) =>
      gauge.set(this.countBuffered()),
    );
    metrics.gauge(name('database_configured'), 'Whether history is switched on.', [], (gauge) =>
      gauge.set(Number(database.configured)),
    );
    metrics.gauge(name('database_up'), 'Whether the history database answers.', [], (gauge) =>
      gauge.set(Number(database.readable)),
    );
    metrics.gauge(name('database_writable'), 'Whether the history database takes writes.', [], (gauge) =>
      gauge.set(Number(database.writable)),
    );
  }

  countLoss(reason: Loss, count: number, replica: string, cause?: string): void {
    if (count === 0) return;
    this.#lost.inc({ reason }, count);
    this.#runtime.log.warn({ replica, count, cause }, LOSSES[reason]);
  }
}
