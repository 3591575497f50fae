import type { JsonObject } from '../api/json.js';
import { metadataOf, versionOf, type ObjectVersion } from '../api/object.js';
import { requiresRollout, type MayRequireRollout } from '../api/rollout-requirement.js';

export interface CachedNamespace extends ObjectVersion, MayRequireRollout {}

export function cacheNamespace(object: JsonObject): CachedNamespace {
  return { ...versionOf(object), requiresRollout: requiresRollout(metadataOf(object).annotations) };
}
