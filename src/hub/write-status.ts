import type { JsonObject } from '../api/json.js';
import type { ObjectVersion } from '../api/object.js';
import type { Resource } from '../api/resources.js';
import type { KubeClient } from '../kube/client.js';
import { hasStatus } from '../kube/errors.js';
import type { Informer } from '../runtime/cache/informer.js';

export interface StatusWrite {
  readonly client: KubeClient;
  readonly resource: Resource;
  readonly informer: Pick<Informer<ObjectVersion>, 'record' | 'refresh'>;
  readonly signal: AbortSignal;
}

/**
 * Replaces the given fields of a status, removing those that are `undefined` and leaving all others.
 * It holds only for the version that was decided on. If that is stale, the cache is refreshed and the
 * conflict is thrown, so that the next pass decides again.
 */
export async function writeStatus(
  { client, resource, informer, signal }: StatusWrite,
  seen: ObjectVersion,
  fields: JsonObject,
): Promise<void> {
  const { namespace, name, resourceVersion } = seen;
  const status = Object.fromEntries(Object.entries(fields).map(([field, value = null]) => [field, value]));
  try {
    const target = { namespace, name, subresource: 'status' };
    informer.record(
      await client.patch(resource, target, { metadata: { resourceVersion }, status }, { signal }),
    );
  } catch (error) {
    if (hasStatus(error, 404, 409)) await informer.refresh(seen, signal);
    throw error;
  }
}
