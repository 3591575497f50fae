import { messageOf } from '../../api/errors.js';
import { keyOf } from '../../api/object.js';
import { HEARTBEAT_LEASE, KUBECONFIG_KEY } from '../../api/sync-target-names.js';
import { cellsProblem, type SyncTarget } from '../../api/sync-target.js';
import type { SeenReplica } from '../../hub/confirmation.js';
import type { HubContext } from '../../hub/hub-context.js';
import type { Provider } from '../providers/provider.js';
import type { UndeliveredPolicy } from '../syncer/options.js';
import { startTurns, type TakeTurn } from '../syncer/start-turns.js';
import { markSilent } from '../syncer/unavailable-cluster.js';
import { AgentHeartbeat } from './agent-heartbeat.js';
import type { SyncTargetCache } from './cache.js';
import { HIDDEN, parseIdentity, UNREAD, type Identity } from './identity.js';
import type { Observation } from './observation.js';
import { PushSession } from './push-session.js';
import { maxReusesAmong } from './read-facts.js';
import { parseStoredKubeconfig, type StoredKubeconfig } from './stored-kubeconfig.js';

/** At least 40 members a second get their first probe, even if all of them hang. */
const FIRST_PROBES = { atOnce: 4, limitMs: 100 };
/** Only members that have answered ask for one of these. */
const FIRST_PASSES = { atOnce: 16, limitMs: 2000, longestMs: 20_000 };

export interface SyncTargetOptions {
  /** The operator's, where the kubeconfig Secrets are. */
  readonly namespace: string;
  readonly providers: readonly Provider[];
  readonly pruneDelayMs?: number;
  readonly undelivered: (cluster: string) => readonly UndeliveredPolicy[];
}

/** What is known of each member, and the sessions behind that. Calls for one name must not overlap. */
export class Members {
  readonly #hub: HubContext;
  readonly #cache: SyncTargetCache;
  readonly #options: SyncTargetOptions;
  readonly #onChange: (name: string) => void;
  readonly #sessions = new Map<string, PushSession>();
  readonly #agents = new Map<string, AgentHeartbeat>();
  readonly #turns: { readonly takeProbeTurn: TakeTurn; readonly takeTurn: TakeTurn };

  constructor(
    hub: HubContext,
    cache: SyncTargetCache,
    options: SyncTargetOptions,
    onChange: (name: string) => void,
  ) {
    this.#hub = hub;
    this.#cache = cache;
    this.#options = options;
    this.#onChange = onChange;
    const { clock } = hub.runtime;
    this.#turns = {
      takeProbeTurn: startTurns(clock, FIRST_PROBES),
      takeTurn: startTurns(clock, FIRST_PASSES),
    };
  }

  get footprint(): number {
    return [...this.#sessions.values()].reduce((sum, { footprint }) => sum + footprint, this.#agents.size);
  }

  /** Never waits for the member. `undefined` while it is too early to tell. */
  async observe(target: SyncTarget): Promise<Observation | undefined> {
    const problem = cellsProblem(target.cells);
    if (problem) return this.#reportProblem(target.name, { state: 'InvalidSpec', message: problem });
    return target.mode === 'Agent' ? this.#observeAgent(target) : this.#observePushed(target);
  }

  /** Which cluster is behind the observation that `observe` has just given. */
  identify({ name, mode }: SyncTarget, observed: Observation | undefined): Identity {
    if (mode === 'Push') return this.#sessions.get(name)?.identity ?? UNREAD;
    const stated = this.#cache.leases.store.get(keyOf({ namespace: name, name: HEARTBEAT_LEASE }))?.memberId;
    if (stated !== undefined) return parseIdentity(stated);
    // An agent of an earlier release is ready without having stated an id.
    return observed?.state === 'Ready' ? HIDDEN : UNREAD;
  }

  /** An agent keeps its verdicts current while the operator is away, so its heartbeats confirm them all at once. */
  isConfirmed(replica: SeenReplica): boolean {
    const { namespace: name } = replica;
    return (
      this.#sessions.get(name)?.isConfirmed(replica) ?? this.#agents.get(name)?.confirmsVerdicts ?? false
    );
  }

  /** A session does this itself, between its probes, so that it cannot cross with a syncer that has come back. */
  async silenceUnlessReady(
    name: string,
    observation: Observation | undefined,
    signal: AbortSignal,
  ): Promise<void> {
    if (!observation || observation.state === 'Ready' || this.#sessions.has(name)) return;
    await markSilent(this.#hub.client, name, this.#hub.runtime.clock.now(), signal);
  }

  /** When to look again although nothing has changed. */
  nextLookMs({ name, heartbeatSeconds }: SyncTarget): number {
    const remainingMs = this.#agents.get(name)?.remainingMs(heartbeatSeconds) ?? Infinity;
    return remainingMs > 0 ? remainingMs : heartbeatSeconds * 1000;
  }

  async drop(name: string): Promise<void> {
    this.#agents.delete(name);
    await this.#endSession(name);
  }

  async stop(): Promise<void> {
    this.#agents.clear();
    await Promise.all([...this.#sessions.keys()].map((name) => this.#endSession(name)));
  }

  async #observeAgent({ name, heartbeatSeconds }: SyncTarget): Promise<Observation | undefined> {
    await this.#endSession(name);
    const lease = this.#cache.leases.store.get(keyOf({ namespace: name, name: HEARTBEAT_LEASE }));
    const agent = this.#agents.get(name) ?? new AgentHeartbeat(this.#hub.runtime.clock, lease);
    this.#agents.set(name, agent);
    return agent.observe(lease, heartbeatSeconds);
  }

  async #observePushed(target: SyncTarget): Promise<Observation | undefined> {
    const { name, secretName = '' } = target;
    const { namespace, ...syncing } = this.#options;
    const secretKey = keyOf({ namespace, name: secretName });
    const secret = this.#cache.secrets.store.get(secretKey);
    if (!secret?.kubeconfig) {
      const message = `There is no Secret ${secretKey} with the key ${KUBECONFIG_KEY}.`;
      return this.#reportProblem(name, { state: 'InvalidKubeconfig', message });
    }
    const session = this.#sessions.get(name);
    if (session?.follow(target, secret)) return session.observation;

    let kubeconfig: StoredKubeconfig;
    try {
      kubeconfig = parseStoredKubeconfig(secret.kubeconfig);
    } catch (error) {
      return this.#reportProblem(name, { state: 'InvalidKubeconfig', message: messageOf(error) });
    }
    if (session?.takeToken(target, secret, kubeconfig)) return session.observation;
    await this.drop(name);
    const onChange = (): void => this.#onChange(name);
    const maxReuses = (): number => maxReusesAmong(this.#sessions.size);
    this.#sessions.set(
      name,
      new PushSession(this.#hub, {
        ...syncing,
        target,
        secret,
        kubeconfig,
        onChange,
        maxReuses,
        turns: this.#turns,
      }),
    );
    return undefined;
  }

  async #reportProblem(name: string, observation: Observation): Promise<Observation> {
    await this.drop(name);
    return observation;
  }

  async #endSession(name: string): Promise<void> {
    const session = this.#sessions.get(name);
    this.#sessions.delete(name);
    await session?.stop();
  }
}
