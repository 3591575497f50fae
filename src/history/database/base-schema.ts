/** Every choice of one or more of the columns, fewest first, which is how the partial indexes are numbered. */
function subsets(columns: readonly string[]): string[][] {
  const all = Array.from({ length: 2 ** columns.length - 1 }, (_, index) =>
    columns.filter((_, bit) => (index + 1) & (1 << bit)),
  );
  return all.sort((left, right) => left.length - right.length);
}

/** PostgreSQL 13 cannot treat nulls as equal in a key, so each combination of nulls gets an index. */
function nullSafeKey(
  table: string,
  name: string,
  key: readonly string[],
  nullable: readonly string[],
): string {
  const partial = subsets(nullable).map((nulls, index) => {
    const columns = key.filter((column) => !nulls.includes(column));
    const where = nulls.map((column) => `${column} IS NULL`).join(' AND ');
    return `CREATE UNIQUE INDEX ${table}_null${index + 1} ON ${table} (${columns.join(', ')}) WHERE ${where};`;
  });
  return [`ALTER TABLE ${table} ADD CONSTRAINT ${name} UNIQUE (${key.join(', ')});`, ...partial].join('\n');
}

const LISTS = ['categories', 'controls', 'standards'];

export const SPECS_TABLE = `
CREATE TABLE specs (
  id serial PRIMARY KEY,
  spec jsonb NOT NULL,
  CONSTRAINT specs_spec_excl EXCLUDE USING hash (spec WITH =)
);`;

/** The keys that version 2 added to version 1. */
export const VERSION_2_KEYS = `
ALTER TABLE policies ADD CONSTRAINT policies_spec_id_fkey FOREIGN KEY (spec_id) REFERENCES specs (id);
${nullSafeKey('policies', 'policies_kind_api_group_name_namespace_spec_id_severity_key', ['kind', 'api_group', 'name', 'namespace', 'spec_id', 'severity'], ['namespace', 'severity'])}
${nullSafeKey('compliance_events', 'compliance_events_cluster_id_policy_id_parent_policy_id_com_key', ['cluster_id', 'policy_id', 'parent_policy_id', 'compliance', 'message_hash', 'timestamp'], ['parent_policy_id'])}
CREATE INDEX compliance_events_messages ON compliance_events USING hash (message);`;

/** Version 2 of the Go propagator's layout. Readers of whole rows depend on the order of the columns. */
export const VERSION_2 = `
CREATE TABLE clusters (
  id serial PRIMARY KEY,
  name text NOT NULL,
  cluster_id text NOT NULL CONSTRAINT clusters_cluster_id_key UNIQUE,
  CONSTRAINT clusters_name_cluster_id_key UNIQUE (name, cluster_id)
);
CREATE TABLE parent_policies (
  id serial PRIMARY KEY,
  name text NOT NULL,
  namespace text NOT NULL,
  categories text[],
  controls text[],
  standards text[]
);
${nullSafeKey('parent_policies', 'parent_policies_name_namespace_categories_controls_standard_key', ['name', 'namespace', ...LISTS], LISTS)}
${SPECS_TABLE}
CREATE TABLE policies (
  id serial PRIMARY KEY,
  kind text NOT NULL,
  api_group text NOT NULL,
  name text NOT NULL,
  namespace text,
  severity text,
  spec_id integer NOT NULL
);
CREATE TABLE compliance_events (
  id serial PRIMARY KEY,
  cluster_id integer NOT NULL CONSTRAINT fk_cluster_id REFERENCES clusters (id),
  policy_id integer NOT NULL CONSTRAINT fk_policy_id REFERENCES policies (id),
  parent_policy_id integer CONSTRAINT fk_parent_policy_id REFERENCES parent_policies (id),
  compliance text NOT NULL,
  message text NOT NULL,
  timestamp timestamp NOT NULL,
  metadata jsonb,
  reported_by text,
  message_hash varchar(40) NOT NULL
);
${VERSION_2_KEYS}
CREATE INDEX idx_clusters_name ON clusters (name);
CREATE INDEX idx_compliance_events_compliance ON compliance_events (compliance);
CREATE INDEX idx_compliance_events_timestamp ON compliance_events (timestamp);
CREATE INDEX idx_compliance_events_reported_by ON compliance_events (reported_by);`;
