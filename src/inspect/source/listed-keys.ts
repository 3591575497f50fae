import { indexBy, type Index } from '../../api/index-by.js';
import type { JsonObject } from '../../api/json.js';
import { versionOf } from '../../api/object.js';
import { SECRETS } from '../../api/resources.js';
import { KEY_SECRET_NAME } from '../../api/well-known.js';
import type { HubSource } from './hub-source.js';

/** A list goes through every Secret on the hub, which is not worth it for a few clusters. */
const KEYS_READ_SINGLY = 16;

/**
 * Spares a request for each cluster's key: once several have been read, all are listed. Where that list fails, as
 * for a caller who may only get them, each is still asked for by itself.
 */
export function listingKeys(hub: HubSource): HubSource {
  let keysRead = 0;
  let listing: Promise<Index<JsonObject> | undefined> | undefined;
  const list = (): Promise<Index<JsonObject> | undefined> =>
    hub.find(SECRETS, { name: KEY_SECRET_NAME }).then(
      (keys) => indexBy(keys, (key) => versionOf(key).namespace),
      () => undefined,
    );
  return {
    ...hub,
    async find(resource, filter) {
      const { namespace, name, selector } = filter;
      if (resource !== SECRETS || name !== KEY_SECRET_NAME || !namespace || selector)
        return hub.find(resource, filter);
      const keysIn = keysRead < KEYS_READ_SINGLY ? undefined : await (listing ??= list());
      if (keysIn) return keysIn(namespace);
      const found = await hub.find(resource, filter);
      keysRead++;
      return found;
    },
  };
}
