import { type Attempt, launchUntilReady } from './launch-until-ready.js';
import type { Launched } from './launch.js';
import { freePort, LOOPBACK } from './loopback.js';
import { createClients, type PostgresClients } from './postgres/clients.js';
import { createDataFolder, type DataOptions } from './postgres/data-folder.js';
import { freezeServer, type Frozen } from './postgres/freeze.js';
import { ScratchFolder } from './scratch-folder.js';
import { findPostgres } from './tools/postgres-binaries.js';

export interface PostgresOptions extends DataOptions {
  /** The folder of the programs. By default, that of `findPostgres`. */
  readonly binaries?: string;
  readonly signal?: AbortSignal;
}

export interface Postgres extends PostgresClients {
  /** Of the database `postgres`, as the superuser, without parameters. */
  readonly url: string;
  /** With `tls`, the authority of the server's certificate, in PEM. */
  readonly ca: string | undefined;
  /** Resolves to the URL of a new, empty database. */
  readonly createDatabase: () => Promise<string>;
  /** A crash: SIGKILL for the server and every backend. */
  readonly kill: () => Promise<void>;
  /** Recovers the same data on the same port. Does nothing if the server is running. */
  readonly start: () => Promise<void>;
  /** A hang: connections stay open and new ones are accepted, but nothing is answered. */
  readonly freeze: () => Promise<void>;
  readonly thaw: () => Promise<void>;
  readonly logs: () => string;
  /** Also removes the data. Safe to repeat. */
  readonly stop: () => Promise<void>;
}

/** Runs a disposable PostgreSQL server on loopback. It ends no later than this process does. */
export async function startPostgres(options: PostgresOptions = {}): Promise<Postgres> {
  const bin = options.binaries ?? (await findPostgres({ signal: options.signal }));
  const folder = new ScratchFolder();
  try {
    return await startIn(folder, bin, options);
  } catch (error) {
    folder.remove();
    throw error;
  }
}

async function startIn(folder: ScratchFolder, bin: string, options: PostgresOptions): Promise<Postgres> {
  const { password, ca, serve } = await createDataFolder(bin, folder, options);
  const attempt = (port: number): Attempt & { readonly port: number } => {
    const child = serve(port);
    return {
      child,
      port,
      isReady: () => Promise.resolve(child.logs().includes('ready to accept connections')),
    };
  };
  const first = await launchUntilReady('PostgreSQL', async () => attempt(await freePort()), options.signal);
  const urlOf = (database: string): string =>
    `postgres://postgres:${password}@${LOOPBACK}:${first.port}/${database}`;
  const clients = createClients(bin, folder.path);

  let server: Launched = first.child;
  let frozen: Frozen | undefined;
  let databases = 0;
  const freeze = (): void => {
    if (server.isRunning() && server.pid !== undefined) frozen ??= freezeServer(server.pid);
  };
  const unfreeze = async (how: keyof Frozen): Promise<void> => {
    const processes = frozen;
    frozen = undefined;
    await processes?.[how]();
  };

  return {
    ...clients,
    url: urlOf('postgres'),
    ca,
    createDatabase: async () => {
      const name = `history_${++databases}`;
      await clients.psql(urlOf('postgres'), `CREATE DATABASE ${name} TEMPLATE template0`);
      return urlOf(name);
    },
    kill: async () => {
      // Frozen first, so that no backend gets to say goodbye to its client.
      freeze();
      await unfreeze('kill');
      await server.exit;
    },
    start: async () => {
      if (!server.isRunning())
        ({ child: server } = await launchUntilReady('PostgreSQL', () => attempt(first.port)));
    },
    freeze: () => Promise.resolve().then(freeze),
    thaw: () => unfreeze('thaw'),
    logs: () => server.logs(),
    stop: async () => {
      await unfreeze('thaw');
      await server.stop('SIGQUIT');
      folder.remove();
    },
  };
}
