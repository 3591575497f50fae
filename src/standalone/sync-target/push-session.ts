import { oncePer } from '../../api/memo.js';
import { SECRETS } from '../../api/resources.js';
import type { SyncTarget } from '../../api/sync-target.js';
import type { SeenReplica } from '../../hub/confirmation.js';
import type { HubContext } from '../../hub/hub-context.js';
import { KubeClient } from '../../kube/client.js';
import { bearerCredentials } from '../../kube/connection.js';
import { withTimeout } from '../../runtime/timeouts.js';
import { dueRenewal, longestCheckGapMs, renewalTimeOf, requestToken } from '../../token/stored-token.js';
import type { Provider } from '../providers/provider.js';
import type { UndeliveredPolicy } from '../syncer/options.js';
import type { TakeTurn } from '../syncer/start-turns.js';
import { markSilent } from '../syncer/unavailable-cluster.js';
import type { KubeconfigSecret } from './cache.js';
import { keptClaimsOf } from './claims.js';
import { admittedIdOf, isAdmitted } from './duplicates.js';
import type { Identity } from './identity.js';
import { MemberLink } from './member-link.js';
import type { Observation } from './observation.js';
import { PROBE_TIMEOUT_MS } from './probe.js';
import { connectionOf, isRenewalOf, kubeconfigData, type StoredKubeconfig } from './stored-kubeconfig.js';

interface PushSessionOptions {
  readonly target: SyncTarget;
  readonly secret: KubeconfigSecret;
  readonly kubeconfig: StoredKubeconfig;
  readonly providers: readonly Provider[];
  readonly pruneDelayMs?: number;
  readonly undelivered: (cluster: string) => readonly UndeliveredPolicy[];
  readonly onChange: () => void;
  readonly maxReuses: () => number;
  readonly turns: { readonly takeProbeTurn: TakeTurn; readonly takeTurn: TakeTurn };
}

/** Each probe asks for these, and decoding the token would be a good part of its cost. */
const timesOf = oncePer(({ token = '' }: StoredKubeconfig) => ({
  checkGapMs: longestCheckGapMs(token),
  renewsAt: renewalTimeOf(token),
}));

/** The hub's own connection to one member, as one account. */
export class PushSession {
  readonly #hub: HubContext;
  readonly #member: KubeClient;
  readonly #link: MemberLink;
  #target: SyncTarget;
  #secret: KubeconfigSecret;
  #kubeconfig: StoredKubeconfig;

  constructor(hub: HubContext, options: PushSessionOptions) {
    const { target, secret, kubeconfig, providers, pruneDelayMs, undelivered, onChange, turns } = options;
    const { client } = hub;
    const { clock, log, metrics } = hub.runtime;
    const cluster = target.name;
    this.#hub = hub;
    this.#target = target;
    this.#secret = secret;
    this.#kubeconfig = kubeconfig;
    const connection = kubeconfig.token
      ? { endpoint: kubeconfig.endpoint, credentials: bearerCredentials(() => this.#kubeconfig.token ?? '') }
      : connectionOf(kubeconfig);
    this.#member = new KubeClient({ ...connection, isSparing: true }, { mayWrite: () => client.mayWrite });
    this.#link = new MemberLink({
      // Without the hub's `outages`, which say nothing about this server.
      runtime: { clock, metrics, log },
      ...turns,
      maxReuses: options.maxReuses,
      cluster,
      hub: client,
      member: this.#member,
      providers,
      pruneDelayMs,
      undelivered: () => Promise.resolve(undelivered(cluster)),
      periodMs: () => Math.min(this.#target.heartbeatSeconds * 1000, timesOf(this.#kubeconfig).checkGapMs),
      admittedId: () => admittedIdOf(this.#target),
      onChange,
      afterProbe: async ({ state }, signal) => {
        if (state !== 'Ready' || this.#link.awaitsAdmission)
          await markSilent(client, cluster, clock.now(), signal);
        if (state === 'Ready') await this.#renew(signal);
      },
    });
    this.#followClaims();
  }

  get observation(): Observation | undefined {
    return this.#link.observation;
  }

  get identity(): Identity {
    return this.#link.identity;
  }

  get footprint(): number {
    return this.#link.footprint;
  }

  isConfirmed(replica: SeenReplica): boolean {
    return this.#link.isConfirmed(replica);
  }

  /** Takes up the latest objects. Returns false if they call for another session. */
  follow(target: SyncTarget, secret: KubeconfigSecret): boolean {
    if (target.uid !== this.#target.uid || secret.kubeconfig !== this.#secret.kubeconfig) return false;
    if (target.heartbeatSeconds !== this.#target.heartbeatSeconds) this.#link.wake();
    this.#target = target;
    this.#secret = secret;
    if (this.#link.awaitsAdmission && isAdmitted(admittedIdOf(target), this.identity)) this.#link.wake();
    this.#followClaims();
    return true;
  }

  /** Like `follow`, for a changed kubeconfig. With a new token for the same account, the syncer keeps running. */
  takeToken(target: SyncTarget, secret: KubeconfigSecret, kubeconfig: StoredKubeconfig): boolean {
    if (target.uid !== this.#target.uid || !isRenewalOf(kubeconfig, this.#kubeconfig)) return false;
    this.#kubeconfig = kubeconfig;
    this.#secret = secret;
    if (this.observation?.state !== 'Ready') this.#link.wake();
    return this.follow(target, secret);
  }

  async stop(): Promise<void> {
    await this.#link.stop();
    await this.#member.close();
  }

  #followClaims(): void {
    const cluster = this.#hub.cache.clusters.store.get(this.#target.name)?.object;
    if (cluster) this.#link.setKeptClaims(keptClaimsOf(cluster));
  }

  /** A Secret without our label is someone else's to renew. */
  async #renew(signal: AbortSignal): Promise<void> {
    const { client, runtime } = this.#hub;
    const { namespace, name, resourceVersion, owner } = this.#secret;
    const now = runtime.clock.now();
    if (owner !== this.#target.name || now < timesOf(this.#kubeconfig).renewsAt) return;
    const subject = dueRenewal(this.#kubeconfig.token ?? '', now);
    if (!subject) return;
    const token = await withTimeout(runtime.clock, PROBE_TIMEOUT_MS, signal, (limited) =>
      requestToken(this.#member, subject, { signal: limited }),
    );
    const patch = { metadata: { resourceVersion }, data: kubeconfigData(this.#kubeconfig.endpoint, token) };
    await client.patch(SECRETS, { namespace, name }, patch, { signal });
  }
}
