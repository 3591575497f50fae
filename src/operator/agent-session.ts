import { messageOf } from '../api/errors.js';
import { LEASES } from '../api/resources.js';
import { HEARTBEAT_LEASE, MEMBER_ID_ANNOTATION, REPORT_ANNOTATION } from '../api/sync-target-names.js';
import { DEFAULT_HEARTBEAT_SECONDS } from '../api/sync-target.js';
import { formatMicroTime } from '../api/time.js';
import type { KubeClient } from '../kube/client.js';
import { sleep } from '../runtime/clock.js';
import type { Runtime } from '../runtime/runtime.js';
import { isAborted, sharedAbortController, withChildAbort } from '../runtime/signals.js';
import { Tasks } from '../runtime/tasks.js';
import { withTimeout } from '../runtime/timeouts.js';
import type { Provider } from '../standalone/providers/provider.js';
import type { AgentCredential } from '../standalone/sync-target/agent-credential.js';
import { parseLease } from '../standalone/sync-target/cache.js';
import { parseKeptClaims } from '../standalone/sync-target/claims.js';
import { MemberLink } from '../standalone/sync-target/member-link.js';
import { PROBE_TIMEOUT_MS } from '../standalone/sync-target/probe.js';
import { askForUndelivered } from '../standalone/undelivered/ask-through-lease.js';

const RETRY_MS = 2000;

interface AgentSessionOptions {
  readonly runtime: Runtime;
  readonly cluster: string;
  readonly credential: AgentCredential;
  readonly hub: KubeClient;
  readonly member: KubeClient;
  readonly providers: readonly Provider[];
  readonly pruneDelayMs: number | undefined;
}

export interface AgentSession {
  /** Whether the member passed its last probe. */
  isMemberReady(): boolean;
  stop(): Promise<void>;
}

/** Starts all that only a leading agent does: the member's probes and syncer, and the heartbeat to the hub. */
export function startAgentSession(options: AgentSessionOptions): AgentSession {
  const { runtime, cluster, credential, hub, member, providers, pruneDelayMs } = options;
  const { clock, log, metrics } = runtime;
  const [abort, tasks] = [sharedAbortController(), new Tasks(log)];
  let periodMs = DEFAULT_HEARTBEAT_SECONDS * 1000;
  let reportedState: string | undefined;
  let reportedUnconfirmed = false;
  let reachesHub = false;
  let pause: AbortController | undefined;

  const link: MemberLink = new MemberLink({
    runtime,
    cluster,
    hub,
    member,
    providers,
    pruneDelayMs,
    undelivered: (signal) => askForUndelivered(hub, cluster, clock, signal),
    periodMs: () => periodMs,
    onChange: () => {
      if (link.observation?.state !== reportedState) pause?.abort();
    },
  });

  const beat = async (signal: AbortSignal): Promise<void> => {
    await credential.reload();
    const { observation, hasUnconfirmed } = link;
    if (!observation) return;
    // A heartbeat would make the cluster that has the name look alive.
    if (link.isNameTaken)
      throw new Error(
        `the hub has another cluster as ${cluster}; to move the name, run "cluster join" again`,
      );
    const { state, message, facts, apis } = observation;
    const annotations = {
      [REPORT_ANNOTATION]: JSON.stringify({ state, message, facts, apis, hasUnconfirmed }),
      // An agent on another cluster may have stated its own meanwhile.
      [MEMBER_ID_ANNOTATION]: link.identity.kind === 'known' ? link.identity.id : undefined,
    };
    const patch = {
      metadata: { annotations },
      spec: { renewTime: formatMicroTime(clock.now()) },
    };
    const lease = await hub.patch(LEASES, { namespace: cluster, name: HEARTBEAT_LEASE }, patch, { signal });
    reportedState = state;
    reportedUnconfirmed = hasUnconfirmed;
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
      reachesHub = failure === undefined && reportedState !== undefined;
      const upToDate =
        failure === undefined &&
        reportedState !== undefined &&
        !reportedUnconfirmed &&
        reportedState === link.observation?.state;
      await withChildAbort(signal, (child) => {
        pause = child;
        return sleep(clock, upToDate ? periodMs : Math.min(periodMs, RETRY_MS), child.signal);
      });
    }
  };
  tasks.add(heartbeat(abort.signal));
  const gauge = metrics.gauge(
    'policy_propagator_agent_heartbeat_up',
    "Whether the agent's last heartbeat to the hub succeeded.",
    [],
    (series) => series.set(Number(reachesHub)),
  );

  return {
    isMemberReady: () => link.observation?.state === 'Ready' && !link.isNameTaken,
    stop: async () => {
      abort.abort();
      gauge.stop();
      await Promise.all([link.stop(), tasks.settled()]);
    },
  };
}
