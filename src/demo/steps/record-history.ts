import pg from 'pg';
import { type Report, writeReports } from '../reports.js';
import { type Stage, until } from '../stage.js';

type Row = Readonly<Record<string, string>>;

const FOUND = {
  compliant: 'Compliant',
  text: 'notification - configmaps [storefront] found as specified',
} as const;
const MISSING = { compliant: 'NonCompliant', text: 'violation - configmaps [storefront] not found' } as const;
const REPORTS: Readonly<Record<string, readonly Report[]>> = {
  dublin: [
    { minutesAgo: 45, ...FOUND },
    { minutesAgo: 90, ...MISSING },
  ],
  singapore: [{ minutesAgo: 100, ...FOUND }],
  toronto: [
    { minutesAgo: 20, ...MISSING },
    { minutesAgo: 110, ...FOUND },
  ],
};

const CURRENT = 'SELECT cluster, policy, compliance, message FROM compliance_current ORDER BY cluster';
const VIOLATIONS = `SELECT cluster, policy, to_char(started_at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI') AS "started (UTC)",
  date_trunc('second', duration)::text AS duration, coalesce(ended_as, 'still open') AS "ended as"
  FROM compliance_violations ORDER BY started_at`;

export async function recordHistory(stage: Stage): Promise<void> {
  const { print } = stage;
  print.step('Ask the compliance history');
  print.say(
    "No agent runs here, so the demo writes made-up reports into each replica's status, as an agent would.",
  );
  await Promise.all(
    Object.entries(REPORTS).map(([cluster, reports]) => writeReports(stage, cluster, reports)),
  );

  // Each setting is given, so that `pg` takes none from the user's own variables.
  const client = new pg.Client({ connectionString: stage.databaseUrl, options: '-c timezone=UTC' });
  const select = async (sql: string): Promise<Row[]> => (await client.query<Row>(sql)).rows;
  await client.connect();
  try {
    const count = Object.values(REPORTS).flat().length;
    await until(stage, 'the reports to be recorded', async () => {
      const views = await select("SELECT viewname FROM pg_views WHERE viewname = 'compliance_history'");
      return views.length > 0 && (await select('SELECT message FROM compliance_history')).length >= count;
    });
    print.confirm(`The operator recorded all ${count} reports. The view compliance_current has the newest:`);
    show(stage, await select(CURRENT));
    print.say('The view compliance_violations says when each violation began, and how long it lasted:');
    show(stage, await select(VIOLATIONS));
  } finally {
    await client.end();
  }
}

function show({ print }: Stage, rows: readonly Row[]): void {
  print.table(
    Object.keys(rows[0] ?? {}).map((column) => column.toUpperCase()),
    rows.map((row) => Object.values(row).map((text) => ({ text }))),
  );
}
