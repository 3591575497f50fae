import { readFileSync } from 'node:fs';
import { beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { projectPath } from '../../src/api/project-path.js';
import { connect } from '../../src/history/database/connect.js';
import { migrate } from '../../src/history/database/migrate.js';
import { settingsFromUrl } from '../../src/history/database/url-settings.js';
import { readReport } from '../../src/history/report/report.js';
import { NO_FILTER } from '../../src/history/report/request.js';
import { queryAt, usePostgres, withRealPostgres } from '../support/postgres.js';

const database = usePostgres();

const read = (path: string) => readFileSync(projectPath(path), 'utf8');
const fixture = (name: string) => read(`test/fixtures/history-${name}.sql`);
const sqlIn = (page: string) => [...read(page).matchAll(/```sql\n(.*?)```/gs)].map(([, sql = '']) => sql);
const [documented, reportSql] = [sqlIn('docs/history-sql.md'), sqlIn('docs/report.md')];
const TABLES = ['clusters', 'parent_policies', 'specs', 'policies', 'compliance_events', 'schema_migrations'];

async function migrateAt(url = database.url) {
  const { client } = await connect(settingsFromUrl(url));
  return migrate(client).finally(() => client.end());
}

/** Rows as PostgreSQL prints them, in a zone other than UTC so that a confusion of the two shows. */
async function lines(sql: string) {
  const { client } = await connect(settingsFromUrl(database.url));
  try {
    await client.query("SET TIME ZONE INTERVAL '+02:00' HOUR TO MINUTE");
    const types = { getTypeParser: () => String };
    const { rows } = await client.query<unknown[]>({ text: sql, rowMode: 'array', types });
    return rows.map((row) => row.join('|'));
  } finally {
    await client.end();
  }
}

const layout = () =>
  lines(`
    WITH base AS (SELECT unnest('{${TABLES.join()}}'::regclass[]) AS id)
    SELECT concat_ws(' ', attrelid::regclass, row_number() OVER (PARTITION BY attrelid ORDER BY attnum),
      attname, format_type(atttypid, atttypmod), attnotnull)
    FROM pg_attribute JOIN base ON id = attrelid WHERE attnum > 0 AND NOT attisdropped
    UNION SELECT pg_get_indexdef(indexrelid) FROM pg_index JOIN base ON id = indrelid
    UNION SELECT conname || ' ' || pg_get_constraintdef(oid) FROM pg_constraint JOIN base ON id = conrelid
    WHERE contype <> 'n' ORDER BY 1`);
const contents = () =>
  lines(
    `${TABLES.map((table) => `SELECT '${table}', t::text FROM ${table} t`).join(' UNION ALL ')} ORDER BY 1, 2`,
  );
const insertEvent = () =>
  lines(`INSERT INTO compliance_events (cluster_id, policy_id, compliance, message, timestamp, message_hash)
    VALUES (3, 4, 'Compliant', 'new', '2025-01-01', '') RETURNING id`);

async function workedReport() {
  const { client } = await connect(settingsFromUrl(database.url));
  const [since, until] = [Date.parse('2024-05-01') * 1000, Date.parse('2024-05-02') * 1000];
  const request = { since, until, now: until, filter: NO_FILTER, limit: Infinity, withMessages: true };
  return readReport(client, request).finally(() => client.end());
}

describe('migration', () => {
  let original: { layout: string[]; contents: string[] };
  let freshLayout: string[];
  beforeAll(async () => {
    await database.fresh();
    await database.query(fixture('version-2'));
    original = { layout: await layout(), contents: await contents() };
    await migrateAt(await database.fresh());
    freshLayout = await layout();
  });
  beforeEach(async () => void (await database.fresh()));

  it("gives a fresh database the Go propagator's layout, but for the documented changes", () => {
    expect(original.layout.filter((line) => !freshLayout.includes(line)).sort()).toEqual([
      'CREATE UNIQUE INDEX clusters_cluster_id_key ON public.clusters USING btree (cluster_id)',
      'clusters_cluster_id_key UNIQUE (cluster_id)',
      'compliance_events 1 id integer t',
    ]);
    const added = freshLayout.filter((line) => !original.layout.includes(line));
    expect(added.filter((line) => !line.startsWith('CREATE INDEX'))).toEqual([
      'compliance_events 1 id bigint t',
    ]);
  });

  it('runs once when several operators start together', async () => {
    const migrated = await Promise.all([1, 2, 3, 4].map(() => migrateAt()));
    expect(migrated.sort()).toEqual([false, false, false, true]);
    expect(await lines('TABLE schema_migrations')).toEqual(['2|f']);
  });

  it.each([
    { tables: 1, version: 1, dirty: false },
    { tables: 1, version: 1, dirty: true },
    { tables: 1, version: 2, dirty: true },
    { tables: 2, version: 2, dirty: false },
    { tables: 2, version: 2, dirty: true },
  ])('adopts tables of version $tables marked $version, dirty $dirty', async ({ tables, version, dirty }) => {
    await database.query(fixture(`version-${tables}`));
    await database.query('UPDATE schema_migrations SET version = $1, dirty = $2', [version, dirty]);
    expect(await migrateAt()).toBe(true);

    expect(await contents()).toEqual(original.contents);
    expect(await layout()).toEqual(freshLayout);
    expect(await lines('SELECT id FROM compliance_current ORDER BY id')).toEqual(['12', '40']);
    expect(await insertEvent()).toEqual(['41']);
  });

  withRealPostgres('hashes a long history as a role that cannot install extensions', async () => {
    await database.query("CREATE ROLE plain LOGIN PASSWORD 'plain'; GRANT CREATE ON SCHEMA public TO plain");
    const url = database.url.replace(/\/\/.*@/, '//plain:plain@');
    await expect(queryAt(url, 'CREATE EXTENSION pgcrypto')).rejects.toThrow(
      /permission denied|not available/,
    );
    await queryAt(
      url,
      `${fixture('version-1')} INSERT INTO compliance_events (cluster_id, policy_id, compliance, message, timestamp)
      SELECT 3, 4, 'Compliant', n::text, '2024-01-01' FROM generate_series(1, 4500) n`,
    );
    await migrateAt(url);

    expect(await contents()).toEqual(expect.arrayContaining(original.contents));
    expect(await lines('SELECT count(DISTINCT message_hash) FROM compliance_events')).toEqual(['4503']);
  });

  it('keeps every row of a database of a9a7e53, and the columns of its views', async () => {
    const OLD = ['compliance_history', 'compliance_current', 'compliance_violations', 'compliance_latest'];
    const everything = async () => [
      await contents(),
      await lines(`SELECT table_name, column_name, udt_name FROM information_schema.columns
        WHERE table_name = ANY ('{${OLD.join()}}') ORDER BY 1, ordinal_position`),
      await lines(`SELECT to_jsonb(v) - 'duration' FROM compliance_violations v ORDER BY 1`),
      await lines('SELECT * FROM compliance_current ORDER BY id'),
    ];
    await database.query(fixture('a9a7e53'));
    const [before, reported] = [await everything(), await workedReport()];
    expect(await migrateAt()).toBe(true);

    expect(await everything()).toEqual(before);
    expect(await layout()).toEqual(freshLayout);
    expect(reported.violationCount).toBe(4);
    expect(await workedReport()).toEqual(reported);
  });

  withRealPostgres(
    'takes a dump of a9a7e53 back over a migrated database, and migrates it again',
    async () => {
      await database.query(fixture('a9a7e53'));
      const [dump, before] = [await database.server.dump(database.url), await contents()];
      await migrateAt();
      await database.query('DELETE FROM compliance_events WHERE id = 1');
      await database.server.restore(database.url, dump);
      expect(await migrateAt()).toBe(true);
      expect(await contents()).toEqual(before);
      expect(
        await lines('SELECT cluster, state FROM compliance_states WHERE ended_at IS NULL ORDER BY 1'),
      ).toEqual(['dublin|pending', 'toronto|violating']);
    },
  );

  withRealPostgres('lets a role read the report with the grant that the manual gives', async () => {
    await migrateAt();
    await database.query(`${fixture('worked')}; CREATE ROLE auditor; ${reportSql[1]}`);
    expect(await database.query(`SET ROLE auditor; ${reportSql[0]}`)).toMatchObject([
      { standard: 'NIST', control: 'CM-2', clusters: '2' },
    ]);
  });

  it('refuses a version above 2, and changes nothing', async () => {
    await database.query(`${fixture('version-2')} UPDATE schema_migrations SET version = 3`);
    await expect(migrateAt()).rejects.toThrow('version 3');
    expect(await layout()).toEqual(original.layout);
  });

  it("leaves another program's schema_migrations alone", async () => {
    await database.query('CREATE TABLE schema_migrations AS SELECT 1::bigint AS version, false AS dirty');
    await expect(migrateAt()).rejects.toThrow("another program's database");
    expect(await lines('TABLE schema_migrations')).toEqual(['1|f']);
  });

  it('lets event ids pass 32 bits', async () => {
    await database.query(`${fixture('version-2')} SELECT setval('compliance_events_id_seq', 2147483647)`);
    await migrateAt();
    expect(await insertEvent()).toEqual(['2147483648']);
    expect(await lines('SELECT max(id) FROM compliance_current')).toEqual(['2147483648']);
  });

  it('can be undone as documented, and done again', async () => {
    await database.query(fixture('version-2'));
    await migrateAt();
    await database.query(documented.at(-1) ?? '');
    expect(await layout()).toEqual(expect.arrayContaining(original.layout));
    expect(await contents()).toEqual(original.contents);
    expect(await migrateAt()).toBe(true);
  });
});

describe('the views', () => {
  beforeAll(async () => {
    await migrateAt(await database.fresh());
    await database.query(fixture('worked'));
  });

  it('show an event with all that it refers to', async () => {
    expect(await lines('SELECT * FROM compliance_history WHERE id = 1')).toEqual([
      '1|2024-05-01 11:00:00+02|dublin|unknown|policies|baseline|limits|ConfigurationPolicy|low|NonCompliant|too high|{NIST}|{CM}|{CM-2}|1|{"max": 1, "mode": "inform"}|',
    ]);
  });

  it('take the newest event as current, across specs and whatever the order of arrival', async () => {
    expect(
      await lines('SELECT cluster, template, id, compliance FROM compliance_current ORDER BY 1, 2'),
    ).toEqual(['dublin|limits|6|Disabled', 'dublin|quota|9|Pending', 'toronto|limits|7|NonCompliant']);
  });

  it('end a violation with any other state, and count an open one up to now', async () => {
    const sql =
      'SELECT cluster, message, ended_as, duration = now() - started_at FROM compliance_violations ORDER BY started_at';
    expect(await lines(sql)).toEqual([
      'dublin|too high|Compliant|f',
      'dublin|no quota|Pending|f',
      'dublin|too low|Disabled|f',
      'toronto|too low||t',
    ]);
  });

  it("answer the documentation's five queries", async () => {
    const answers = [];
    for (const sql of documented.slice(0, -1)) answers.push(await lines(sql));
    expect(answers).toEqual([
      [
        'limits|2024-05-01 11:00:00+02|2024-05-01 13:00:00+02|02:00:00|{"max": 1, "mode": "inform"}',
        'quota|2024-05-01 12:00:00+02|2024-05-01 13:15:00+02|01:15:00|{"max": 1, "mode": "inform"}',
        'limits|2024-05-01 14:00:00+02|2024-05-01 14:30:00+02|00:30:00|{"max": 2, "mode": "inform", "prune": true}',
      ],
      ['toronto|baseline|limits|low|too low again'],
      [
        'dublin|baseline|limits|Compliant',
        'dublin|baseline|quota|NonCompliant',
        'toronto|baseline|limits|Compliant',
      ],
      ['toronto|1|10:00:00', 'dublin|3|02:15:00'],
      ['2024-05-01 14:00:00+02|limits|max|1|2', '2024-05-01 14:00:00+02|limits|prune||true'],
    ]);
  });
});
