// Lets a cached replica, which has no spec, be compared with its root one definition at a time.
import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { withEnforcement } from '../api/enforcement.js';
import { canonicalJson, type Json, type JsonObject } from '../api/json.js';
import { parsePolicy, type PolicySpec } from '../api/policy.js';
import { withHistoryIds } from './history-ids.js';

/** In characters, each of six bits. */
const DIGEST_LENGTH = 8;
const MOST_SHARED = 1024;

/**
 * Short digests in a row: one for each definition, and a last one for the rest of the spec. History ids do not
 * count. They are kept in memory only, as they cover secrets.
 */
export type PartDigests = string;

export function partDigestsOf(spec: PolicySpec): PartDigests {
  // Removing an id would leave a definition that had empty annotations unlike its root's, so all get the same id.
  const ids = { parent: undefined, templates: spec['policy-templates'].map(() => '') };
  const templates = withHistoryIds({ namespace: '', name: '', spec }, ids).spec['policy-templates'];
  const rest = { ...spec, 'policy-templates': templates.map((one) => ({ ...one, objectDefinition: null })) };
  const parts: Json[] = [...templates.map(({ objectDefinition }) => objectDefinition), rest];
  return parts
    .map((part) => hash('sha256', canonicalJson(part), 'base64url').slice(0, DIGEST_LENGTH))
    .join('');
}

/** Replicas that have the same spec are hashed once, and share one string. */
const shared = new LRUCache<string, PartDigests>({ max: MOST_SHARED });

/**
 * Of the replica as it was rendered, whatever a window has made of it. `key` stands for its spec and that change.
 * `undefined` for a spec that cannot be read.
 */
export function partDigestsOfReplica(replica: JsonObject, key: string): PartDigests | undefined {
  const known = shared.get(key);
  if (known !== undefined) return known;
  try {
    const digests = partDigestsOf(withEnforcement(parsePolicy(replica)).spec);
    shared.set(key, digests);
    return digests;
  } catch {
    return undefined;
  }
}

/** Whether two specs differ, apart from the definitions at the `ignored` positions. */
export function partsDiffer(left: PartDigests, right: PartDigests, ignored: ReadonlySet<number>): boolean {
  if (left === right) return false;
  if (ignored.size === 0 || left.length !== right.length) return true;
  for (let at = 0; at < left.length; at += DIGEST_LENGTH) {
    if (!ignored.has(at / DIGEST_LENGTH) && !right.startsWith(left.slice(at, at + DIGEST_LENGTH), at))
      return true;
  }
  return false;
}
