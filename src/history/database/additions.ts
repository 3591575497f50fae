import { PERIOD_SCHEMA } from './period-schema.js';
import { REPORT_VIEWS } from './report-views.js';

/** Keeps `compliance_latest` for the events in a relation: the newest wins, and of equals the last stored. */
const keepLatest = (events: string): string => `
INSERT INTO compliance_latest AS latest (cluster, policy_namespace, policy, template, event_id, timestamp)
SELECT DISTINCT ON (1, 2, 3, 4) c.name, coalesce(r.namespace, ''), coalesce(r.name, ''), p.name, e.id, e.timestamp
FROM ${events} e
JOIN clusters c ON c.id = e.cluster_id
JOIN policies p ON p.id = e.policy_id
LEFT JOIN parent_policies r ON r.id = e.parent_policy_id
ORDER BY 1, 2, 3, 4, e.timestamp DESC, e.id DESC
ON CONFLICT (cluster, policy_namespace, policy, template) DO UPDATE
SET event_id = excluded.event_id, timestamp = excluded.timestamp
WHERE excluded.timestamp >= latest.timestamp`;

/** While this trigger is there, so are the other additions. */
export const LATEST_TRIGGER = 'compliance_events_keep_latest';

/**
 * What we add to version 2, by version of our own. `schema_migrations` stays at 2, so the Go propagator can
 * still use the database. Each step can be repeated, since a restore may bring back the base tables alone.
 */
export const ADDITIONS: readonly string[] = [
  `
DROP VIEW IF EXISTS compliance_violations, compliance_current, compliance_history;

ALTER TABLE compliance_events ALTER id TYPE bigint;
ALTER SEQUENCE compliance_events_id_seq AS bigint;
-- Clusters without an id all say "unknown". The name and the id together stay unique.
ALTER TABLE clusters DROP CONSTRAINT IF EXISTS clusters_cluster_id_key;

CREATE INDEX IF NOT EXISTS idx_clusters_cluster_id ON clusters (cluster_id);
CREATE INDEX IF NOT EXISTS idx_policies_name ON policies (name);
CREATE INDEX IF NOT EXISTS idx_policies_spec_id ON policies (spec_id);
CREATE INDEX IF NOT EXISTS idx_compliance_events_policy_time ON compliance_events (policy_id, timestamp)
  INCLUDE (compliance);
CREATE INDEX IF NOT EXISTS idx_compliance_events_parent_time ON compliance_events (parent_policy_id, timestamp)
  INCLUDE (compliance);

CREATE TABLE IF NOT EXISTS policy_propagator_writers (
  writer uuid,
  purpose text,
  serial bigint NOT NULL DEFAULT 0,
  written_at timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (writer, purpose)
);

CREATE TABLE IF NOT EXISTS compliance_latest (
  cluster text,
  policy_namespace text,
  policy text,
  template text,
  event_id bigint NOT NULL,
  timestamp timestamp NOT NULL,
  PRIMARY KEY (cluster, policy_namespace, policy, template)
) WITH (fillfactor = 70);
TRUNCATE compliance_latest;
${keepLatest('compliance_events')};

CREATE OR REPLACE FUNCTION ${LATEST_TRIGGER}() RETURNS trigger
LANGUAGE plpgsql SET search_path FROM CURRENT SET plan_cache_mode = force_custom_plan AS $$
BEGIN
  ${keepLatest('inserted')};
  RETURN NULL;
END $$;
DROP TRIGGER IF EXISTS ${LATEST_TRIGGER} ON compliance_events;
CREATE TRIGGER ${LATEST_TRIGGER} AFTER INSERT ON compliance_events
REFERENCING NEW TABLE AS inserted FOR EACH STATEMENT EXECUTE FUNCTION ${LATEST_TRIGGER}();

CREATE VIEW compliance_history AS
SELECT e.id, e.timestamp AT TIME ZONE 'UTC' AS time, c.name AS cluster, c.cluster_id,
  r.namespace AS policy_namespace, r.name AS policy, p.name AS template, p.kind, p.severity,
  e.compliance, e.message, r.standards, r.categories, r.controls, p.spec_id, s.spec, e.reported_by
FROM compliance_events e
JOIN clusters c ON c.id = e.cluster_id
JOIN policies p ON p.id = e.policy_id
LEFT JOIN specs s ON s.id = p.spec_id
LEFT JOIN parent_policies r ON r.id = e.parent_policy_id;

CREATE VIEW compliance_current AS
SELECT h.* FROM compliance_latest latest JOIN compliance_history h ON h.id = latest.event_id;

-- A period is a run of NonCompliant events. It ends with the next event of any other kind.
CREATE VIEW compliance_violations AS
SELECT cluster, policy_namespace, policy, template, kind, severity,
  time AS started_at, ended_at, coalesce(ended_at, greatest(now(), time)) - time AS duration,
  ended_as, message, standards, categories, controls, spec_id, spec
FROM (
  SELECT *, lead(time) OVER series AS ended_at, lead(compliance) OVER series AS ended_as
  FROM (
    SELECT *, lag(compliance) OVER series AS previous FROM compliance_history
    WINDOW series AS (PARTITION BY cluster, policy_namespace, policy, template ORDER BY time, id)
  ) events
  WHERE previous IS DISTINCT FROM compliance
  WINDOW series AS (PARTITION BY cluster, policy_namespace, policy, template ORDER BY time, id)
) changes
WHERE compliance = 'NonCompliant';`,
  `
-- A report reads each cluster's events from this index alone. It takes the place of one on its first two columns.
CREATE INDEX IF NOT EXISTS idx_compliance_events_cluster_order ON compliance_events (cluster_id, timestamp, id)
  INCLUDE (parent_policy_id, policy_id, compliance);
DROP INDEX IF EXISTS idx_compliance_events_cluster_time;
${PERIOD_SCHEMA}
${REPORT_VIEWS}`,
];
