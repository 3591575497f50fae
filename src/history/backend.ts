import type { PoolClient } from 'pg';
import type { NewEvent, RecordOutcome } from './event.js';

/** The database is not configured, cannot be reached, or has stopped answering. */
export class DatabaseUnavailableError extends Error {
  readonly code = 'ERR_DATABASE_UNAVAILABLE';
}

/** What readers of the history need. */
export interface HistoryReader {
  /**
   * Lends a connection from a pool of the readers' own, and takes it back, also after a failure. Each query
   * has a time limit; the work as a whole has none. It rejects with `DatabaseUnavailableError` if there is no
   * database or the connection fails.
   */
  read<T>(work: (client: PoolClient) => Promise<T>): Promise<T>;
}

/** What the HTTP API needs. */
export interface HistoryBackend extends HistoryReader {
  /** Whether a database has been named, even one that cannot be reached. */
  readonly configured: boolean;
  /** Whether reads are served. Writes may still fail. */
  readonly available: boolean;
  /** Whether one of the cluster's replicas carries this policy id, or one of its events has it. */
  hasPolicy(cluster: string, policyId: number): Promise<boolean>;
  /** Concurrent calls share a batch. It rejects with `DatabaseUnavailableError`. */
  record(event: NewEvent): Promise<RecordOutcome>;
}
