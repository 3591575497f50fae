import pg from 'pg';
import { startHub } from '../../src/sandbox/hub.js';
import { startPostgres } from '../../src/sandbox/postgres.js';
import { runSeed, type SeedKind } from './run.js';
import { API_SERVER_FLAGS, type Suite } from './runner.js';
import { HubSeed } from './seed.js';
import { WindowSeed } from './windows/seed.js';

/** Each lane has a hub and a database of its own. */
const suiteOf = (kind: SeedKind, flags: readonly string[]): Suite => ({
  flags,
  async prepare(teardown) {
    const postgres = teardown.own(await startPostgres());
    return async () => {
      const hub = teardown.own(await startHub({ apiServerFlags: API_SERVER_FLAGS }));
      const databaseUrl = await postgres.createDatabase();
      // A connection can still be closing when the server stops. A query reports its own errors.
      const database = new pg.Pool({ connectionString: databaseUrl }).on('error', () => undefined);
      teardown.add(() => database.end());
      return (seed, rounds, count) => runSeed(kind, seed, rounds, { hub, databaseUrl, database }, count);
    };
  },
});

export const HUB_ONLY = suiteOf(HubSeed, []);
export const WINDOWS = suiteOf(WindowSeed, ['--windows']);
