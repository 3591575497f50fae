import type { ClientBase } from 'pg';

const OUR_LOCKS = 0x706f6c70;
const LOCK_NUMBERS = { migration: 1, catalog: 2, events: 3, periods: 4 } as const;

/** Held until the transaction ends, so it works through a connection pooler too. */
export async function lock(client: ClientBase, name: keyof typeof LOCK_NUMBERS): Promise<void> {
  await client.query('SELECT pg_advisory_xact_lock($1, $2)', [OUR_LOCKS, LOCK_NUMBERS[name]]);
}
