import type { ClientBase } from 'pg';
import { messageOf } from '../../api/errors.js';
import { migrate, needsMigration } from './migrate.js';

export class MigrationError extends Error {
  readonly code = 'ERR_DATABASE_MIGRATION';
}

/** `psql` counts only where tables that we have used are gone, or an auditor's session would keep us waiting. */
async function isBeingRestored(client: ClientBase, tablesAreGone: boolean): Promise<boolean> {
  const { rowCount } = await client.query(
    `SELECT FROM pg_stat_activity WHERE datname = current_database() AND (application_name = 'pg_restore'
     OR ($1 AND application_name = 'psql' AND (state <> 'idle' OR state_change > now() - interval '5 seconds')))`,
    [tablesAreGone],
  );
  return Boolean(rowCount);
}

/** Resolves to whether it had to migrate. Making tables in the middle of a restore would break that restore. */
export async function prepare(client: ClientBase, wasInUse: boolean): Promise<boolean> {
  const failed = (error: unknown): never => {
    throw new MigrationError(messageOf(error), { cause: error });
  };
  const needed = await needsMigration(client).catch(failed);
  if (await isBeingRestored(client, needed && wasInUse)) throw new Error('a restore is under way');
  return needed && migrate(client).catch(failed);
}
