import pg from 'pg';
import { afterAll, beforeAll, describe, test } from 'vitest';
import { type EmbeddedPostgres, startEmbeddedPostgres } from '../../src/sandbox/embedded-postgres.js';
import { type Postgres, type PostgresOptions, startPostgres } from '../../src/sandbox/postgres.js';
import { installedPostgres } from '../../src/sandbox/tools/postgres-binaries.js';

const DEADLOCK_DETECTED = '40P01';

export type Row = Record<string, unknown>;

// `pg` fills the gaps in a URL from these, and they describe the user's own database.
for (const name of Object.keys(process.env)) {
  if (/^(PG[A-Z]|DATABASE_URL$)/.test(name)) Reflect.deleteProperty(process.env, name);
}

/** The global set-up has already installed a server, if one can be had. */
const hasRealPostgres =
  process.env.CI === 'true' ||
  (process.env.TEST_POSTGRES !== 'embedded' && installedPostgres() !== undefined);

/** On a connection of its own, so it works across a crash. Of several statements, gives the last one's rows. */
export async function queryAt<T extends Row = Row>(
  url: string,
  sql: string,
  values: readonly unknown[] = [],
): Promise<T[]> {
  const client = new pg.Client({ connectionString: url });
  client.on('error', () => undefined);
  await client.connect();
  try {
    for (;;) {
      try {
        return [await client.query<T>(sql, [...values])].flat().at(-1)?.rows ?? [];
      } catch (error) {
        // A test that drops tables under a running operator can be the side that the server rolls back.
        if (error.code !== DEADLOCK_DETECTED) throw error;
      }
    }
  } finally {
    await client.end();
  }
}

/** One server for the enclosing file or suite. */
export function usePostgres(options: PostgresOptions = {}) {
  let server: Postgres | EmbeddedPostgres | undefined;
  let url = '';
  const started = () => {
    if (!server) throw new Error('The database is there only within tests and hooks.');
    return server;
  };
  const fresh = async (): Promise<string> => {
    const current = started();
    if ('createDatabase' in current) return (url = await current.createDatabase());
    await queryAt(current.url, 'RESET ALL; DROP SCHEMA public CASCADE; CREATE SCHEMA public');
    return (url = current.url);
  };
  beforeAll(async () => {
    server = hasRealPostgres ? await startPostgres(options) : await startEmbeddedPostgres();
    await fresh();
  });
  afterAll(() => server?.stop());

  return {
    /** Of the current database. */
    get url(): string {
      started();
      return url;
    },
    /** For crashes, hangs and dumps, within `withRealPostgres`. */
    get server(): Postgres {
      const current = started();
      if ('createDatabase' in current) return current;
      throw new Error('This test needs a real server: declare it with withRealPostgres.');
    },
    /** Makes an empty database the current one, and gives its URL. The embedded server empties its only one. */
    fresh,
    query: <T extends Row = Row>(sql: string, values?: readonly unknown[]) => queryAt<T>(url, sql, values),
  };
}

function leaveOut(name: string): void {
  process.stderr.write(`Left out, because it needs a real PostgreSQL server: ${name}\n`);
  test.skip(`${name} (needs a real PostgreSQL server)`);
}

function realTest(name: string, body: () => unknown, timeoutMs?: number): void {
  if (hasRealPostgres) test(name, body, timeoutMs);
  else leaveOut(name);
}

function realSuite(name: string, body: () => void): void {
  if (hasRealPostgres) describe(name, body);
  else leaveOut(name);
}

/** Declares a test, or with `.describe` a suite, that the embedded database cannot run. */
export const withRealPostgres = Object.assign(realTest, { test: realTest, describe: realSuite });
