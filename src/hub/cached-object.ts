import type { JsonObject } from '../api/json.js';
import { versionOf, withoutBookkeeping, type ObjectVersion } from '../api/object.js';
import type { Resource } from '../api/resources.js';

/** An object of any kind, as a template sees it. */
export interface CachedObject extends ObjectVersion {
  readonly object: JsonObject;
}

/** The items of a list of a built-in kind come without their kind, so it is filled in. */
export function cacheObject({ apiVersion, kind }: Resource): (object: JsonObject) => CachedObject {
  return (object) => ({ ...versionOf(object), object: { ...withoutBookkeeping(object), apiVersion, kind } });
}
