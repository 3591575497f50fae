import { hash } from 'node:crypto';
import { migrate } from '../../dist/history/database/migrate.js';
import { progress } from './report.js';

const STEP = 500_000;
const START = '2024-01-01T00:00:00Z';
const TWO_YEARS_MS = 2 * 365 * 86_400_000;

const gapMs = (events) => Math.ceil(TWO_YEARS_MS / events);

/** Exactly `index` events are earlier than this. */
export const timeOfEvent = (index, { events }) =>
  new Date(Date.parse(START) + index * gapMs(events)).toISOString();

/** Every fifth policy uses hub templates, and so has a spec for each cluster. */
const PER_CLUSTER = 5;

export const hasSpecPerCluster = (policy) => policy % PER_CLUSTER === 0;
export const clusterIdOf = (cluster) => hash('md5', String(cluster));

const CATALOG = ({ clusters, policies }) => `
INSERT INTO clusters (id, name, cluster_id)
SELECT c, 'cluster-' || c, md5(c::text) FROM generate_series(1, ${clusters}) c;
INSERT INTO parent_policies (id, name, namespace, categories, controls, standards)
SELECT p, 'policy-' || p, 'policies', '{"CM Configuration Management"}', ARRAY['CM-2 Baseline Configuration', 'CM-' || (3 + p % 10)],
  '{"NIST SP 800-53"}'
FROM generate_series(1, ${policies}) p;
CREATE TEMPORARY TABLE versions AS
SELECT p * ${clusters} + c AS id, p, c
FROM generate_series(1, ${policies}) p,
  generate_series(0, CASE WHEN p % ${PER_CLUSTER} = 0 THEN ${clusters - 1} ELSE 0 END) c;
INSERT INTO specs (id, spec)
SELECT id, jsonb_build_object('severity', 'low', 'remediationAction', 'inform', 'object-templates-raw',
  repeat(md5(id::text), 12))
FROM versions;
INSERT INTO policies (id, kind, api_group, name, severity, spec_id)
SELECT id, 'ConfigurationPolicy', 'policy.open-cluster-management.io/v1', 'template-' || p, 'low', id FROM versions;
SELECT setval('clusters_id_seq', ${clusters}), setval('parent_policies_id_seq', ${policies}),
  setval('specs_id_seq', max(id)), setval('policies_id_seq', max(id))
FROM versions;`;

/**
 * Clusters and policies take turns, so the events of each are scattered over the whole table. The last two
 * policies are retired half-way, and the first two take their turns: their newest events lie deep in the past.
 */
const EVENTS = ({ clusters, policies, events }) => `
INSERT INTO compliance_events
  (cluster_id, policy_id, parent_policy_id, compliance, message, timestamp, metadata, reported_by, message_hash)
SELECT c + 1, p * ${clusters} + CASE WHEN p % ${PER_CLUSTER} = 0 THEN c ELSE 0 END, p,
  CASE WHEN violated THEN 'NonCompliant' ELSE 'Compliant' END,
  CASE WHEN violated THEN 'violation - configmaps [app-' || p || '] not found in namespace team-' || c
    ELSE 'notification - configmaps [app-' || p || '] found as specified in namespace team-' || c END,
  timestamp '${START}' + n * interval '${gapMs(events)} milliseconds',
  'null', 'policy-propagator', lpad(to_hex(n), 40, '0')
FROM (
  SELECT n, n / ${policies} % ${clusters} AS c, n / ${clusters * policies} % 2 = 0 AS violated,
    1 + CASE WHEN n < ${Math.floor(events / 2)} THEN n % ${policies} ELSE n % ${policies} % ${policies - 2} END AS p
  FROM generate_series($1::integer, $2::integer - 1) n
) turns`;

/** As an operator would have recorded them: a wait for each first report, and some outages and exemptions. */
const PERIODS = ({ clusters, policies }) => `
INSERT INTO compliance_periods (kind, policy_namespace, policy, name, cluster, details, started_at, ended_at)
SELECT kind, CASE WHEN p > 0 THEN 'policies' ELSE '' END, CASE WHEN p > 0 THEN 'policy-' || p ELSE '' END,
  'cluster-' || c, 'cluster-' || c, details::jsonb, start, start + length
FROM generate_series(1, ${clusters}) c, LATERAL (
  SELECT 'NoReport', p, '{}', timestamptz '${START}', interval '5 seconds' FROM generate_series(1, ${policies}) p
  UNION ALL
  SELECT 'Unreachable', 0, '{}', timestamptz '${START}' + (quarter * 91 + c % 90) * interval '1 day', interval '2 hours'
  FROM generate_series(0, 7) quarter
  UNION ALL
  SELECT 'Override', 1, '{"effect": "Exempt", "reason": "Accepted for now"}', timestamptz '${START}' + interval '650 days',
    interval '30 days'
  WHERE c % 10 = 0
) periods (kind, p, details, start, length)`;

/** Loads the operator's own schema. Keys, indexes and the trigger are set aside while the events go in. */
export async function seed(client, sizes) {
  await migrate(client);
  await client.query(`SET maintenance_work_mem = '512MB'; ${CATALOG(sizes)}`);
  const { rows: parts } = await client.query(`
    SELECT conname AS name, format('ALTER TABLE compliance_events DROP CONSTRAINT %I', conname) AS remove,
      format('ALTER TABLE compliance_events ADD CONSTRAINT %I %s', conname, pg_get_constraintdef(oid)) AS restore
    FROM pg_constraint WHERE conrelid = 'compliance_events'::regclass AND contype IN ('p', 'u', 'f')
    UNION ALL
    SELECT indexname, format('DROP INDEX %I', indexname), indexdef FROM pg_indexes
    WHERE schemaname = current_schema() AND tablename = 'compliance_events'
      AND indexname NOT IN (SELECT conname FROM pg_constraint)`);
  for (const { remove } of parts) await client.query(remove);
  await client.query('ALTER TABLE compliance_events DISABLE TRIGGER USER');
  for (let done = 0; done < sizes.events; done += STEP) {
    progress(`loading events from ${done}`);
    await client.query(EVENTS(sizes), [done, Math.min(done + STEP, sizes.events)]);
  }
  for (const { name, restore } of parts) {
    progress(`building ${name}`);
    await client.query(restore);
  }
  await client.query('ALTER TABLE compliance_events ENABLE TRIGGER USER');
  await client.query(PERIODS(sizes));
  progress('VACUUM ANALYZE');
  await client.query('VACUUM ANALYZE');
  await client.query('CHECKPOINT');
}
