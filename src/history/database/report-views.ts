// The figures of `history/report`, for readers of SQL. A property test holds both to one independent calculation.

/** A policy whose three lists multiply to more is filed as if it had none, so that it cannot swamp the report. */
export const MOST_COMBINATIONS = 10_000;

const CELL = 'cluster, policy_namespace, policy';
const EVENT_COLUMNS = `${CELL}, template, time, id, compliance, standards, categories, controls`;
/** A period as two changes to a count. */
const EDGES = 'LATERAL (VALUES (started_at, 1), (ended_at, -1)) edge (time, change)';
/** The first that any of a control's policies is in gives the cluster's state. */
const STATES = ['violating', 'unknown', 'pending', 'compliant', 'exempt'];
const forEachState = (sql: (state: string) => string, separator = ', '): string =>
  STATES.map(sql).join(separator);

/** PostgreSQL does not track what a function's text refers to, so the views do not keep a restore from dropping it. */
const EVENTS_FUNCTION = `
DO $$ BEGIN EXECUTE format(
  'CREATE OR REPLACE FUNCTION compliance_history_rows() RETURNS TABLE (
    cluster text, policy_namespace text, policy text, template text, "time" timestamptz, id bigint, compliance text,
    standards text[], categories text[], controls text[]
  ) LANGUAGE sql STABLE AS %L',
  format('SELECT ${EVENT_COLUMNS} FROM %I.compliance_history WHERE policy IS NOT NULL', current_schema())
); END $$;`;

/** Each change adds to or takes from a cell's counts, and their running sums give its state. */
const STATES_VIEW = `
CREATE OR REPLACE VIEW compliance_states AS
WITH events AS NOT MATERIALIZED (
  SELECT ${EVENT_COLUMNS} FROM compliance_history_rows() UNION ALL SELECT ${EVENT_COLUMNS} FROM compliance_pruned
), cells AS NOT MATERIALIZED (
  SELECT ${CELL} FROM events UNION SELECT ${CELL} FROM compliance_periods WHERE cluster <> '' AND policy <> ''
), changes (${CELL}, time, present, violating, pending, missing, unobserved, exempt, latest) AS (
  SELECT ${CELL}, time, (compliance <> 'Disabled')::integer - (was <> 'Disabled')::integer,
    (compliance = 'NonCompliant')::integer - (was = 'NonCompliant')::integer,
    (compliance = 'Pending')::integer - (was = 'Pending')::integer, 0, 0, 0,
    ARRAY[to_char(time AT TIME ZONE 'UTC', 'YYYYMMDDHH24MISSUS') || lpad(id::text, 19, '0'),
      standards::text, categories::text, controls::text] COLLATE "C"
  FROM (
    SELECT *, lag(compliance, 1, 'Disabled') OVER (PARTITION BY ${CELL}, template ORDER BY time, id) AS was FROM events
  ) events
  UNION ALL
  SELECT ${CELL}, time, change, 0, 0, change, 0, 0, NULL FROM compliance_gaps, ${EDGES} WHERE policy IS NOT NULL
  UNION ALL
  SELECT cells.*, time, 0, 0, 0, 0, change, 0, NULL
  FROM cells JOIN compliance_gaps gap USING (cluster), ${EDGES} WHERE gap.policy IS NULL
  UNION ALL
  SELECT cells.*, time, 0, 0, 0, 0, change, 0, NULL FROM cells, compliance_gaps gap, ${EDGES} WHERE gap.cluster IS NULL
  UNION ALL
  SELECT ${CELL}, time, 0, 0, 0, 0, 0, change, NULL FROM compliance_overrides, ${EDGES} WHERE effect = 'Exempt'
  UNION ALL
  SELECT cells.*, time, 0, 0, 0, 0, 0, 0, NULL
  FROM cells JOIN compliance_classifications USING (policy_namespace, policy), ${EDGES}
), spans AS (
  SELECT ${CELL}, time AS started_at, lead(time) OVER cell AS ended_at, max(max(latest)) OVER cell AS latest, CASE
    WHEN sum(sum(exempt)) OVER cell > 0 THEN 'exempt'
    WHEN sum(sum(present)) OVER cell = 0 THEN NULL
    WHEN sum(sum(unobserved)) OVER cell > 0 THEN 'unknown'
    WHEN sum(sum(violating)) OVER cell > 0 THEN 'violating'
    WHEN sum(sum(missing)) OVER cell > 0 THEN 'unknown'
    WHEN sum(sum(pending)) OVER cell > 0 THEN 'pending'
    ELSE 'compliant' END AS state
  FROM changes WHERE time IS NOT NULL GROUP BY ${CELL}, time
  WINDOW cell AS (PARTITION BY ${CELL} ORDER BY time)
)
SELECT s.cluster, s.policy_namespace, s.policy, s.state, s.started_at, s.ended_at,
  coalesce(c.standards, s.latest[2]::text[], '{}') COLLATE "default" AS standards,
  coalesce(c.categories, s.latest[3]::text[], '{}') COLLATE "default" AS categories,
  coalesce(c.controls, s.latest[4]::text[], '{}') COLLATE "default" AS controls
FROM spans s LEFT JOIN compliance_classifications c ON (c.policy_namespace, c.policy) = (s.policy_namespace, s.policy)
  AND c.started_at <= s.started_at AND coalesce(s.started_at < c.ended_at, true)
WHERE state IS NOT NULL;`;

const setting = (name: string): string =>
  `nullif(current_setting('compliance.${name}', true), '')::timestamptz`;
const counted = (list: string): string =>
  `CASE WHEN cardinality(${list}) > 0 AND combinations <= ${MOST_COMBINATIONS} THEN ${list} ELSE '{""}' END`;

const REPORT_VIEW = `
CREATE OR REPLACE VIEW compliance_report AS
WITH period AS (
  SELECT coalesce(${setting('since')}, until - interval '720 hours') AS since, until
  FROM (SELECT least(${setting('until')}, now()) AS until) settings
), spans AS (
  SELECT cluster, state, standards, categories, controls,
    greatest(started_at, since) AS started_at, least(ended_at, until) AS ended_at
  FROM compliance_states, period WHERE greatest(started_at, since) < least(ended_at, until)
), classifications AS (
  SELECT standards, categories, controls, ${counted('standards')} AS all_standards,
    ${counted('categories')} AS all_categories, ${counted('controls')} AS all_controls
  FROM (
    SELECT DISTINCT standards, categories, controls, greatest(cardinality(standards), 1)::bigint
      * greatest(cardinality(categories), 1) * greatest(cardinality(controls), 1) AS combinations
    FROM spans
  ) lists
), lines AS (
  SELECT DISTINCT standards, categories, controls, line.*
  FROM classifications, unnest(all_standards) s, unnest(all_categories) c, LATERAL (
    SELECT ARRAY(
      SELECT k FROM unnest(all_controls) k
      WHERE split_part(c, ' ', 1) = split_part(k, '-', 1)
        OR NOT EXISTS (SELECT FROM unnest(all_categories) other WHERE split_part(other, ' ', 1) = split_part(k, '-', 1))
    ) AS own
  ) own, unnest(coalesce(nullif(own, '{}'), '{""}')) k,
    LATERAL (VALUES (NULL, NULL, NULL), (s, NULL, NULL), (s, c, NULL), (s, c, k)) line (standard, category, control)
), counts AS (
  SELECT standard, category, control, cluster, extract(epoch FROM lead(time) OVER line - time)::float8 AS seconds,
    ${forEachState((state) => `sum(sum(change) FILTER (WHERE state = '${state}')) OVER line > 0 AS is_${state}`)}
  FROM spans JOIN lines USING (standards, categories, controls), ${EDGES}
  GROUP BY standard, category, control, cluster, time
  WINDOW line AS (PARTITION BY standard, category, control, cluster ORDER BY time)
), states AS (
  SELECT *, CASE ${forEachState((state) => `WHEN is_${state} THEN '${state}'`, ' ')} END AS state FROM counts
)
SELECT standard, category, control, count(DISTINCT cluster) AS clusters,
  count(DISTINCT cluster) FILTER (WHERE is_violating) AS violating_clusters,
  count(DISTINCT cluster) FILTER (WHERE is_exempt) AS exempt_clusters,
  coalesce(sum(seconds) FILTER (WHERE state = 'compliant'), 0) / sum(seconds) AS share_compliant,
  ${forEachState((state) => `coalesce(sum(seconds) FILTER (WHERE state = '${state}'), 0) AS ${state}_seconds`)}
FROM states WHERE state IS NOT NULL GROUP BY standard, category, control;`;

export const REPORT_VIEWS = [EVENTS_FUNCTION, STATES_VIEW, REPORT_VIEW].join('\n');
