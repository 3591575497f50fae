import { valueAt } from '../api/json.js';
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

/** Asks the server whether the client's own identity has the permission. */
export async function isAllowed(
  client: KubeClient,
  { resource, ...rest }: Permission,
  options?: CallOptions,
): Promise<boolean> {
  const resourceAttributes = { ...rest, group: groupOf(resource), resource: resource.plural };
  const review = await client.create(SELF_ACCESS_REVIEWS, { spec: { resourceAttributes } }, options);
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
