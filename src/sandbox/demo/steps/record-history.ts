import pg from 'pg';
import type { Row } from '../printer.js';
import { CLUSTERS, type Stage, until } from '../stage.js';
import { DRIFTING_CLUSTER } from './repair-drift.js';

const HAS_VIEWS = "SELECT viewname FROM pg_views WHERE viewname = 'compliance_violations'";
const CURRENT = 'SELECT cluster, policy, compliance FROM compliance_current ORDER BY cluster';
const VIOLATIONS = `SELECT cluster, policy, round(extract(epoch FROM duration)::numeric, 2)::text AS seconds,
  coalesce(ended_as, 'still open') AS "ended as", coalesce(substring(message FROM 'violation - ([^;]*)'), message) AS "first violation"
  FROM compliance_violations ORDER BY started_at, cluster`;

/** Each cluster's first violation and the drift are there, and all have ended. */
function isComplete(violations: readonly Row[]): boolean {
  const countOn = (name: string): number => violations.filter(({ cluster }) => cluster === name).length;
  return (
    CLUSTERS.every((name) => countOn(name) > (name === DRIFTING_CLUSTER ? 1 : 0)) &&
    violations.every((row) => row['ended as'] === 'Compliant')
  );
}

export async function recordHistory(stage: Stage): Promise<void> {
  const { print } = stage;
  print.step('Ask the compliance history');

  // Each setting is given, so that `pg` takes none from the user's own variables.
  const client = new pg.Client({ connectionString: stage.databaseUrl, options: '-c timezone=UTC' });
  const select = async (sql: string): Promise<Row[]> => (await client.query<Row>(sql)).rows;
  await client.connect();
  try {
    const { violations, current } = await until(stage, 'the reports to be recorded', async () => {
      if ((await select(HAS_VIEWS)).length === 0) return false;
      const found = { violations: await select(VIOLATIONS), current: await select(CURRENT) };
      return (
        isComplete(found.violations) && found.current.every((row) => row.compliance === 'Compliant') && found
      );
    });
    print.say('In PostgreSQL, the view compliance_violations has each violation, and how long it lasted:');
    print.records(violations);
    print.say('The view compliance_current has the newest verdicts:');
    print.records(current);
  } finally {
    await client.end();
  }
}
