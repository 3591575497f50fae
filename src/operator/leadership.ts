import { UserError } from '../api/errors.js';
import { LEASES } from '../api/resources.js';
import type { HubCache } from '../hub/hub-cache.js';
import { FirstShardLease } from '../hub/sharding/first-shard-lease.js';
import { OtherShardLease } from '../hub/sharding/other-shard-lease.js';
import { LEASE_NAME, leaseNameOf, type ShardLease } from '../hub/sharding/shard-lease.js';
import { UNSHARDED, type Sharding } from '../hub/sharding/shard.js';
import type { Permission } from '../kube/access.js';
import { EventRecorder } from '../runtime/event-recorder.js';
import { DEFAULT_LEASE_TIMINGS } from '../runtime/leader-election.js';
import type { Teardown } from '../runtime/teardown.js';
import { runElection, type Candidate } from './election.js';
import type { Clients, ConnectedHub } from './hub-connection.js';
import type { LeaderElectionOptions } from './options.js';

export { LEASE_NAME };

interface Candidacy {
  /** Starts the controllers on a hub that refuses their writes unless this process leads. */
  readonly lead: (hub: ConnectedHub) => void;
  /** Resolves when whatever `lead` started has stopped. */
  readonly stepDown: () => Promise<unknown>;
  readonly onLost: () => void;
  /** Shard 0 has another count now. The controllers have stopped, and the Lease is released. */
  readonly onResharded: () => void;
}

export function leasePermissions(
  { namespace }: LeaderElectionOptions,
  { shards, shard }: Sharding = UNSHARDED,
): Permission[] {
  const permission = (verb: string, name?: string): Permission => ({
    verb,
    resource: LEASES,
    namespace,
    name,
  });
  const read = shard === 0 ? Array.from({ length: shards }, (_, index) => index) : [0, shard];
  return [
    ...read.map((index) => permission('get', leaseNameOf(index))),
    permission('create'),
    permission('update', leaseNameOf(shard)),
  ];
}

export function checkLeaseNamespace({ namespaces }: HubCache, { namespace }: LeaderElectionOptions): void {
  if (namespaces.store.has(namespace)) return;
  throw new UserError(
    `The namespace ${namespace}, where the Lease belongs, does not exist. Create it, name another with --operator-namespace, or pass --leader-elect=false.`,
  );
}

/** Stands for election in the background. The Lease is renewed until the controllers have stopped. */
export function standForElection(
  hub: ConnectedHub,
  clients: Clients,
  options: LeaderElectionOptions,
  candidacy: Candidacy,
  teardown: Teardown,
): void {
  const { runtime, cache } = hub;
  const { sharding } = cache;
  const { namespace, timings = DEFAULT_LEASE_TIMINGS } = options;
  // Its own connections and no rate limit, so that no fan-out can delay a renewal.
  const leaseClient = clients.another({ throttle: undefined, mayWrite: undefined });
  const setting = { runtime, client: leaseClient, namespace, timings, sharding };
  const shardLease: ShardLease =
    sharding.shard === 0 ? new FirstShardLease(setting) : new OtherShardLease(setting);
  const client = clients.another({ mayWrite: () => shardLease.mayWrite && !clients.restores.isRestored });
  const events = new EventRecorder(runtime, client);
  runtime.metrics.gauge('policy_propagator_shards', 'How many shards should have a leader.', [], (gauge) =>
    gauge.set(sharding.shards),
  );
  const candidate: Candidate = {
    lead: () => candidacy.lead({ ...hub, client, events }),
    stepDown: async () => {
      await candidacy.stepDown();
      await events.stop();
    },
    onLost: candidacy.onLost,
    onWithdrawn: candidacy.onResharded,
  };
  runElection(runtime, shardLease, { namespace, name: leaseNameOf(sharding.shard) }, candidate, teardown);
}
