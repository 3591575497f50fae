import { valueAt, type JsonObject } from '../api/json.js';
import { groupOf, qualifiedName, SELF_ACCESS_REVIEWS, type Resource } from '../api/resources.js';
import type { CallOptions, KubeClient } from './client.js';

/** One verb on one resource. Without a namespace it means in all of them. */
export interface Permission {
  readonly verb: string;
  readonly resource: Resource;
  readonly subresource?: string;
  readonly namespace?: string;
  readonly name?: string;
}

/** The `spec` of an access review. */
export function reviewSpecOf({ resource, ...rest }: Permission): JsonObject {
  const version = resource.apiVersion.split('/').at(-1);
  return { resourceAttributes: { ...rest, group: groupOf(resource), version, resource: resource.plural } };
}

/** Asks the server whether the client's own identity has the permission. */
export async function isAllowed(
  client: KubeClient,
  permission: Permission,
  options?: CallOptions,
): Promise<boolean> {
  const review = await client.create(SELF_ACCESS_REVIEWS, { spec: reviewSpecOf(permission) }, options);
  return valueAt(review, 'status', 'allowed') === true;
}

export function describeTarget({ resource, subresource, name, namespace }: Permission): string {
  return [
    qualifiedName(resource),
    subresource && `/${subresource}`,
    name && ` named ${name}`,
    namespace && ` in the namespace ${namespace}`,
  ].join('');
}
