import { messageOf, UserError } from '../api/errors.js';
import { LEASES } from '../api/resources.js';
import { HEARTBEAT_LEASE, REPORT_ANNOTATION } from '../api/sync-target-names.js';
import { DEFAULT_HEARTBEAT_SECONDS, nameProblem } from '../api/sync-target.js';
import { formatMicroTime } from '../api/time.js';
import { KubeClient } from '../kube/client.js';
import type { Connection } from '../kube/connection.js';
import { sleep, systemClock, type Clock } from '../runtime/clock.js';
import type { Logger } from '../runtime/logger.js';
import { Metrics } from '../runtime/metrics/metrics.js';
import { isAborted, sharedAbortController, withChildAbort } from '../runtime/signals.js';
import { Tasks } from '../runtime/tasks.js';
import { builtInProviders } from '../standalone/providers/built-in.js';
import type { Provider } from '../standalone/providers/provider.js';
import { AgentCredential } from '../standalone/sync-target/agent-credential.js';
import { parseLease } from '../standalone/sync-target/cache.js';
import { parseKeptClaims } from '../standalone/sync-target/claims.js';
import { MemberLink } from '../standalone/sync-target/member-link.js';
import { PROBE_TIMEOUT_MS, withTimeout } from '../standalone/sync-target/probe.js';
import { askForUndelivered } from '../standalone/undelivered/ask-through-lease.js';
import { DEFAULT_OPTIONS } from './options.js';

const RETRY_MS = 2000;

export interface AgentOptions {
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
}

export interface Agent {
  stop(): Promise<void>;
}

/** Runs one cluster's syncer beside it. It does not wait for the hub, and keeps trying while that is away. */
export async function startAgent(options: AgentOptions): Promise<Agent> {
  const { cluster, log, clock = systemClock } = options;
  const providers = [...(options.providers ?? []), ...builtInProviders(DEFAULT_OPTIONS.templates)];
  const problem = nameProblem(cluster);
  if (problem) throw new UserError(problem);
  const credential = await AgentCredential.load(options.hubKubeconfig);
  const [hub, member] = [new KubeClient(credential.connection), new KubeClient(options.member)];
  const [abort, tasks] = [sharedAbortController(), new Tasks(log)];
  let periodMs = DEFAULT_HEARTBEAT_SECONDS * 1000;
  let reportedState: string | undefined;
  let pause: AbortController | undefined;

  const link: MemberLink = new MemberLink({
    runtime: { clock, log, metrics: new Metrics() },
    cluster,
    hub,
    member,
    providers,
    pruneDelayMs: options.pruneDelayMs,
    undelivered: (signal) => askForUndelivered(hub, cluster, clock, signal),
    periodMs: () => periodMs,
    onChange: () => {
      if (link.observation?.state !== reportedState) pause?.abort();
    },
  });

  const beat = async (signal: AbortSignal): Promise<void> => {
    await credential.reload();
    const { observation } = link;
    if (!observation) return;
    const { state, message, facts, apis } = observation;
    const patch = {
      metadata: { annotations: { [REPORT_ANNOTATION]: JSON.stringify({ state, message, facts, apis }) } },
      spec: { renewTime: formatMicroTime(clock.now()) },
    };
    const lease = await hub.patch(LEASES, { namespace: cluster, name: HEARTBEAT_LEASE }, patch, { signal });
    reportedState = state;
    const { seconds, keptClaims } = parseLease(lease);
    link.setKeptClaims(parseKeptClaims(keptClaims));
    const wantedMs = (seconds ?? DEFAULT_HEARTBEAT_SECONDS) * 1000;
    if (wantedMs !== periodMs) link.wake();
    periodMs = wantedMs;
    await credential.renew(hub, member, clock.now(), signal);
  };

  /** Apart from the probes, so that a slow member does not look like a lost agent. */
  const heartbeat = async (signal: AbortSignal): Promise<void> => {
    let lastFailure: string | undefined;
    while (!signal.aborted) {
      const failure = await withTimeout(clock, PROBE_TIMEOUT_MS, signal, beat).then(
        () => undefined,
        messageOf,
      );
      if (failure !== undefined && failure !== lastFailure && !isAborted(signal))
        log.warn({ error: failure }, 'A heartbeat failed, and will be retried');
      lastFailure = failure;
      const upToDate =
        failure === undefined && reportedState !== undefined && reportedState === link.observation?.state;
      await withChildAbort(signal, (child) => {
        pause = child;
        return sleep(clock, upToDate ? periodMs : Math.min(periodMs, RETRY_MS), child.signal);
      });
    }
  };
  tasks.add(heartbeat(abort.signal));
  log.info({ cluster, hub: hub.endpoint.server }, 'Started');

  return {
    stop: async () => {
      abort.abort();
      await Promise.all([link.stop(), tasks.settled()]);
      await Promise.all([hub.close(), member.close()]);
    },
  };
}
