import { UserError } from '../api/errors.js';
import { LEASES } from '../api/resources.js';
import type { HubCache } from '../hub/hub-cache.js';
import type { Permission } from '../kube/access.js';
import { EventRecorder } from '../runtime/event-recorder.js';
import { LeaderElector, type LeaseTimings } from '../runtime/leader-election.js';
import { Tasks } from '../runtime/tasks.js';
import type { Teardown } from '../runtime/teardown.js';
import type { Clients, ConnectedHub } from './hub-connection.js';

/** The Go propagator's, so that the two exclude each other. */
export const LEASE_NAME = 'policy-propagator.open-cluster-management.io';

export interface LeaderElectionOptions {
  readonly namespace: string;
  readonly timings?: LeaseTimings;
}

export interface Candidacy {
  /** Starts the controllers on a hub that refuses their writes unless this process leads. */
  readonly lead: (hub: ConnectedHub) => void;
  /** Resolves when whatever `lead` started has stopped. */
  readonly stepDown: () => Promise<unknown>;
  readonly onLost: () => void;
}

export function leasePermissions({ namespace }: LeaderElectionOptions): Permission[] {
  return ['get', 'create', 'update'].map((verb) => ({
    verb,
    resource: LEASES,
    namespace,
    name: verb === 'create' ? undefined : LEASE_NAME,
  }));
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
  const { runtime } = hub;
  const { namespace, timings } = options;
  // Its own connections and no rate limit, so that no fan-out can delay a renewal.
  const elector = new LeaderElector(
    runtime,
    clients.another({ throttle: undefined }),
    { namespace, name: LEASE_NAME },
    timings,
  );
  const client = clients.another({ mayWrite: () => elector.isLeader });
  const events = new EventRecorder(runtime, client);
  runtime.metrics.gauge(
    'leader_election_master_status',
    'Whether this process is the leader.',
    ['name'],
    (gauge) => gauge.set({ name: LEASE_NAME }, Number(elector.isLeader)),
  );

  const [standing, holding, tasks] = [new AbortController(), new AbortController(), new Tasks(runtime.log)];
  const campaign = async (): Promise<void> => {
    runtime.log.info(
      { lease: `${namespace}/${LEASE_NAME}`, identity: elector.identity },
      'Waiting to become the leader',
    );
    if (!(await elector.acquire(standing.signal))) return;
    runtime.log.info('Became the leader');
    try {
      candidacy.lead({ ...hub, client, events });
      await elector.hold(holding.signal);
    } finally {
      if (!holding.signal.aborted) candidacy.onLost();
    }
  };
  tasks.add(campaign());
  teardown.add(async () => {
    standing.abort();
    await candidacy.stepDown();
    await events.stop();
    holding.abort();
    await tasks.settled();
    await elector.release();
  });
}
