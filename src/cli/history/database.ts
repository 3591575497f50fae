import pg from 'pg';
import { messageOf, UserError } from '../../api/errors.js';
import type { JsonObject } from '../../api/json.js';
import { printable } from '../../api/printable.js';
import { SECRETS } from '../../api/resources.js';
import { DatabaseUnavailableError } from '../../history/backend.js';
import { connect } from '../../history/database/connect.js';
import { DATABASE_SECRET_NAME, decodedData } from '../../history/database/secret-source.js';
import { settingsFromSecret } from '../../history/database/secret-settings.js';
import { SettingsError, type DatabaseSettings } from '../../history/database/settings.js';
import { settingsFromUrl } from '../../history/database/url-settings.js';
import { withHub } from '../hub-flags.js';
import type { DatabaseFlags } from './flags.js';

const GOODBYE_MS = 1000;
const UNDEFINED_TABLE = '42P01';
const INSTEAD = 'To name the database yourself, use --database-url or DATABASE_URL.';

function settingsFrom(source: string, read: () => DatabaseSettings): DatabaseSettings {
  try {
    const settings = read();
    if (settings.ignored?.length)
      process.stderr.write(`${source} has parameters that are ignored: ${settings.ignored.join(', ')}.\n`);
    return settings;
  } catch (error) {
    throw error instanceof SettingsError
      ? new UserError(`${source} is not usable: ${error.message}.`)
      : error;
  }
}

function readSecret(flags: DatabaseFlags, signal: AbortSignal): Promise<JsonObject | undefined> {
  return withHub(flags, ({ client, namespace }) =>
    client.get(SECRETS, { namespace, name: DATABASE_SECRET_NAME }, { signal }),
  );
}

export async function findDatabase(
  flags: DatabaseFlags,
  env: NodeJS.ProcessEnv,
  signal: AbortSignal,
): Promise<DatabaseSettings> {
  const { databaseUrl } = flags;
  const { DATABASE_URL } = env;
  if (databaseUrl !== undefined)
    return settingsFrom('--database-url', () => settingsFromUrl(databaseUrl, env));
  if (DATABASE_URL) return settingsFrom('DATABASE_URL', () => settingsFromUrl(DATABASE_URL, env));

  const name = printable(`${flags.namespace}/${DATABASE_SECRET_NAME}`);
  const secret = await readSecret(flags, signal).catch((error: unknown) => {
    const cause = printable(messageOf(error)).replace(/\.$/, '');
    throw new UserError(`Cannot read the Secret ${name}: ${cause}. ${INSTEAD}`);
  });
  if (!secret)
    throw new UserError(
      `The hub has no Secret ${name}. If the operator is in another namespace, name that with -n. ${INSTEAD}`,
    );
  return settingsFrom(`The Secret ${name}`, () => settingsFromSecret(decodedData(secret)));
}

/** The signal cuts the connection, which ends whatever waits for it. */
export async function* withConnection<T>(
  { settings, signal }: { readonly settings: DatabaseSettings; readonly signal: AbortSignal },
  read: (client: pg.Client) => AsyncIterable<T>,
): AsyncIterable<T> {
  const { client } = await connect(settings);
  const cut = (): void => void client.connection.stream.destroy();
  signal.addEventListener('abort', cut);
  try {
    signal.throwIfAborted();
    yield* read(client);
  } finally {
    signal.removeEventListener('abort', cut);
    setTimeout(cut, GOODBYE_MS).unref();
    await client.end();
  }
}

export function explainFailure(error: unknown, verb: 'read' | 'scrub'): string {
  if (error instanceof DatabaseUnavailableError)
    return `Cannot connect to the history database: ${error.message}`;
  if (error instanceof pg.DatabaseError && error.code === UNDEFINED_TABLE)
    return "This database lacks the history's tables. The operator creates them when it first connects.";
  return `Cannot ${verb} the history: ${messageOf(error)}`;
}
