import type { JsonObject } from '../../api/json.js';
import { keyOf, versionOf, type ObjectName } from '../../api/object.js';
import { MANAGED_CLUSTERS, SERVICE_ACCOUNTS } from '../../api/resources.js';
import type { KubeClient } from '../../kube/client.js';
import { unlessForbidden } from '../../kube/errors.js';
import type { RenderInputs } from '../../replicated-policy/render/render-definitions.js';
import { missingAccount } from '../../templates/resolvers/failures.js';
import type { ApplyOptions, FileObject, Files } from './files.js';
import { accountSource, hubSource, type HubSource } from './hub-source.js';
import { lookupsOf, type ObjectSource } from './object-source.js';

type Resolver = ReturnType<RenderInputs['resolver']>;

export interface ViewOptions extends ApplyOptions {
  /** Without it, the files stand alone. */
  readonly client?: KubeClient;
  /** Takes the place of a new source over `client`, for views that share their reads. */
  readonly hub?: HubSource;
  readonly files?: readonly FileObject[];
  /** For the objects in the files that name no namespace. */
  readonly namespace?: string;
  /** Reads only these namespaces, and does without the clusters if the caller may not list them. */
  readonly only?: readonly string[];
  /** Clusters that exist, without labels, even if no file describes them. */
  readonly assumedClusters?: readonly string[];
  readonly signal?: AbortSignal;
}

export interface HubAccess {
  /** Without the files. */
  readonly hub: HubSource | undefined;
  /** With the files, as the caller sees it. */
  readonly source: ObjectSource;
  /** `undefined` where the caller may not list them. */
  readonly clusters: ReadonlyMap<string, JsonObject> | undefined;
  /** For the templates of a policy with this account, or with none. */
  readonly lookups: (account: ObjectName | undefined) => Resolver;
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
  const hub = options.hub ?? (client && hubSource(client, signal));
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
      : { kind: 'ready', lookups: lookupsOf(files.over(accountSource(client, account, signal))) };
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
