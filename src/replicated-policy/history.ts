import type { Policy } from '../api/policy.js';
import type { CachedPolicy } from '../hub/cached-policy.js';
import type { HistoryIds } from '../hub/history-ids.js';

/** What the compliance history adds to replicas, and needs to know of them. */
export interface ReplicaHistory {
  /** `undefined` while there are none to be had. */
  idsFor(replica: Policy, exposedSecrets: readonly string[]): Promise<HistoryIds | undefined>;
  stored(replica: CachedPolicy, exposedSecrets: readonly string[]): void;
  /** The Secret values that may stand in the replica in clear, if that is known. */
  secretsIn?(replica: CachedPolicy): readonly string[] | undefined;
  /** Another shard writes the replica from now on, or it gets earlier content, so its secrets are no longer known. */
  forgetSecrets?(replicaKey: string): void;
  forget(replicaKey: string): void;
}
