import { messageOf, UserError } from '../api/errors.js';
import type { ObjectName } from '../api/object.js';
import { LEASES } from '../api/resources.js';
import { AGENT_ACCOUNT } from '../api/sync-target-names.js';
import { nameProblem } from '../api/sync-target.js';
import type { ShardLease } from '../hub/sharding/shard-lease.js';
import type { Permission } from '../kube/access.js';
import { KubeClient } from '../kube/client.js';
import type { Connection } from '../kube/connection.js';
import { systemClock, type Clock } from '../runtime/clock.js';
import { deferred } from '../runtime/deferred.js';
import { DEFAULT_TLS_POLICY } from '../runtime/http/tls-policy.js';
import { LeaderElector } from '../runtime/leader-election.js';
import type { Logger } from '../runtime/logger.js';
import { Metrics } from '../runtime/metrics/metrics.js';
import type { Runtime } from '../runtime/runtime.js';
import { sharedTimeout } from '../runtime/signals.js';
import { withTeardown, type Teardown } from '../runtime/teardown.js';
import { builtInProviders } from '../standalone/providers/built-in.js';
import type { Provider } from '../standalone/providers/provider.js';
import { AgentCredential } from '../standalone/sync-target/agent-credential.js';
import { PROBE_TIMEOUT_MS } from '../standalone/sync-target/probe.js';
import { startAgentSession, type AgentSession } from './agent-session.js';
import { runElection } from './election.js';
import { SECURE_METRICS_PERMISSIONS, serveMetrics } from './metrics-server.js';
import { DEFAULT_OPTIONS, type LeaderElectionOptions, type ListenerOptions } from './options.js';
import { describePermissions, findRefused, permissions } from './permissions.js';
import { serveProbes } from './probe-server.js';

export interface AgentOptions extends ListenerOptions {
  /** The cluster's name on the hub. */
  readonly cluster: string;
  /** The path of a kubeconfig that holds its own credential. A new token in it is taken up. */
  readonly hubKubeconfig: string;
  readonly member: Connection;
  readonly log: Logger;
  readonly clock?: Clock;
  /** They come before the built-in ones. */
  readonly providers?: readonly Provider[];
  /** How long an object on a member must have been unwanted before it is pruned. 15 seconds by default. */
  readonly pruneDelayMs?: number;
  /** The Lease is on the member. Without this, the agent acts as the leader from the start. */
  readonly leaderElection?: LeaderElectionOptions;
}

export interface Agent {
  readonly metrics: Metrics;
  readonly metricsPort: number | undefined;
  readonly probePort: number | undefined;
  /** Resolves if it has lost its Lease, and so writes no more. The caller then stops it, and may start another. */
  readonly ended: Promise<'lost-leadership'>;
  stop(): Promise<void>;
}

/** Runs one cluster's syncer beside it. It does not wait for the hub, and keeps trying while that is away. */
export function startAgent(options: AgentOptions): Promise<Agent> {
  return withTeardown((teardown) => start(options, teardown));
}

async function start(options: AgentOptions, teardown: Teardown): Promise<Agent> {
  const { cluster, log, clock = systemClock, leaderElection, pruneDelayMs } = options;
  const {
    probeAddress,
    metricsAddress,
    metricsCertDir: certDir,
    tls: tlsPolicy = DEFAULT_TLS_POLICY,
  } = options;
  const providers = [...(options.providers ?? []), ...builtInProviders(DEFAULT_OPTIONS.templates)];
  const problem = nameProblem(cluster);
  if (problem) throw new UserError(problem);
  const credential = await AgentCredential.load(options.hubKubeconfig);
  const runtime: Runtime = { clock, log, metrics: new Metrics() };
  const open = (connection: Connection, mayWrite?: () => boolean): KubeClient => {
    const client = new KubeClient(connection, {
      mayWrite,
      onResponse: (method, code) => runtime.metrics.requests.inc({ code: code || '<error>', method }),
    });
    teardown.add(() => client.close());
    return client;
  };

  // A standby uses this client too. It has its own connections, so that no evaluation can delay a renewal.
  const direct = open(options.member);
  // The name has the cluster's, because a member that is joined under two names has an agent for each.
  const leaseName = leaderElection && {
    namespace: leaderElection.namespace,
    name: `${AGENT_ACCOUNT}-${cluster}`,
  };
  const elector = leaseName && new LeaderElector(runtime, direct, leaseName, leaderElection.timings);
  const mayWrite = elector && (() => elector.isLeader);
  const [hub, member] = [open(credential.connection, mayWrite), open(options.member, mayWrite)];

  let session: AgentSession | undefined;
  const isReady = (): boolean => (session ? session.isMemberReady() : elector?.lease !== undefined);
  const probeServer = probeAddress && (await serveProbes(probeAddress, log, isReady));
  if (probeServer) teardown.add(probeServer.close);
  await checkMember(direct, log, [
    ...(leaseName ? leasePermissions(leaseName) : []),
    ...(certDir === undefined ? [] : SECURE_METRICS_PERMISSIONS),
  ]);
  const metricsServer =
    metricsAddress && (await serveMetrics(runtime, direct, { address: metricsAddress, certDir, tlsPolicy }));
  if (metricsServer) teardown.add(metricsServer.close);

  const ended = deferred<'lost-leadership'>();
  const lead = (): void => {
    session = startAgentSession({ runtime, cluster, credential, hub, member, providers, pruneDelayMs });
  };
  const stepDown = async (): Promise<void> => session?.stop();
  if (elector) {
    const onLost = (): void => ended.resolve('lost-leadership');
    runElection(runtime, unshardedLease(elector), leaseName, { lead, stepDown, onLost }, teardown);
  } else {
    lead();
    teardown.add(stepDown);
  }
  log.info({ cluster, hub: hub.endpoint.server }, 'Started');

  return {
    metrics: runtime.metrics,
    metricsPort: metricsServer?.port,
    probePort: probeServer?.port,
    ended: ended.promise,
    stop: () => teardown.run(),
  };
}

function leasePermissions({ namespace, name }: ObjectName): Permission[] {
  return [
    ...permissions(['create'], LEASES, { namespace }),
    ...permissions(['get', 'update'], LEASES, { namespace, name }),
  ];
}

/** Rejects only for a clear refusal, because an agent must also start while its member is away. */
async function checkMember(member: KubeClient, log: Logger, needed: readonly Permission[]): Promise<void> {
  const refused = await findRefused(member, needed, sharedTimeout(PROBE_TIMEOUT_MS)).catch(
    (error: unknown) => {
      log.warn({ error: messageOf(error) }, "Cannot check the agent's permissions on the member");
      return [];
    },
  );
  if (refused.length > 0)
    throw new UserError(
      `The agent lacks permissions on the member. Grant these:${describePermissions(refused)}`,
    );
}

/** An agent has no shards to agree with, so its Lease alone lets it write. */
function unshardedLease(elector: LeaderElector): ShardLease {
  return {
    elector,
    get mayWrite() {
      return elector.isLeader;
    },
    acquire: (signal) => elector.acquire(signal),
    serve: (lead, signal) => {
      if (!signal.aborted) lead();
      return Promise.resolve(false);
    },
  };
}
