import { messageOf, UserError } from '../api/errors.js';
import type { JsonObject } from '../api/json.js';
import { SECRETS } from '../api/resources.js';
import { DATABASE_SECRET_NAME, decodedData } from '../history/database/secret-source.js';
import {
  SettingsError,
  settingsFromSecret,
  settingsFromUrl,
  type DatabaseSettings,
} from '../history/database/settings.js';
import { printable } from '../api/printable.js';
import type { HistoryFlags } from './history-flags.js';
import { withHub } from './hub-flags.js';

const INSTEAD = 'To name the database yourself, use --database-url or DATABASE_URL.';

function settingsFrom(source: string, read: () => DatabaseSettings): DatabaseSettings {
  try {
    return read();
  } catch (error) {
    throw error instanceof SettingsError
      ? new UserError(`${source} is not usable: ${error.message}.`)
      : error;
  }
}

function readSecret(flags: HistoryFlags, signal: AbortSignal): Promise<JsonObject | undefined> {
  return withHub(flags, ({ client, namespace }) =>
    client.get(SECRETS, { namespace, name: DATABASE_SECRET_NAME }, { signal }),
  );
}

export async function findDatabase(
  flags: HistoryFlags,
  env: NodeJS.ProcessEnv,
  signal: AbortSignal,
): Promise<DatabaseSettings> {
  const { databaseUrl } = flags;
  const { DATABASE_URL } = env;
  if (databaseUrl !== undefined) return settingsFrom('--database-url', () => settingsFromUrl(databaseUrl));
  if (DATABASE_URL) return settingsFrom('DATABASE_URL', () => settingsFromUrl(DATABASE_URL));

  const name = printable(`${flags.namespace}/${DATABASE_SECRET_NAME}`);
  const secret = await readSecret(flags, signal).catch((error: unknown) => {
    const cause = printable(messageOf(error)).replace(/\.$/, '');
    throw new UserError(`Cannot read the Secret ${name}: ${cause}. ${INSTEAD}`);
  });
  if (!secret) throw new UserError(`The hub has no Secret ${name}. ${INSTEAD}`);
  return settingsFrom(`The Secret ${name}`, () => settingsFromSecret(decodedData(secret)));
}
