import type { JsonObject } from '../../api/json.js';
import { keyOf, type ObjectName } from '../../api/object.js';
import type { Resource } from '../../api/resources.js';
import type { KubeClient, ListOptions, Page } from '../../kube/client.js';
import { Discovery } from '../../kube/discovery.js';
import { ApiError } from '../../kube/errors.js';
import { byName } from '../../kube/paths.js';
import { lookupErrorOf, notServed, notWatchable } from '../../templates/resolvers/failures.js';
import type { Filter, ObjectSource } from './object-source.js';

export interface HubSource extends ObjectSource {
  /** For a list that is too long to hold, such as that of all replicas. */
  readonly pages: (resource: Resource, filter: Filter) => AsyncIterable<Page>;
}

function listOptionsOf({ namespace, name, selector, metadataOnly }: Filter): ListOptions {
  return { namespace, labelSelector: selector, fieldSelector: name && byName(name), metadataOnly };
}

/** The items of a list of a built-in kind come without their kind. */
function withKind({ apiVersion, kind }: Resource, objects: readonly JsonObject[]): JsonObject[] {
  return objects.map((object) => ({ ...object, apiVersion, kind }));
}

/** The hub as the caller sees it. Every read-only command reads through it, and it sends nothing but GET requests. */
export function hubSource(client: KubeClient, signal?: AbortSignal): HubSource {
  const discovery = new Discovery(client);
  return {
    async resourceOf(apiVersion, kind) {
      const resource = await discovery.find(apiVersion, kind);
      if (!resource) throw notServed();
      if (!['list', 'watch'].every((verb) => resource.verbs.includes(verb))) throw notWatchable(kind);
      return resource;
    },
    async find(resource, filter) {
      const { namespace, name, metadataOnly } = filter;
      if (!name || (resource.namespaced && !namespace) || /[/%]|^\.\.?$/.test(name))
        return withKind(resource, await client.list(resource, { ...listOptionsOf(filter), signal }));
      const object = await client.get(resource, { namespace, name }, { metadataOnly, signal });
      return withKind(resource, object ? [object] : []);
    },
    pages: (resource, filter) => client.pages(resource, { ...listOptionsOf(filter), signal }),
  };
}

/** The hub as a policy's account sees it. It lists even one object, as the operator does, so RBAC answers alike. */
export function accountSource(client: KubeClient, account: ObjectName, signal?: AbortSignal): ObjectSource {
  const headers = { 'impersonate-user': `system:serviceaccount:${account.namespace}:${account.name}` };
  return {
    resourceOf: hubSource(client, signal).resourceOf,
    async find(resource, filter) {
      try {
        return withKind(resource, await client.list(resource, { ...listOptionsOf(filter), headers, signal }));
      } catch (error) {
        if (!(error instanceof ApiError) || error.status === 401) throw error;
        if (error.status === 403 && error.message.includes('cannot impersonate')) {
          throw new Error(
            `the policy reads the hub as the service account ${keyOf(account)}, and you may not impersonate it: ${error.message}`,
            { cause: error },
          );
        }
        const { namespace = '', name = '', selector = '' } = filter;
        throw lookupErrorOf(error, { ...resource, namespace, name, selector });
      }
    },
  };
}
