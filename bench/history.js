import { availableParallelism, cpus } from 'node:os';
import { Command } from 'commander';
import { parsePositiveInteger } from '../dist/cli/flag-values.js';
import { startHistoryApi } from '../dist/history/api/server.js';
import { connect } from '../dist/history/database/connect.js';
import { Database } from '../dist/history/database/database.js';
import { settingsFromUrl } from '../dist/history/database/url-settings.js';
import { systemClock } from '../dist/runtime/clock.js';
import { createLogger } from '../dist/runtime/logger.js';
import { Metrics } from '../dist/runtime/metrics/metrics.js';
import { Teardown } from '../dist/runtime/teardown.js';
import { startHub } from '../dist/sandbox/hub.js';
import { LOOPBACK } from '../dist/sandbox/loopback.js';
import { startPostgres } from '../dist/sandbox/postgres.js';
import { waitFor } from '../dist/sandbox/wait-for.js';
import { measureComplianceReport } from './history/compliance-report.js';
import { measureIngest } from './history/ingest.js';
import { measurePages, measureReport } from './history/read.js';
import { count, progress } from './history/report.js';
import { seed, timeOfEvent } from './history/seed.js';

const command = new Command('bench:history')
  .description('Measures the compliance history on a throw-away PostgreSQL server.')
  .option('--events <n>', 'events stored beforehand', parsePositiveInteger, 5_000_000)
  .option('--clusters <n>', 'clusters', parsePositiveInteger, 3000)
  .option('--policies <n>', 'policies on each cluster, at least 5', parsePositiveInteger, 30)
  .option('--csv-rows <n>', 'rows in the report', parsePositiveInteger, 1_000_000)
  .parse();
const sizes = command.opts();
if (sizes.policies < 5) command.error('error: --policies must be at least 5');

async function load(url) {
  const { client } = await connect(settingsFromUrl(url));
  try {
    await seed(client, sizes);
    const { rows } = await client.query(
      "SELECT current_setting('server_version') AS version, pg_size_pretty(pg_database_size(current_database())) AS size",
    );
    console.log(
      `${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.version}, PostgreSQL ${rows[0].version}; ` +
        `${count(sizes.events)} events take ${rows[0].size}`,
    );
  } finally {
    await client.end();
  }
}

const teardown = new Teardown();
try {
  const postgres = await startPostgres({ fsync: true });
  teardown.add(postgres.stop);
  await load(postgres.url);
  await measureComplianceReport(postgres.url, sizes);

  progress('starting a hub, which reviews the tokens');
  const hub = await startHub({ crds: false });
  teardown.add(hub.stop);
  const runtime = {
    clock: systemClock,
    log: createLogger({ level: 'warn', encoder: 'console' }),
    metrics: new Metrics(),
  };
  const database = new Database(runtime);
  teardown.add(() => database.stop());
  database.configure(settingsFromUrl(postgres.url));
  await waitFor('the database', () => database.writable);
  const listener = await startHistoryApi({
    address: { host: LOOPBACK, port: 0 },
    backend: { available: true, read: (work) => database.read(work) },
    client: hub.client,
    runtime,
  });
  teardown.add(() => listener.close());

  const api = { origin: `http://${LOOPBACK}:${listener.port}`, token: hub.token };
  const rows = Math.min(sizes.csvRows, sizes.events);
  await measurePages(api, sizes);
  await measureReport(api, { rows, before: timeOfEvent(rows, sizes) });
  await measureIngest(database, runtime, sizes);
} finally {
  await teardown.run();
}
