/** An operator notes at this interval that it is recording. */
export const RECORDING_MARK_MS = 60_000;
/** An operator whose last note is older than this has stopped recording. */
export const LONGEST_PAUSE_MS = 5 * 60_000;

const PAUSE = `interval '${LONGEST_PAUSE_MS} milliseconds'`;
const list = (field: string): string =>
  `ARRAY(SELECT jsonb_array_elements_text(details -> '${field}')) AS ${field}`;

/**
 * What the history records beside events. Nothing here refers to the other tables, so a dump of an earlier version
 * can still be restored over them.
 */
export const PERIOD_SCHEMA = `
CREATE TABLE IF NOT EXISTS compliance_periods (
  id bigserial PRIMARY KEY,
  kind text NOT NULL,
  policy_namespace text NOT NULL DEFAULT '',
  policy text NOT NULL DEFAULT '',
  name text NOT NULL DEFAULT '',
  cluster text NOT NULL DEFAULT '',
  details jsonb NOT NULL DEFAULT '{}',
  started_at timestamptz NOT NULL,
  ended_at timestamptz CHECK (ended_at >= started_at),
  ended_as text
);
CREATE UNIQUE INDEX IF NOT EXISTS idx_compliance_periods_open
  ON compliance_periods (kind, policy_namespace, policy, name, cluster) WHERE ended_at IS NULL;
CREATE UNIQUE INDEX IF NOT EXISTS idx_compliance_periods_extended
  ON compliance_periods (kind, name) WHERE kind IN ('Recording', 'Pruned');
CREATE INDEX IF NOT EXISTS idx_compliance_periods_cluster ON compliance_periods (cluster);

CREATE TABLE IF NOT EXISTS compliance_pruned (
  cluster text,
  policy_namespace text,
  policy text,
  template text,
  severity text,
  time timestamptz NOT NULL,
  id bigint NOT NULL,
  compliance text NOT NULL,
  standards text[],
  categories text[],
  controls text[],
  PRIMARY KEY (cluster, policy_namespace, policy, template)
);

-- An override ends at its expiry, even if no operator was there to note that.
CREATE OR REPLACE VIEW compliance_overrides AS
SELECT cluster, policy_namespace, policy, name AS override, details ->> 'effect' AS effect,
  details ->> 'reason' AS reason, expires_at, started_at, coalesce(ended_at, expired_at) AS ended_at,
  coalesce(ended_at, expired_at, greatest(now(), started_at)) - started_at AS duration,
  CASE WHEN ended_at IS NOT NULL THEN ended_as WHEN expired_at IS NOT NULL THEN 'Expired' END AS ended_as
FROM compliance_periods,
  LATERAL (SELECT (details ->> 'expiresAt')::timestamptz AS expires_at) expiry,
  LATERAL (SELECT CASE WHEN expires_at <= now() THEN greatest(expires_at, started_at) END AS expired_at) expired
WHERE kind = 'Override';

CREATE OR REPLACE VIEW compliance_classifications AS
SELECT policy_namespace, policy, ${list('standards')}, ${list('categories')}, ${list('controls')}, started_at, ended_at
FROM compliance_periods WHERE kind = 'Classification' AND cluster = '';

CREATE OR REPLACE VIEW compliance_gaps AS
SELECT cluster, nullif(policy_namespace, '') AS policy_namespace, nullif(policy, '') AS policy, kind AS cause,
  started_at, ended_at
FROM compliance_periods WHERE kind IN ('Unreachable', 'NoReport')
UNION ALL
SELECT NULL, NULL, NULL, kind, started_at, ended_at FROM compliance_periods WHERE kind = 'Pruned' AND cluster = ''
UNION ALL
SELECT NULL, NULL, NULL, 'NotRecording', stopped_at, resumed_at FROM (
  SELECT max(ended_at) OVER runs AS stopped_at, lead(started_at) OVER runs AS resumed_at
  FROM compliance_periods WHERE kind = 'Recording' AND cluster = ''
  WINDOW runs AS (ORDER BY started_at, id)
) runs
WHERE coalesce(resumed_at, now() - ${PAUSE}) > stopped_at;`;
