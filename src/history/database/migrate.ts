import type { ClientBase } from 'pg';
import { z } from 'zod';
import { ADDITIONS, LATEST_TRIGGER } from './additions.js';
import { SPECS_TABLE, VERSION_2, VERSION_2_KEYS } from './base-schema.js';
import { lock } from './locks.js';
import { bigintColumn, messageHash, selectRows } from './rows.js';

const BASE_VERSION = 2;
const HASH_BATCH = 2000;

interface Layout {
  /** As the tables show it. A step that was cut off has rolled back, whatever `schema_migrations` says. */
  readonly base: number;
  readonly recorded: { readonly version: bigint; readonly dirty: boolean } | undefined;
  readonly additions: number;
}

async function readLayout(client: ClientBase): Promise<Layout> {
  const names = await selectRows(
    client,
    z.object({ name: z.string() }),
    `SELECT relname AS name FROM pg_class WHERE relnamespace = to_regnamespace(quote_ident(current_schema())) AND relkind = 'r'
     UNION ALL SELECT tgname FROM pg_trigger WHERE tgrelid = to_regclass('compliance_events')`,
  );
  const has = (wanted: string): boolean => names.some(({ name }) => name === wanted);
  const [recorded] = has('schema_migrations')
    ? await selectRows(
        client,
        z.object({ version: bigintColumn, dirty: z.boolean() }),
        'SELECT version, dirty FROM schema_migrations',
      )
    : [];
  const [ours] =
    has('policy_propagator_migrations') && has(LATEST_TRIGGER)
      ? await selectRows(
          client,
          z.object({ version: z.number() }),
          'SELECT version FROM policy_propagator_migrations',
        )
      : [];
  if (recorded?.dirty === false && !has('compliance_events') && !has('policy_propagator_migrations')) {
    throw new Error(
      "schema_migrations records tables that are not here; is this another program's database?",
    );
  }
  return {
    base: has('specs') ? 2 : Number(has('compliance_events')),
    recorded,
    additions: ours?.version ?? 0,
  };
}

function isCurrent({ base, recorded, additions }: Layout): boolean {
  if (recorded && recorded.version > BASE_VERSION) {
    throw new Error(
      `schema_migrations is at version ${recorded.version.toString()}, which this operator does not know; is this another program's database?`,
    );
  }
  if (additions > ADDITIONS.length)
    throw new Error('a newer version of the operator has migrated this database');
  return (
    base === BASE_VERSION &&
    recorded?.version === BigInt(BASE_VERSION) &&
    !recorded.dirty &&
    additions === ADDITIONS.length
  );
}

export async function needsMigration(client: ClientBase): Promise<boolean> {
  return !isCurrent(await readLayout(client));
}

/** Brings an empty database, or one of either earlier version, up to date. Resolves to whether it had to. */
export async function migrate(client: ClientBase): Promise<boolean> {
  if (!(await needsMigration(client))) return false;
  await client.query('BEGIN; SET LOCAL statement_timeout = 0');
  try {
    await lock(client, 'migration');
    const layout = await readLayout(client);
    const needed = !isCurrent(layout);
    if (needed) await advance(client, layout);
    await client.query('COMMIT');
    return needed;
  } catch (error) {
    await client.query('ROLLBACK').catch(() => undefined);
    throw error;
  }
}

async function advance(client: ClientBase, { base, additions }: Layout): Promise<void> {
  if (base === 0) await client.query(VERSION_2);
  if (base === 1) await upgradeVersion1(client);
  for (const step of ADDITIONS.slice(additions)) await client.query(step);
  await client.query(`
    CREATE TABLE IF NOT EXISTS schema_migrations (version bigint PRIMARY KEY, dirty boolean NOT NULL);
    CREATE TABLE IF NOT EXISTS policy_propagator_migrations (version integer PRIMARY KEY);
    DELETE FROM schema_migrations;
    DELETE FROM policy_propagator_migrations;
    INSERT INTO schema_migrations VALUES (${BASE_VERSION}, false);
    INSERT INTO policy_propagator_migrations VALUES (${ADDITIONS.length});`);
}

/** Keeps every row and id. Dropping `policies.spec` takes the keys and indexes that used it. */
async function upgradeVersion1(client: ClientBase): Promise<void> {
  await client.query(`
    ${SPECS_TABLE}
    INSERT INTO specs (spec) SELECT spec FROM policies GROUP BY spec ORDER BY min(id);
    ALTER TABLE policies ADD spec_id integer;
    UPDATE policies SET spec_id = specs.id FROM specs WHERE specs.spec = policies.spec;
    ALTER TABLE policies ALTER spec_id SET NOT NULL, DROP spec;
    ALTER TABLE compliance_events ADD message_hash varchar(40),
      DROP CONSTRAINT IF EXISTS compliance_events_cluster_id_policy_id_parent_policy_id_com_key;
    DROP INDEX IF EXISTS compliance_events_null1;`);

  // The hashes are made here, because PostgreSQL has SHA-1 only in an extension that we may not be allowed.
  const row = z.object({ id: z.number(), message: z.string() });
  for (let after: number | undefined = -(2 ** 31); after !== undefined;) {
    const rows: z.infer<typeof row>[] = await selectRows(
      client,
      row,
      'SELECT id, message FROM compliance_events WHERE id > $1 ORDER BY id LIMIT $2',
      [after, HASH_BATCH],
    );
    await client.query(
      'UPDATE compliance_events e SET message_hash = h.hash FROM unnest($1::integer[], $2::text[]) h (id, hash) WHERE e.id = h.id',
      [rows.map(({ id }) => id), rows.map(({ message }) => messageHash(message))],
    );
    after = rows.at(-1)?.id;
  }
  await client.query(`ALTER TABLE compliance_events ALTER message_hash SET NOT NULL; ${VERSION_2_KEYS}`);
}
