import type { ClientBase } from 'pg';
import { z } from 'zod';
import { selectRows } from '../../history/database/rows.js';
import { scopeOf, type Access } from '../access.js';
import { wholeOf } from '../page/share.js';
import { withDip } from './dips.js';
import type { TrendPoint, TrendStep } from './wire.js';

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
 * For each step that has a change, the counts of cells at its end and at its worst moment; step 0 has those at the
 * start. A cell is as bad as the worst of its templates, and is gone once all are Disabled. `at` is in milliseconds
 * from the start. The row of the kind 'read' counts the events that were read.
 */
const TREND = `
WITH recent AS (
  SELECT c.name AS cluster, r.namespace, r.name AS policy, p.name AS template, e.compliance, e.id,
    extract(epoch FROM e.timestamp - ${START})::float8 * 1000 AS at
  FROM ${EVENTS}
  WHERE e.timestamp > ${START} AND e.timestamp <= ${END} AND ${seen('c.name', 'r.namespace', 'r.name')}
  LIMIT ${MOST_EVENTS}
), verdicts AS (
  SELECT l.cluster, l.policy_namespace AS namespace, l.policy, l.template, 0::float8 AS at,
    CASE WHEN l.timestamp <= ${START} THEN (SELECT compliance FROM compliance_events WHERE id = l.event_id)
    ELSE (
      SELECT e.compliance FROM ${EVENTS}
      WHERE c.name = l.cluster AND r.namespace = l.policy_namespace AND r.name = l.policy
        AND p.name = l.template AND e.timestamp <= ${START}
      ORDER BY e.timestamp DESC, e.id DESC LIMIT 1
    ) END AS compliance
  FROM compliance_latest l WHERE l.policy <> '' AND ${seen('l.cluster', 'l.policy_namespace', 'l.policy')}
  UNION ALL (
    SELECT DISTINCT ON (1, 2, 3, 4, 5) cluster, namespace, policy, template, at, compliance
    FROM recent ORDER BY 1, 2, 3, 4, 5, id DESC
  )
), templates AS (
  SELECT cluster, namespace, policy, at, coalesce(compliance, 'Disabled') AS verdict,
    coalesce(lag(compliance) OVER (PARTITION BY cluster, namespace, policy, template ORDER BY at), 'Disabled') AS was
  FROM verdicts
), cells AS (
  SELECT cluster, namespace, policy, at, CASE
    WHEN sum(sum((verdict = 'NonCompliant')::int - (was = 'NonCompliant')::int)) OVER cell > 0 THEN 'n'
    WHEN sum(sum((verdict = 'Pending')::int - (was = 'Pending')::int)) OVER cell > 0 THEN 'p'
    WHEN sum(sum((verdict = 'Compliant')::int - (was = 'Compliant')::int)) OVER cell > 0 THEN 'c'
    ELSE '.' END AS state
  FROM templates GROUP BY 1, 2, 3, 4
  WINDOW cell AS (PARTITION BY cluster, namespace, policy ORDER BY at)
), changes AS (
  SELECT at, state, lag(state, 1, '.') OVER (PARTITION BY cluster, namespace, policy ORDER BY at) AS was FROM cells
), moments AS (
  SELECT least(ceil(at / $2), ${STEPS})::int AS step, at,
    (sum(sum((state = 'c')::int - (was = 'c')::int)) OVER so_far)::int AS compliant,
    (sum(sum((state = 'n')::int - (was = 'n')::int)) OVER so_far)::int AS "nonCompliant",
    (sum(sum((state = 'p')::int - (was = 'p')::int)) OVER so_far)::int AS other
  FROM changes WHERE state <> was GROUP BY at WINDOW so_far AS (ORDER BY at)
)
(SELECT DISTINCT ON (step) 'end' AS kind, * FROM moments ORDER BY step, at DESC)
UNION ALL (
  SELECT DISTINCT ON (step) 'worst', * FROM moments
  ORDER BY step, compliant::float8 / nullif(compliant + "nonCompliant" + other, 0) NULLS LAST, at
)
UNION ALL SELECT 'read', 0, 0, 0, 0, count(*)::int FROM recent`;

const momentRow = z.object({
  kind: z.enum(['end', 'worst', 'read']),
  step: z.number(),
  at: z.number(),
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
): Promise<TrendStep[] | undefined> {
  const [oldest] = await selectRows(
    client,
    z.object({ time: z.number().nullable() }),
    'SELECT extract(epoch FROM min(timestamp))::float8 * 1000 AS time FROM compliance_events',
  );
  const stepMs = Math.max(Math.ceil((now - Math.max(since, oldest?.time ?? now)) / STEPS), SHORTEST_STEP_MS);
  const start = now - stepMs * STEPS;
  const rows = await selectRows(client, momentRow, TREND, [start, stepMs, ...scopeOf(access)]);
  const moments = new Map<string, TrendPoint>(
    rows.map(({ kind, step, at, ...counts }) => [
      `${kind} ${step}`,
      { time: start + Math.round(at), ...counts },
    ]),
  );
  if (moments.get('read 0')?.other === MOST_EVENTS) return undefined;

  const points: TrendStep[] = [];
  let latest: TrendPoint = { time: start, compliant: 0, nonCompliant: 0, other: 0 };
  for (let step = 0; step <= STEPS; step++) {
    latest = moments.get(`end ${step}`) ?? latest;
    const point = withDip(
      points.at(-1),
      { ...latest, time: start + step * stepMs },
      moments.get(`worst ${step}`),
    );
    if (points.length > 0 || wholeOf(point.dip ?? point) > 0) points.push(point);
  }
  return points;
}
