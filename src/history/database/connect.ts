import pg from 'pg';
import { messageOf } from '../../api/errors.js';
import { DatabaseUnavailableError } from '../backend.js';
import { clientConfigsOf, type DatabaseSettings } from './settings.js';

/** Connects with the first configuration that the settings allow and the server takes. */
export async function connect(
  settings: DatabaseSettings,
): Promise<{ readonly client: pg.Client; readonly config: pg.ClientConfig }> {
  let failure: unknown;
  for (const config of clientConfigsOf(settings)) {
    const client = new pg.Client(config);
    // A broken connection also fails the query in hand, or the next, which is where it is dealt with.
    client.on('error', () => undefined);
    try {
      await client.connect();
      return { client, config };
    } catch (error) {
      // `pg` leaves the socket open when it gives up by itself, as it does for want of a password.
      void client.end();
      if (!(failure instanceof pg.DatabaseError)) failure = error;
    }
  }
  throw new DatabaseUnavailableError(messageOf(failure), { cause: failure });
}

/** Something in the statement's own data is refused, so repeating it cannot help. */
export function isDataError(error: unknown): error is pg.DatabaseError {
  return error instanceof pg.DatabaseError && /^(22|54)/.test(error.code ?? '');
}
