import { messageOf, UserError } from '../api/errors.js';
import type { HubContext } from '../hub/hub-context.js';
import type { InformerGroup } from '../runtime/cache/informer-group.js';
import { sleep } from '../runtime/clock.js';
import type { BindAddress } from '../runtime/http/server.js';
import type { Runtime } from '../runtime/runtime.js';
import { Tasks } from '../runtime/tasks.js';
import type { HistoryBackend } from './backend.js';
import { otherShardsCarryPolicyId, replicaCarrying } from './carried-ids.js';
import { Database } from './database/database.js';
import { followSecret, recordSchemaEvent } from './database/secret-source.js';
import type { DatabaseSettings } from './database/settings.js';
import { settingsFromUrl } from './database/url-settings.js';
import { HistoryMetrics } from './metrics.js';
import { citedSecretsFrom } from './secrets/cited-secrets.js';
import { Catalog } from './store/catalog.js';
import { hasEventOfPolicy } from './store/events.js';
import { PostedEvents } from './store/posted-events.js';

const FIRST_CONNECTION_WAIT_MS = 250;

export interface HistoryOptions {
  /** Takes the place of the Secret. */
  readonly databaseUrl?: string;
  readonly secretNamespace: string;
  /** Without it, events are kept for ever. */
  readonly retentionMs?: number;
  readonly bufferBytes?: number;
  /** Without it, there is no HTTP API. */
  readonly api?: {
    readonly address: BindAddress;
    readonly tls?: { readonly certFile: string; readonly keyFile: string };
  };
}

function settingsOf(url: string): DatabaseSettings {
  try {
    return settingsFromUrl(url);
  } catch (error) {
    throw new UserError(`The database URL is invalid: ${messageOf(error)}.`);
  }
}

/** The part of the history that every process runs, leader or not: the database, and what the API needs of it. */
export class History {
  readonly database: Database;
  readonly catalog: Catalog;
  readonly metrics: HistoryMetrics;
  readonly backend: HistoryBackend;
  readonly options: HistoryOptions;
  readonly #runtime: Runtime;
  readonly #tasks: Tasks;

  constructor({ runtime, client, cache }: HubContext, informers: InformerGroup, options: HistoryOptions) {
    const { clock, log } = runtime;
    const { databaseUrl, secretNamespace } = options;
    const settings = databaseUrl === undefined ? undefined : settingsOf(databaseUrl);
    this.options = options;
    this.#runtime = runtime;
    this.#tasks = new Tasks(log);
    const database = new Database(runtime, (updates) => {
      if (updates === 'migrated') log.info('The history database has been migrated');
      if (!settings) this.#tasks.add(recordSchemaEvent(client, secretNamespace, updates, clock.now()));
    });
    this.database = database;
    this.catalog = new Catalog(database);
    this.metrics = new HistoryMetrics(runtime, database);
    const posted = new PostedEvents(database, this.catalog, citedSecretsFrom({ cache, client }), (count) =>
      this.metrics.stored.inc({ source: 'api' }, count),
    );
    this.backend = {
      get configured() {
        return database.configured;
      },
      get available() {
        return database.readable;
      },
      read: (work) => database.read(work),
      hasPolicy: async (cluster, policyId) =>
        replicaCarrying(cache, cluster, policyId) !== undefined ||
        (await database.read((reader) => hasEventOfPolicy(reader, cluster, policyId))) ||
        otherShardsCarryPolicyId({ cache, client }, cluster, policyId),
      record: (event) => posted.record(event),
    };
    if (settings) database.configure(settings);
    else followSecret(client, informers, secretNamespace, database, log);
  }

  /** For when the caches are whole. A moment's wait spares the first replicas a second write. */
  async announce(): Promise<void> {
    const { clock, log } = this.#runtime;
    if (!this.database.configured) {
      log.info(
        { namespace: this.options.secretNamespace },
        'There is no governance-policy-database Secret or database URL, so history is off',
      );
    } else if (!this.database.readable) {
      const connected = new AbortController();
      const unsubscribe = this.database.subscribe(() => connected.abort());
      await sleep(clock, FIRST_CONNECTION_WAIT_MS, connected.signal);
      unsubscribe();
    }
  }

  async stop(): Promise<void> {
    await this.database.stop();
    await this.#tasks.settled();
  }
}
