import { asError } from '../api/errors.js';
import type { JsonObject } from '../api/json.js';
import { keyOf, type ObjectName } from '../api/object.js';
import type { Resource } from '../api/resources.js';
import type { KubeClient } from '../kube/client.js';
import { Discovery } from '../kube/discovery.js';
import { hasStatus } from '../kube/errors.js';
import { byName } from '../kube/paths.js';
import type { LookupSource } from '../templates/environment.js';
import { lookupErrorOf, notServed, notWatchable } from '../templates/resolvers/failures.js';
import { lookupsOf, type Filter, type ObjectSource } from './source.js';

/** The hub as the caller sees it, or as the account does. It sends nothing but GET requests. */
export function liveSource(
  client: KubeClient,
  account: ObjectName | undefined,
  signal?: AbortSignal,
): ObjectSource {
  const discovery = new Discovery(client);
  const headers = account && {
    'impersonate-user': `system:serviceaccount:${account.namespace}:${account.name}`,
  };

  // An account lists even one object, as the operator does with its token, so RBAC gives the same answer.
  const read = async (resource: Resource, { namespace, name, selector }: Filter): Promise<JsonObject[]> => {
    if (!account && name && (namespace || !resource.namespaced) && !/[/%]|^\.\.?$/.test(name)) {
      const object = await client.get(resource, { namespace, name }, { signal });
      return object ? [object] : [];
    }
    const fieldSelector = name && byName(name);
    return client.list(resource, { namespace, labelSelector: selector, fieldSelector, headers, signal });
  };

  return {
    async resourceOf(apiVersion, kind) {
      const resource = await discovery.find(apiVersion, kind);
      if (!resource) throw notServed();
      if (!['list', 'watch'].every((verb) => resource.verbs.includes(verb))) throw notWatchable(kind);
      return resource;
    },
    async find(resource, filter) {
      const { apiVersion, kind } = resource;
      try {
        return (await read(resource, filter)).map((object) => ({ ...object, apiVersion, kind }));
      } catch (error) {
        if (hasStatus(error, 401) || (!account && hasStatus(error, 403, 404))) throw error;
        if (account && hasStatus(error, 403) && error.message.includes('cannot impersonate')) {
          throw new Error(
            `the policy reads the hub as the service account ${keyOf(account)}, and you may not impersonate it: ${error.message}`,
            { cause: error },
          );
        }
        const { namespace = '', name = '', selector = '' } = filter;
        throw lookupErrorOf(asError(error), { apiVersion, kind, namespace, name, selector });
      }
    },
  };
}

/**
 * Lookups that ask the hub once for each query. What the caller may not read, or may not impersonate, is a
 * `transient` failure: the render is deferred, because the operator may well get an answer.
 */
export function liveLookups(
  client: KubeClient,
  account: ObjectName | undefined,
  signal?: AbortSignal,
): LookupSource {
  return lookupsOf(liveSource(client, account, signal));
}
