import pg from 'pg';
import { startHub } from '../../src/sandbox/hub.js';
import { startPostgres } from '../../src/sandbox/postgres.js';
import { API_SERVER_FLAGS, type Suite } from './runner.js';
import { runSeed } from './seed.js';

/** Each lane has a hub and a database of its own. */
export const HUB_ONLY: Suite = {
  flags: [],
  async prepare(teardown) {
    const postgres = teardown.own(await startPostgres());
    return async () => {
      const hub = teardown.own(await startHub({ apiServerFlags: API_SERVER_FLAGS }));
      const databaseUrl = await postgres.createDatabase();
      // A connection can still be closing when the server stops. A query reports its own errors.
      const database = new pg.Pool({ connectionString: databaseUrl }).on('error', () => undefined);
      teardown.add(() => database.end());
      return (seed, rounds, count) => runSeed(seed, rounds, { hub, databaseUrl, database }, count);
    };
  },
};
