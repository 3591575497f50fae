import type { ClientBase } from 'pg';
import { z } from 'zod';
import { selectRows } from '../../history/database/rows.js';
import { scopeOf, type Access } from '../access.js';
import type { TrendPoint } from './wire.js';

const STEPS = 96;
const SHORTEST_STEP_MS = 1000;
const MOST_EVENTS = 200_000;
const EVENTS = `compliance_events e JOIN clusters c ON c.id = e.cluster_id
  JOIN parent_policies r ON r.id = e.parent_policy_id JOIN policies p ON p.id = e.policy_id`;
const START = `(to_timestamp($1::float8 / 1000) AT TIME ZONE 'UTC')`;
const END = `(to_timestamp(($1::float8 + $2::float8 * ${STEPS}) / 1000) AT TIME ZONE 'UTC')`;

const seen = (cluster: string, namespace: string, policy: string): string =>
  `($3::text[] IS NULL OR ${cluster} = ANY ($3))
   AND ($4::text[] IS NULL OR ${namespace} = ANY ($4) OR ${namespace} || '/' || ${policy} = ANY ($5::text[]))`;

/**
 * For each step, how the counts of cells changed; step 0 has those at the start. A cell is as bad as the worst
 * of its templates, and is gone once all are Disabled. Step -1 counts the events that were read.
 */
const TREND = `
WITH recent AS (
  SELECT c.name AS cluster, r.namespace, r.name AS policy, p.name AS template, e.compliance, e.timestamp, e.id,
    least(ceil(extract(epoch FROM e.timestamp - ${START})::float8 * 1000 / $2), ${STEPS})::int AS step
  FROM ${EVENTS}
  WHERE e.timestamp > ${START} AND e.timestamp <= ${END} AND ${seen('c.name', 'r.namespace', 'r.name')}
  LIMIT ${MOST_EVENTS}
), verdicts AS (
  SELECT l.cluster, l.policy_namespace AS namespace, l.policy, l.template, 0 AS step,
    CASE WHEN l.timestamp <= ${START} THEN (SELECT compliance FROM compliance_events WHERE id = l.event_id)
    ELSE (
      SELECT e.compliance FROM ${EVENTS}
      WHERE c.name = l.cluster AND r.namespace = l.policy_namespace AND r.name = l.policy
        AND p.name = l.template AND e.timestamp <= ${START}
      ORDER BY e.timestamp DESC, e.id DESC LIMIT 1
    ) END AS compliance
  FROM compliance_latest l WHERE l.policy <> '' AND ${seen('l.cluster', 'l.policy_namespace', 'l.policy')}
  UNION ALL (
    SELECT DISTINCT ON (1, 2, 3, 4, 5) cluster, namespace, policy, template, step, compliance
    FROM recent ORDER BY 1, 2, 3, 4, 5, timestamp DESC, id DESC
  )
), templates AS (
  SELECT cluster, namespace, policy, step, coalesce(compliance, 'Disabled') AS verdict,
    coalesce(lag(compliance) OVER (PARTITION BY cluster, namespace, policy, template ORDER BY step), 'Disabled') AS was
  FROM verdicts
), cells AS (
  SELECT cluster, namespace, policy, step, CASE
    WHEN sum(sum((verdict = 'NonCompliant')::int - (was = 'NonCompliant')::int)) OVER cell > 0 THEN 'n'
    WHEN sum(sum((verdict = 'Pending')::int - (was = 'Pending')::int)) OVER cell > 0 THEN 'p'
    WHEN sum(sum((verdict = 'Compliant')::int - (was = 'Compliant')::int)) OVER cell > 0 THEN 'c'
    ELSE '.' END AS state
  FROM templates GROUP BY 1, 2, 3, 4
  WINDOW cell AS (PARTITION BY cluster, namespace, policy ORDER BY step)
)
SELECT step, sum((state = 'c')::int - (was = 'c')::int)::int AS compliant,
  sum((state = 'n')::int - (was = 'n')::int)::int AS "nonCompliant",
  sum((state = 'p')::int - (was = 'p')::int)::int AS other
FROM (
  SELECT step, state, lag(state, 1, '.') OVER (PARTITION BY cluster, namespace, policy ORDER BY step) AS was FROM cells
) changes GROUP BY step
UNION ALL SELECT -1, 0, 0, count(*)::int FROM recent`;

const changeRow = z.object({
  step: z.number(),
  compliant: z.number(),
  nonCompliant: z.number(),
  other: z.number(),
});
/** It starts where the viewer's record does. `undefined` if the period has too many events to read. */
export async function storedTrend(
  client: ClientBase,
  access: Access,
  since: number,
  now: number,
): Promise<TrendPoint[] | undefined> {
  const [oldest] = await selectRows(
    client,
    z.object({ time: z.number().nullable() }),
    'SELECT extract(epoch FROM min(timestamp))::float8 * 1000 AS time FROM compliance_events',
  );
  const stepMs = Math.max(Math.ceil((now - Math.max(since, oldest?.time ?? now)) / STEPS), SHORTEST_STEP_MS);
  const start = now - stepMs * STEPS;
  const rows = await selectRows(client, changeRow, TREND, [start, stepMs, ...scopeOf(access)]);
  const changes = new Map(rows.map((row) => [row.step, row]));
  if (changes.get(-1)?.other === MOST_EVENTS) return undefined;

  const points: TrendPoint[] = [];
  let [compliant, nonCompliant, other] = [0, 0, 0];
  for (let step = 0; step <= STEPS; step++) {
    const change = changes.get(step);
    compliant += change?.compliant ?? 0;
    nonCompliant += change?.nonCompliant ?? 0;
    other += change?.other ?? 0;
    if (points.length > 0 || compliant + nonCompliant + other > 0)
      points.push({ time: start + step * stepMs, compliant, nonCompliant, other });
  }
  return points;
}
