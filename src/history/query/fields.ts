/** In the order in which error messages list them. */
export const FIELDS = [
  'cluster.cluster_id',
  'cluster.name',
  'event.compliance',
  'event.message',
  'event.reported_by',
  'event.timestamp',
  'id',
  'parent_policy.categories',
  'parent_policy.controls',
  'parent_policy.id',
  'parent_policy.name',
  'parent_policy.namespace',
  'parent_policy.standards',
  'policy.apiGroup',
  'policy.id',
  'policy.kind',
  'policy.name',
  'policy.namespace',
  'policy.severity',
] as const;

export type Field = (typeof FIELDS)[number];

/** What the SQL calls the events, the clusters, the root policies and the policy templates. */
export type TableAlias = 'e' | 'c' | 'r' | 'p';

export interface Column {
  readonly table: TableAlias;
  readonly name: string;
  readonly type: 'text' | 'bigint' | 'timestamp' | 'list';
}

export const COLUMNS: Readonly<Record<Field, Column>> = {
  'cluster.cluster_id': { table: 'c', name: 'cluster_id', type: 'text' },
  'cluster.name': { table: 'c', name: 'name', type: 'text' },
  'event.compliance': { table: 'e', name: 'compliance', type: 'text' },
  'event.message': { table: 'e', name: 'message', type: 'text' },
  'event.reported_by': { table: 'e', name: 'reported_by', type: 'text' },
  'event.timestamp': { table: 'e', name: 'timestamp', type: 'timestamp' },
  id: { table: 'e', name: 'id', type: 'bigint' },
  'parent_policy.categories': { table: 'r', name: 'categories', type: 'list' },
  'parent_policy.controls': { table: 'r', name: 'controls', type: 'list' },
  'parent_policy.id': { table: 'r', name: 'id', type: 'bigint' },
  'parent_policy.name': { table: 'r', name: 'name', type: 'text' },
  'parent_policy.namespace': { table: 'r', name: 'namespace', type: 'text' },
  'parent_policy.standards': { table: 'r', name: 'standards', type: 'list' },
  'policy.apiGroup': { table: 'p', name: 'api_group', type: 'text' },
  'policy.id': { table: 'p', name: 'id', type: 'bigint' },
  'policy.kind': { table: 'p', name: 'kind', type: 'text' },
  'policy.name': { table: 'p', name: 'name', type: 'text' },
  'policy.namespace': { table: 'p', name: 'namespace', type: 'text' },
  'policy.severity': { table: 'p', name: 'severity', type: 'text' },
};

export function fieldNamed(name: string): Field | undefined {
  return FIELDS.find((field) => field === name);
}
