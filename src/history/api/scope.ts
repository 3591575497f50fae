import type { HistoryReader } from '../backend.js';
import { clusterNamesOf } from '../query/events.js';
import type { EventQuery } from '../query/query.js';
import type { Visibility } from './permissions.js';
import { Refusal } from './refusal.js';

export interface QueryScope {
  readonly query: EventQuery;
  readonly visible: Visibility;
}

/**
 * Checks a query's cluster filters against what the caller may see. An id that several clusters share is
 * permitted if any of them is; `visible` still hides the others.
 */
export async function scopeOf(
  reader: HistoryReader,
  query: EventQuery,
  visible: Visibility,
): Promise<QueryScope> {
  if (visible === 'all') return { query, visible };
  const permitted = new Set(visible);
  const names = query.filters.get('cluster.name') ?? [];
  const ids = query.filters.get('cluster.cluster_id') ?? [];
  const known =
    ids.length > 0 ? await reader.read((client) => clusterNamesOf(client, ids)) : new Map<string, string[]>();

  const refused = [
    ...ids.filter((id) => known.get(id)?.every((name) => !permitted.has(name))),
    ...names.filter((name) => !permitted.has(name)),
  ];
  if (refused.length > 0) {
    throw new Refusal(
      403,
      `the request is not allowed: the following cluster filters are not authorized: ${refused.join(', ')}`,
    );
  }
  // Unknown ids are dropped. That changes the answer only where none is known and a filter by name is left.
  if (ids.length === 0 || known.size > 0 || names.length === 0) return { query, visible };
  const filters = new Map(query.filters);
  filters.delete('cluster.cluster_id');
  return { query: { ...query, filters }, visible };
}
