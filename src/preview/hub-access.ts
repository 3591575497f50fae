import type { JsonObject } from '../api/json.js';
import { keyOf, versionOf, type ObjectName } from '../api/object.js';
import { MANAGED_CLUSTERS, SERVICE_ACCOUNTS } from '../api/resources.js';
import { hasStatus } from '../kube/errors.js';
import type { RenderInputs } from '../replicated-policy/render-definitions.js';
import { missingAccount } from '../templates/resolvers/failures.js';
import type { Files } from './files.js';
import { liveSource } from './live-lookups.js';
import { lookupsOf, type ObjectSource } from './source.js';
import type { ViewOptions } from './view.js';

type Resolver = ReturnType<RenderInputs['resolver']>;

export interface HubAccess {
  /** Without the files. */
  readonly hub: ObjectSource | undefined;
  /** With the files, as the caller sees it. */
  readonly source: ObjectSource;
  /** `undefined` where the caller may not list them. */
  readonly clusters: ReadonlyMap<string, JsonObject> | undefined;
  /** For the templates of a policy with this account, or with none. */
  readonly lookups: (account: ObjectName | undefined) => Resolver;
}

/** Resolves to `undefined` where RBAC refuses. */
export async function unlessForbidden<T>(request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (hasStatus(error, 403)) return undefined;
    throw error;
  }
}

/** Spares a request for each cluster's labels. */
function knowing(clusters: HubAccess['clusters'], source: ObjectSource): ObjectSource {
  return {
    resourceOf: source.resourceOf,
    find(resource, filter) {
      const isCluster =
        resource.apiVersion === MANAGED_CLUSTERS.apiVersion && resource.kind === MANAGED_CLUSTERS.kind;
      const cluster = isCluster ? clusters?.get(filter.name ?? '') : undefined;
      return cluster ? Promise.resolve([cluster]) : source.find(resource, filter);
    },
  };
}

export async function hubAccess(files: Files, options: ViewOptions): Promise<HubAccess> {
  const { client, only, assumedClusters = [], signal } = options;
  const hub = client && liveSource(client, undefined, signal);
  const overlaid = files.over(hub);
  const listing = overlaid.find(MANAGED_CLUSTERS, {});
  const listed = await (only ? unlessForbidden(listing) : listing);
  const { apiVersion, kind } = MANAGED_CLUSTERS;
  const assumed = assumedClusters.map((name) => ({ apiVersion, kind, metadata: { name } }));
  const clusters =
    listed && new Map([...assumed, ...listed].map((object) => [versionOf(object).name, object]));
  const source = knowing(clusters, overlaid);

  const resolverFor = async (account: ObjectName | undefined): Resolver => {
    if (!account || !client) return { kind: 'ready', lookups: lookupsOf(source) };
    const found = await unlessForbidden(source.find(SERVICE_ACCOUNTS, account));
    return found?.length === 0
      ? { kind: 'unusable', transient: false, message: missingAccount(account) }
      : { kind: 'ready', lookups: lookupsOf(files.over(liveSource(client, account, signal))) };
  };
  const resolvers = new Map<string, Resolver>();
  const lookups = (account: ObjectName | undefined): Resolver => {
    const key = account ? keyOf(account) : '';
    const resolver = resolvers.get(key) ?? resolverFor(account);
    resolvers.set(key, resolver);
    return resolver;
  };
  return { hub, source, clusters, lookups };
}
