import { LEASES } from '../../api/resources.js';
import {
  ADMITTED_ID_ANNOTATION,
  CLUSTER_NAME_LABEL,
  HEARTBEAT_LEASE,
  KEPT_CLAIMS_ANNOTATION,
} from '../../api/sync-target-names.js';
import type { SyncTarget } from '../../api/sync-target.js';
import type { HubContext } from '../../hub/hub-context.js';
import type { Clock } from '../../runtime/clock.js';
import type { HeartbeatLease, SyncTargetCache } from './cache.js';
import { formatKeptClaims, keptClaimsOf } from './claims.js';
import { admittedIdOf } from './duplicates.js';
import { reportSchema, type Observation } from './observation.js';

const MISSED_BEATS = 3;
/** On top of the missed beats, for a slow request. */
const GRACE_MS = 2000;
/** The verdicts that an agent wrote before a heartbeat come through another watch, which may lag. */
const WATCH_LAG_MS = 2000;

function readReport(text: string | undefined): Observation {
  try {
    return reportSchema.parse(JSON.parse(text ?? ''));
  } catch {
    return { state: 'InvalidReport', message: "The agent's report cannot be read." };
  }
}

/** Times an agent by the hub's clock. A heartbeat is a change of `renewTime`, whatever time that gives. */
export class AgentHeartbeat {
  readonly #clock: Clock;
  #renewTime: string | undefined;
  #since: number;
  #heard: Observation | undefined;
  /** Monotonic. */
  #confirmedSince = Infinity;

  /** What the Lease says at first may be of any age, and so is no heartbeat. */
  constructor(clock: Clock, lease: HeartbeatLease | undefined) {
    this.#clock = clock;
    this.#renewTime = lease?.renewTime;
    this.#since = clock.monotonic();
  }

  /** Whether heartbeats say that the member is ready, and that its verdicts are all the running agent's. */
  get confirmsVerdicts(): boolean {
    return this.#clock.monotonic() >= this.#confirmedSince + WATCH_LAG_MS;
  }

  /** `undefined` while it is too early to tell. */
  observe(lease: HeartbeatLease | undefined, heartbeatSeconds: number): Observation | undefined {
    if (lease?.renewTime !== undefined && lease.renewTime !== this.#renewTime) {
      this.#renewTime = lease.renewTime;
      this.#since = this.#clock.monotonic();
      this.#heard = { ...readReport(lease.report), heardAt: this.#clock.now() };
      const confirms = this.#heard.state === 'Ready' && this.#heard.hasUnconfirmed !== true;
      this.#confirmedSince = confirms ? Math.min(this.#confirmedSince, this.#since) : Infinity;
    }
    if (this.remainingMs(heartbeatSeconds) > 0) return this.#heard;
    return { state: 'HeartbeatLost', message: 'The agent is not renewing its Lease.' };
  }

  /** Until the heartbeat counts as lost. */
  remainingMs(heartbeatSeconds: number): number {
    return this.#since + MISSED_BEATS * heartbeatSeconds * 1000 + GRACE_MS - this.#clock.monotonic();
  }
}

/**
 * The Lease also tells the agent how often to renew it, which member is admitted, and the claims that the hub adds.
 * An agent may not read its ManagedCluster, but it gets the Lease in answer to each heartbeat.
 */
export async function keepLease(
  { client, cache, runtime }: HubContext,
  { leases }: SyncTargetCache,
  target: SyncTarget,
  signal: AbortSignal,
): Promise<void> {
  const { name: namespace, heartbeatSeconds } = target;
  const [name, admittedId] = [HEARTBEAT_LEASE, admittedIdOf(target)];
  const lease = leases.store.get(`${namespace}/${name}`);
  const cluster = cache.clusters.store.get(namespace)?.object;
  const keptClaims = cluster ? formatKeptClaims(keptClaimsOf(cluster)) : lease?.keptClaims;
  if (
    lease?.seconds === heartbeatSeconds &&
    lease.keptClaims === keptClaims &&
    lease.admittedId === admittedId
  )
    return;
  const spec = { holderIdentity: name, leaseDurationSeconds: heartbeatSeconds };
  const annotations = { [ADMITTED_ID_ANNOTATION]: admittedId, [KEPT_CLAIMS_ANNOTATION]: keptClaims };
  const patch = {
    metadata: { annotations: { ...annotations, [KEPT_CLAIMS_ANNOTATION]: keptClaims ?? null } },
    spec,
  };
  const labels = { [CLUSTER_NAME_LABEL]: namespace };
  const metadata = { namespace, name, labels, annotations };
  leases.record(
    await (lease
      ? client.patch(LEASES, { namespace, name }, patch, { signal })
      : client.create(LEASES, { metadata, spec }, { signal })),
  );
  if (cluster && keptClaims === undefined)
    runtime.log.warn(
      { cluster: namespace },
      'The claims that were added to the ManagedCluster are too large to send to its agent',
    );
}
