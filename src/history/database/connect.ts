import pg from 'pg';
import { z } from 'zod';
import { messageOf } from '../../api/errors.js';
import { DatabaseUnavailableError } from '../backend.js';
import { Client, clientConfigsOf, type ClientConfig } from './client.js';
import type { DatabaseSettings, Server, SessionTarget } from './settings.js';

const stateRow = z.object({ isReadOnly: z.boolean(), isStandby: z.boolean() });
const READ_STATE = `SELECT current_setting('transaction_read_only') = 'on' AS "isReadOnly", pg_is_in_recovery() AS "isStandby"`;

type ServerState = Readonly<z.infer<typeof stateRow>>;

export interface Connected extends ServerState {
  readonly client: pg.Client;
  readonly config: ClientConfig;
}

/** Unlike libpq, `any` looks for a server that takes writes before it settles for another. */
const IS_WANTED: Readonly<Record<SessionTarget, (state: ServerState) => boolean>> = {
  any: ({ isReadOnly }) => !isReadOnly,
  'read-write': ({ isReadOnly }) => !isReadOnly,
  'read-only': ({ isReadOnly }) => isReadOnly,
  primary: ({ isStandby }) => !isStandby,
  standby: ({ isStandby }) => isStandby,
  'prefer-standby': ({ isStandby }) => isStandby,
};

export async function readServerState(client: pg.ClientBase, timeoutMs?: number): Promise<ServerState> {
  const query: pg.QueryConfig & Pick<ClientConfig, 'query_timeout'> = {
    text: READ_STATE,
    query_timeout: timeoutMs,
  };
  return stateRow.parse((await client.query(query)).rows[0]);
}

/** Connects with the first configuration that the settings allow and the server takes. */
async function connectTo(
  server: Server,
  settings: DatabaseSettings,
): Promise<Connected | { readonly failure: unknown }> {
  let failure: unknown;
  for (const config of clientConfigsOf(settings, server)) {
    const client = new Client(config);
    // A broken connection also fails the query in hand, or the next, which is where it is dealt with.
    client.on('error', () => undefined);
    try {
      await client.connect();
      return { client, config, ...(await readServerState(client, settings.connectTimeoutMs)) };
    } catch (error) {
      // `pg` leaves the socket open when it gives up by itself, as it does for want of a password.
      void client.end();
      if (!(failure instanceof pg.DatabaseError)) failure = error;
    }
  }
  return { failure };
}

/** Connects to the first server that answers and is of the kind that the settings ask for. */
export async function connect(settings: DatabaseSettings): Promise<Connected> {
  const { servers, target = 'any' } = settings;
  const failures: string[] = [];
  let secondBest: Connected | undefined;
  for (const [index, server] of servers.entries()) {
    const outcome = await connectTo(server, settings);
    const lead = servers.length > 1 ? `host ${index + 1}: ` : '';
    if ('failure' in outcome) failures.push(lead + messageOf(outcome.failure));
    else if (IS_WANTED[target](outcome)) {
      void secondBest?.client.end();
      return outcome;
    } else if (!secondBest && (target === 'any' || target === 'prefer-standby')) secondBest = outcome;
    else {
      void outcome.client.end();
      failures.push(`${lead}the server does not meet target_session_attrs=${target}`);
    }
  }
  if (secondBest) return secondBest;
  throw new DatabaseUnavailableError(failures.join('; '));
}
