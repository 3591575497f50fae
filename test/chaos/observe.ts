import type pg from 'pg';
import type { JsonObject } from '../../src/api/json.js';
import { versionOf } from '../../src/api/object.js';
import { POLICIES, POLICY_SETS, SECRETS } from '../../src/api/resources.js';
import { KEY_SECRET_NAME } from '../../src/api/well-known.js';
import type { KubeClient, ListOptions } from '../../src/kube/client.js';
import { byName } from '../../src/kube/paths.js';
import type { Model } from './model.js';
import type { OperatorSite } from './operator.js';

export type HistoryRow = Readonly<{ replica: string; compliance: string; message: string }>;

export interface Policies {
  readonly roots: Map<string, JsonObject>;
  /** By "cluster/root". */
  readonly replicas: Map<string, JsonObject>;
}

/** One seed's part of the hub and of the database. */
export interface Observation extends Policies {
  readonly sets: Map<string, JsonObject>;
  /** Key Secrets, by cluster. */
  readonly keys: Map<string, JsonObject>;
  readonly history: HistoryRow[];
  /** The replica named by each delete that the operator has sent, whether or not it got through. */
  readonly deletes: string[];
}

export const replicaKey = ({ namespace, name }: { namespace: string; name: string }): string =>
  `${namespace}/${name.slice(name.indexOf('.') + 1)}`;

export async function observePolicies(
  client: KubeClient,
  model: Model,
  options?: ListOptions,
): Promise<Policies> {
  const policies: Policies = { roots: new Map(), replicas: new Map() };
  for (const policy of await client.list(POLICIES, options)) {
    const id = versionOf(policy);
    if (id.namespace === model.namespace) policies.roots.set(id.name, policy);
    else if (model.clusters.includes(id.namespace)) policies.replicas.set(replicaKey(id), policy);
  }
  return policies;
}

export async function observe(
  { hub, proxy }: OperatorSite,
  database: pg.Pool,
  model: Model,
): Promise<Observation> {
  const policies = await observePolicies(hub.client, model);
  const sets = await hub.client.list(POLICY_SETS, { namespace: model.namespace });
  const keys = await hub.client.list(SECRETS, { fieldSelector: byName(KEY_SECRET_NAME) });
  const sql = `SELECT cluster || '/' || policy AS replica, compliance, message FROM compliance_history WHERE policy_namespace = $1`;
  const { rows: history } = await database
    .query<HistoryRow>(sql, [model.namespace])
    .catch((error: unknown) => {
      // A new database has no tables until the first operator has made them.
      if (error instanceof Error && 'code' in error && error.code === '42P01') return { rows: [] };
      throw error;
    });
  return {
    ...policies,
    sets: new Map(sets.map((set) => [versionOf(set).name, set])),
    keys: new Map(keys.map((key) => [versionOf(key).namespace, key])),
    history,
    deletes: proxy.seen({ verb: 'delete', plural: POLICIES.plural }).map(replicaKey),
  };
}
