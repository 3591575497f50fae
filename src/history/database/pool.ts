import pg from 'pg';
import { messageOf } from '../../api/errors.js';
import { DatabaseUnavailableError } from '../backend.js';
import { Client, type ClientConfig } from './client.js';

/** A lost connection, a server that is going down, or tables that a restore has dropped. */
const OUTAGE_CODES = /^(08|53|57P|42P01)/;

/** Connections that are lent for a piece of work, and that a hung server cannot keep open. */
export class Pool {
  readonly #pool: pg.Pool;
  readonly #clients = new Set<pg.PoolClient>();
  readonly #broken = new WeakSet<pg.PoolClient>();

  constructor(config: ClientConfig, size: number, queryTimeoutMs: number) {
    this.#pool = new pg.Pool({
      ...config,
      Client,
      max: size,
      query_timeout: queryTimeoutMs,
      idleTimeoutMillis: 60_000,
    });
    // The pool drops an idle connection that breaks. One in use fails its query.
    this.#pool.on('error', () => undefined);
    this.#pool.on('remove', (client) => this.#clients.delete(client));
    this.#pool.on('connect', (client) => {
      this.#clients.add(client);
      client.on('error', () => this.#broken.add(client));
    });
  }

  /** A connection whose work has failed is closed, which rolls back whatever it had begun. */
  async use<T>(work: (client: pg.PoolClient) => Promise<T>): Promise<T> {
    const client = await this.#pool.connect().catch((error: unknown) => {
      throw new DatabaseUnavailableError(messageOf(error), { cause: error });
    });
    try {
      const result = await work(client);
      client.release();
      return result;
    } catch (error) {
      client.release(true);
      const isOutage =
        error instanceof pg.DatabaseError
          ? OUTAGE_CODES.test(error.code ?? '')
          : this.#broken.has(client) || /^(Query read timeout|Connection terminated)/.test(messageOf(error));
      throw isOutage ? new DatabaseUnavailableError(messageOf(error), { cause: error }) : error;
    }
  }

  /** Ends whatever is in flight. */
  close(): void {
    this.#pool.end(() => undefined);
    for (const client of this.#clients) client.connection.stream.destroy();
  }
}
