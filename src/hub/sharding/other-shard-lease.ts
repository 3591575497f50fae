import { sleep } from '../../runtime/clock.js';
import { LeaderElector } from '../../runtime/leader-election.js';
import { isAborted } from '../../runtime/signals.js';
import { admits, shardCountOf } from './shard-count.js';
import { LEASE_NAME, leaseNameOf, type ShardLease, type ShardLeaseSetting } from './shard-lease.js';

/** A shard above 0. It writes only while shard 0's Lease shows its count, whether or not shard 0 is running. */
export class OtherShardLease implements ShardLease {
  readonly elector: LeaderElector;
  readonly #setting: ShardLeaseSetting;
  /** Only read. */
  readonly #first: LeaderElector;
  #admittedUntil = -Infinity;
  #saidWaiting = false;

  constructor(setting: ShardLeaseSetting) {
    const { runtime, client, namespace, timings, sharding } = setting;
    this.#setting = setting;
    this.elector = new LeaderElector(
      runtime,
      client,
      { namespace, name: leaseNameOf(sharding.shard) },
      timings,
    );
    this.#first = new LeaderElector(runtime, client, { namespace, name: LEASE_NAME }, timings);
  }

  /** A reading of the count lapses like a renewal, so a process that wakes from a freeze must look again. */
  get mayWrite(): boolean {
    return this.elector.isLeader && this.#setting.runtime.clock.monotonic() < this.#admittedUntil;
  }

  async acquire(signal: AbortSignal): Promise<boolean> {
    const { runtime, timings } = this.#setting;
    while (!signal.aborted) {
      if ((await this.#check(signal)) === 'admitted' && (await this.elector.tryAcquire(signal))) {
        // A new shard 0 may have seen this Lease vacant since the first look.
        if ((await this.#check(signal)) === 'admitted') return !isAborted(signal);
        await this.elector.release();
      }
      if (!this.#saidWaiting) this.#explainWait();
      await sleep(runtime.clock, timings.retryMs / 4, signal);
    }
    return false;
  }

  async serve(start: () => void, signal: AbortSignal): Promise<boolean> {
    const { runtime, timings } = this.#setting;
    start();
    while (!signal.aborted) {
      await sleep(runtime.clock, timings.retryMs, signal);
      if ((await this.#check(signal)) === 'refused') return true;
    }
    return false;
  }

  async #check(signal: AbortSignal): Promise<'admitted' | 'refused' | 'unknown'> {
    const { runtime, timings, sharding } = this.#setting;
    const askedAt = runtime.clock.monotonic();
    if (!(await this.#first.look(signal))) return 'unknown';
    const admitted = admits(this.#first.lease, sharding.shards);
    this.#admittedUntil = admitted ? askedAt + timings.renewDeadlineMs : -Infinity;
    return admitted ? 'admitted' : 'refused';
  }

  #explainWait(): void {
    const { runtime, sharding } = this.#setting;
    const { lease } = this.#first;
    const count = shardCountOf(lease);
    const published = count?.isCurrent ? count.shards : lease && 1;
    if (published === sharding.shards) return;
    this.#saidWaiting = true;
    runtime.log.warn({ ...sharding, published }, 'Waiting until shard 0 runs with the same --shards');
  }
}
