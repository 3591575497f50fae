import type { ObjectName } from '../api/object.js';
import { MAX_REPLICA_NAME_LENGTH, replicaNameOf } from '../api/policy.js';
import { LookupError, type LookupSource } from '../templates/environment.js';
import { LIMITS } from '../templates/limits.js';
import { queryKeyOf } from '../templates/resolvers/query-key.js';

/** Trying again cannot help: the policy, or something that it reads, has to change. */
export class LimitExceededError extends Error {
  readonly code = 'ERR_LIMIT_EXCEEDED';
}

/** Why no replica of this root can exist, if that is so. */
export function nameError(root: ObjectName): string | undefined {
  const name = replicaNameOf(root);
  return name.length > MAX_REPLICA_NAME_LENGTH
    ? `the replica name ${name} has ${name.length} characters, and the limit is ${MAX_REPLICA_NAME_LENGTH}. Shorten the policy's name`
    : undefined;
}

export function sizeError(bytes: number): string {
  return `a replica of about ${Math.round(bytes / 1024)} KiB is more than the hub stores in one object. Split the policy, or have its templates give less`;
}

export function statusError(cluster: string, bytes: number): string {
  return `on cluster ${cluster}, a replica of about ${Math.round(bytes / 1024)} KiB and its status are more than the hub stores in one object. Split the policy, or have the cluster report less`;
}

/** One replica's lookups, over all its definitions. */
export function withLookupLimit(lookups: LookupSource): LookupSource {
  const made = new Set<string>();
  return {
    isNamespaced: (apiVersion, kind) => lookups.isNamespaced(apiVersion, kind),
    read: (query, part) => {
      const key = queryKeyOf(query);
      if (made.size >= LIMITS.policyLookups && !made.has(key)) {
        throw new LookupError(
          'refused',
          `template limit exceeded: more than ${LIMITS.policyLookups} different lookups in one policy`,
        );
      }
      made.add(key);
      return lookups.read(query, part);
    },
  };
}
