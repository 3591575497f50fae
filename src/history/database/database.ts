import type { ClientBase, PoolClient } from 'pg';
import { messageOf } from '../../api/errors.js';
import { jsonEqual } from '../../api/json.js';
import { sleep } from '../../runtime/clock.js';
import { Emitter } from '../../runtime/emitter.js';
import { ReconnectBackoff } from '../../runtime/reconnect-backoff.js';
import type { Runtime } from '../../runtime/runtime.js';
import { isAborted, whenAborted, withChildAbort } from '../../runtime/signals.js';
import { DatabaseUnavailableError, type HistoryReader } from '../backend.js';
import type { ClientConfig } from './client.js';
import { connect, readServerState } from './connect.js';
import { Marker, type Purpose } from './marker.js';
import { Pool } from './pool.js';
import { MigrationError, prepare } from './prepare.js';
import { isDataError, refusesWrites } from './refusals.js';
import type { DatabaseSettings } from './settings.js';

const CHECK_INTERVAL_MS = 2000;
const MAX_BACKOFF_MS = 2500;
const WRITERS = { size: 5, timeoutMs: 15_000 };
const READERS = { size: 8, timeoutMs: 60_000 };
/** A frozen operator must not keep its locks. Compiling a plan takes longer than any of our statements. */
const BEGIN = `BEGIN; SET LOCAL idle_in_transaction_session_timeout = ${WRITERS.timeoutMs}; SET LOCAL statement_timeout = ${WRITERS.timeoutMs}; SET LOCAL jit = off`;

const UNAVAILABLE = 'The history database is unavailable; propagation goes on';
const READ_ONLY = 'The history database takes no writes; reads are served, and new events wait';

export type SchemaUpdate = 'migrated' | 'unreachable' | 'failed';

class ReadOnlyError extends Error {
  constructor(message = 'the server is read-only') {
    super(message);
  }
}

interface Opened {
  readonly config: ClientConfig;
  readonly marker: Marker;
}

interface WriteSession {
  readonly writers: Pool;
  readonly marker: Marker;
  /** Gives up on this session, so that the next is opened. */
  readonly fail: (error: unknown) => void;
}

/**
 * The connection to the history database, through outages, restores and changes of settings. Subscribers hear of each
 * change to `configured`, `writable` or `epoch`.
 */
export class Database extends Emitter implements HistoryReader {
  /** Counts up whenever ids and events from before may be gone: in a first, another or a restored database. */
  epoch = 0;
  readonly #runtime: Runtime;
  readonly #onSchemaUpdate: (updates: SchemaUpdate) => void;
  readonly #backoff = new ReconnectBackoff(MAX_BACKOFF_MS);
  readonly #abort = new AbortController();
  readonly #running: Promise<void>;
  #settings: DatabaseSettings | undefined;
  #marker: Marker | undefined;
  #readers: { readonly config: ClientConfig; readonly pool: Pool } | undefined;
  #session: WriteSession | undefined;
  #round: AbortController | undefined;
  #lastFailure: string | undefined;

  constructor(runtime: Runtime, onSchemaUpdate: (updates: SchemaUpdate) => void = () => undefined) {
    super();
    this.#runtime = runtime;
    this.#onSchemaUpdate = onSchemaUpdate;
    this.#running = this.#run(this.#abort.signal);
  }

  get configured(): boolean {
    return this.#settings !== undefined;
  }

  get readable(): boolean {
    return this.#readers !== undefined;
  }

  get writable(): boolean {
    return this.#session !== undefined;
  }

  configure(settings: DatabaseSettings | undefined): void {
    if (jsonEqual(settings, this.#settings)) return;
    this.#settings = settings;
    this.#marker = this.#session = this.#lastFailure = undefined;
    this.#readFrom(undefined);
    if (settings?.ignored?.length)
      this.#runtime.log.warn({ parameters: settings.ignored }, 'Parameters of the database URL are ignored');
    this.#backoff.reset();
    this.#round?.abort();
    this.emit();
  }

  async read<T>(work: (client: PoolClient) => Promise<T>): Promise<T> {
    if (!this.#readers) throw new DatabaseUnavailableError('the history database is unavailable');
    return this.#readers.pool.use(work);
  }

  /**
   * One transaction, which commits only into the epoch that its ids came from. It rejects with the server's
   * error if that refuses the data, and else with `DatabaseUnavailableError`, after which it may have committed.
   */
  async write<T>(
    purpose: Purpose,
    epoch: number,
    work: (client: PoolClient, serial: number) => Promise<T>,
  ): Promise<T> {
    const { writers, marker, fail } = this.#sessionOf(epoch);
    try {
      return await writers.use(async (client) => {
        await client.query(BEGIN);
        const serial = await marker.advance(client, purpose);
        const result = await work(client, serial);
        await client.query('COMMIT');
        marker.confirm(purpose, serial);
        return result;
      });
    } catch (error) {
      if (isDataError(error)) throw error;
      fail(error);
      throw new DatabaseUnavailableError(messageOf(error), { cause: error });
    }
  }

  async stop(): Promise<void> {
    this.#abort.abort();
    await this.#running;
  }

  #sessionOf(epoch: number): WriteSession {
    if (!this.#session || epoch !== this.epoch)
      throw new DatabaseUnavailableError('the history database is unavailable');
    return this.#session;
  }

  async #run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted)
      await withChildAbort(signal, (round) => this.#attempt((this.#round = round).signal));
    this.#readFrom(undefined);
  }

  async #attempt(signal: AbortSignal): Promise<void> {
    const { clock, log } = this.#runtime;
    if (!this.#settings) return whenAborted(signal);
    try {
      await this.#serve(await this.#open(this.#settings, signal), signal);
    } catch (error) {
      if (signal.aborted) return;
      const isReadOnly = error instanceof ReadOnlyError;
      if (!isReadOnly) this.#readFrom(undefined);
      const cause = isReadOnly ? READ_ONLY : messageOf(error);
      if (cause !== this.#lastFailure) {
        log.warn({ error: messageOf(error) }, isReadOnly ? READ_ONLY : UNAVAILABLE);
        if (error instanceof MigrationError) this.#onSchemaUpdate('failed');
        else if (error instanceof DatabaseUnavailableError && !this.#marker)
          this.#onSchemaUpdate('unreachable');
      }
      this.#lastFailure = cause;
      await sleep(clock, this.#backoff.next(clock.monotonic()), signal);
    }
  }

  /** Reads in flight go on while the server stays the same, whether or not it takes writes. */
  #readFrom(config: ClientConfig | undefined): void {
    const old = this.#readers;
    if (old && config && old.config.host === config.host && old.config.port === config.port) return;
    old?.pool.close();
    this.#readers = config && { config, pool: new Pool(config, READERS.size, READERS.timeoutMs) };
  }

  /** Starts to serve reads, and resolves only if the server has also taken a write. */
  async #open(settings: DatabaseSettings, signal: AbortSignal): Promise<Opened> {
    const { client, config, isReadOnly } = await connect(settings);
    const hangUp = (): void => void client.connection.stream.destroy();
    signal.addEventListener('abort', hangUp);
    try {
      signal.throwIfAborted();
      const migrated = await prepare(client, this.#marker !== undefined);
      if (migrated) this.#onSchemaUpdate('migrated');
      const marker = isReadOnly
        ? new ReadOnlyError()
        : await this.#markerFor(client, migrated).catch(asReadOnly);
      signal.throwIfAborted();
      this.#readFrom(config);
      if (marker instanceof ReadOnlyError) throw marker;
      return { config, marker };
    } finally {
      client.end(() => undefined);
      signal.removeEventListener('abort', hangUp);
    }
  }

  async #markerFor(client: ClientBase, migrated: boolean): Promise<Marker> {
    const known = this.#marker;
    if (known && !migrated && (await known.isIntact(client))) {
      await known.touch(client);
      return known;
    }
    const marker = new Marker();
    await marker.register(client);
    return marker;
  }

  /** Rejects when the session fails, and resolves when the signal aborts. */
  async #serve({ config, marker }: Opened, parent: AbortSignal): Promise<void> {
    const { clock, log } = this.#runtime;
    parent.throwIfAborted();
    if (marker !== this.#marker) this.epoch++;
    this.#marker = marker;
    const writers = new Pool(config, WRITERS.size, WRITERS.timeoutMs);
    await withChildAbort(parent, async (session) => {
      const { signal } = session;
      const fail = (error: unknown): void => session.abort(refusesWrites(error) ? asReadOnly(error) : error);
      signal.addEventListener('abort', () => {
        this.#session = undefined;
        writers.close();
        this.emit();
      });
      this.#session = { writers, marker, fail };
      log.info(
        { host: config.host, port: config.port, database: config.database },
        'The history database is in use',
      );
      this.#lastFailure = undefined;
      this.emit();
      while (true) {
        await sleep(clock, CHECK_INTERVAL_MS, signal);
        if (signal.aborted) break;
        await writers.use((client) => check(client, marker)).catch(fail);
      }
      if (!isAborted(parent)) signal.throwIfAborted();
    });
  }
}

/** Rethrows any error but a refusal of writes. */
function asReadOnly(error: unknown): ReadOnlyError {
  if (!refusesWrites(error)) throw error;
  return new ReadOnlyError(messageOf(error));
}

async function check(client: ClientBase, marker: Marker): Promise<void> {
  if ((await readServerState(client)).isReadOnly) throw new ReadOnlyError();
  if (!(await marker.isIntact(client))) throw new Error('the database has been restored or replaced');
}
