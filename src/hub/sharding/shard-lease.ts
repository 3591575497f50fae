import type { KubeClient } from '../../kube/client.js';
import type { LeaderElector, LeaseTimings } from '../../runtime/leader-election.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Sharding } from './shard.js';

/** The Go propagator's, so that the two exclude each other. */
export const LEASE_NAME = 'policy-propagator.open-cluster-management.io';

export function leaseNameOf(shard: number): string {
  return shard === 0 ? LEASE_NAME : `shard-${shard}.${LEASE_NAME}`;
}

export interface ShardLeaseSetting {
  readonly runtime: Runtime;
  readonly client: KubeClient;
  readonly namespace: string;
  readonly timings: LeaseTimings;
  readonly sharding: Sharding;
}

/** The right to write one shard's roots: its Lease, and agreement on how many shards there are. */
export interface ShardLease {
  readonly elector: LeaderElector;
  readonly mayWrite: boolean;
  /** Resolves to true on holding the Lease, and to false if the signal aborts first. */
  acquire(signal: AbortSignal): Promise<boolean>;
  /**
   * For while the Lease is being renewed. It calls `start` once no other count can be writing. It resolves to
   * true if this count is withdrawn, and otherwise when there is nothing more to watch for.
   */
  serve(start: () => void, signal: AbortSignal): Promise<boolean>;
}
