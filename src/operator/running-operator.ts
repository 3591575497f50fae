import type { Metrics } from '../runtime/metrics/metrics.js';

/** After `lost-leadership` or `shards-changed` it writes no more. After `tls-profile-changed` its listeners are out of date. */
export type Ending = 'lost-leadership' | 'shards-changed' | 'tls-profile-changed';

/** After a restore of the hub it starts afresh within the process, with new metrics and listeners. */
export interface Operator {
  readonly metrics: Metrics;
  readonly metricsPort: number | undefined;
  readonly historyApiPort: number | undefined;
  readonly dashboardPort: number | undefined;
  /** Resolves if it cannot go on as it is. The caller then stops it, and may start another. */
  readonly ended: Promise<Ending>;
  /** How many entries each part holds in memory. */
  footprint(): Readonly<Record<string, number>>;
  /** Ends the reconciles and releases the Lease, then stops the servers and the caches. */
  stop(): Promise<void>;
}
