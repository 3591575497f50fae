import { LeaderElector } from '../../runtime/leader-election.js';
import { shardCountOf, withShardCount, toDrain } from './shard-count.js';
import { LEASE_NAME, leaseNameOf, type ShardLease, type ShardLeaseSetting } from './shard-lease.js';

/** Shard 0, or the only process. Its count is the one that holds, once the previous count's shards have left. */
export class FirstShardLease implements ShardLease {
  readonly elector: LeaderElector;
  readonly #setting: ShardLeaseSetting;
  #drained = false;

  constructor(setting: ShardLeaseSetting) {
    const { runtime, client, namespace, timings, sharding } = setting;
    this.#setting = setting;
    this.elector = new LeaderElector(
      runtime,
      client,
      { namespace, name: LEASE_NAME },
      timings,
      (claim, found) =>
        withShardCount(claim, sharding.shards, this.#drained ? 0 : toDrain(found, sharding.shards)),
    );
  }

  get mayWrite(): boolean {
    return this.#drained && this.elector.isLeader;
  }

  acquire(signal: AbortSignal): Promise<boolean> {
    return this.elector.acquire(signal);
  }

  /** A shard looks at the count after taking its Lease, so a Lease that was once seen vacant stays harmless. */
  async serve(start: () => void, signal: AbortSignal): Promise<boolean> {
    const { runtime, client, namespace, timings, sharding } = this.#setting;
    const draining = shardCountOf(this.elector.lease)?.draining ?? 0;
    if (draining > 0) {
      runtime.log.info({ shards: sharding.shards }, 'Waiting until no earlier shard holds its Lease');
      const names = Array.from({ length: draining - 1 }, (_, index) => leaseNameOf(index + 1));
      await Promise.all(
        names.map((name) =>
          new LeaderElector(runtime, client, { namespace, name }, timings).awaitVacancy(signal),
        ),
      );
    }
    if (signal.aborted) return false;
    this.#drained = true;
    start();
    return false;
  }
}
