import type { Classification } from '../../src/history/report/model.js';

/** Times are in milliseconds since the Unix epoch, and a policy is `namespace/name`. */
export interface SeededEvent {
  cluster: string;
  policy: string;
  template: string;
  compliance: string;
  time: number;
  lists: Classification;
  message?: string;
  /** The `id.k8s.io` claim, of which one name can have several. */
  claim?: string;
  spec?: object;
}

export interface SeededPeriod {
  kind: 'Override' | 'Classification' | 'NoReport' | 'Unreachable' | 'Recording';
  cluster?: string;
  policy?: string;
  name?: string;
  details?: object;
  start: number;
  end?: number;
}

export interface SeededHistory {
  events: SeededEvent[];
  periods: SeededPeriod[];
}

export const lists = (standards: string[] = [], categories: string[] = [], controls: string[] = []) => ({
  standards,
  categories,
  controls,
});

const at = (field: string) => `(timestamptz 'epoch' + (x ->> '${field}')::bigint * interval '1 millisecond')`;
const part = (index: number) => `split_part(coalesce(x ->> 'policy', ''), '/', ${index})`;
const list = (field: string) => `ARRAY(SELECT jsonb_array_elements_text(x -> 'lists' -> '${field}'))`;
const CLAIM = `coalesce(x ->> 'claim', 'unknown')`;
const PARENT = `${part(1)}, ${part(2)}, ${list('standards')}, ${list('categories')}, ${list('controls')}`;
const SPEC = `coalesce(x -> 'spec', '{}')`;
const FROM = 'FROM jsonb_array_elements($1) WITH ORDINALITY AS w (x, position)';

const EVENT_STATEMENTS = [
  `INSERT INTO clusters (name, cluster_id) SELECT DISTINCT x ->> 'cluster', ${CLAIM} ${FROM} ON CONFLICT DO NOTHING`,
  `INSERT INTO parent_policies (namespace, name, standards, categories, controls)
   SELECT DISTINCT ${PARENT} ${FROM} ON CONFLICT DO NOTHING`,
  `INSERT INTO specs (spec) SELECT DISTINCT ${SPEC} ${FROM} ON CONFLICT DO NOTHING`,
  `INSERT INTO policies (kind, api_group, name, severity, spec_id)
   SELECT DISTINCT 'ConfigurationPolicy', 'v1', x ->> 'template', 'low', s.id ${FROM} JOIN specs s ON s.spec = ${SPEC}
   ON CONFLICT DO NOTHING`,
  `INSERT INTO compliance_events (cluster_id, policy_id, parent_policy_id, compliance, message, timestamp, metadata, message_hash)
   SELECT c.id, p.id, r.id, x ->> 'compliance', coalesce(x ->> 'message', 'event ' || position),
     ${at('time')} AT TIME ZONE 'UTC', 'null', md5(position::text) ${FROM}
   JOIN clusters c ON (c.name, c.cluster_id) = (x ->> 'cluster', ${CLAIM})
   JOIN parent_policies r ON (r.namespace, r.name, r.standards, r.categories, r.controls) = (${PARENT})
   JOIN specs s ON s.spec = ${SPEC} JOIN policies p ON (p.name, p.spec_id) = (x ->> 'template', s.id)
   ORDER BY position`,
];

/** Adds to a migrated database. Events get their ids in the order of the list. */
export async function seedHistory(
  client: { query(sql: string, values: unknown[]): Promise<unknown> },
  { events = [], periods = [] }: Partial<SeededHistory>,
): Promise<void> {
  for (const sql of EVENT_STATEMENTS) await client.query(sql, [JSON.stringify(events)]);
  if (periods.length === 0) return;
  await client.query(
    `INSERT INTO compliance_periods (kind, policy_namespace, policy, name, cluster, details, started_at, ended_at)
     SELECT x ->> 'kind', ${part(1)}, ${part(2)}, coalesce(x ->> 'name', x ->> 'cluster', ''), coalesce(x ->> 'cluster', ''),
       coalesce(x -> 'details', '{}'), ${at('start')}, ${at('end')} ${FROM}`,
    [JSON.stringify(periods)],
  );
}
