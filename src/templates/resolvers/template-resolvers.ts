import { keyOf, nameFromKey, type ObjectName } from '../../api/object.js';
import type { CachedObject } from '../../hub/cached-object.js';
import type { KubeClient } from '../../kube/client.js';
import { Discovery } from '../../kube/discovery.js';
import type { Store } from '../../runtime/cache/store.js';
import { MultiMap } from '../../runtime/multi-map.js';
import type { Runtime } from '../../runtime/runtime.js';
import { Tasks } from '../../runtime/tasks.js';
import { DEFAULT_TOKEN_REFRESH, type TokenRefreshConfig } from '../../token/renewal.js';
import { Account, type AccountOptions, type Unusable } from './account.js';
import type { LookupListener } from './changed-source.js';
import { Kinds } from './kinds.js';
import { LOOKUP_LIMITS, Shares, tooManyAccounts, type LookupLimits } from './limits.js';
import { LookupCache, type TrackedLookups } from './lookup-cache.js';

export interface TemplateResolversOptions {
  readonly runtime: Runtime;
  /** With the operator's own identity. */
  readonly client: KubeClient;
  /** A cache of all ManagedClusters, which then serves the operator's lookups of them. */
  readonly managedClusters?: Store<CachedObject>;
  /** Something that the replica's last render read has changed, or its account has. */
  readonly onChange: LookupListener;
  readonly tokens?: TokenRefreshConfig;
  readonly limits?: Partial<LookupLimits>;
}

export type Resolver = { readonly kind: 'ready'; readonly lookups: TrackedLookups } | Unusable;

/**
 * The default resolver, and one for each ServiceAccount that some replica's templates run as. They share
 * no data and no connection. An account's goes, with its token, when its last replica does.
 */
export class TemplateResolvers {
  readonly #options: AccountOptions;
  readonly #default: LookupCache;
  readonly #accounts = new Map<string, Account>();
  readonly #accountKeyOf = new Map<string, string>();
  readonly #accountKeysByNamespace = new MultiMap<string>();
  /** By namespace, the replicas whose account was one too many. */
  readonly #refused = new MultiMap<string>();
  readonly #stopping: Tasks;

  constructor({
    runtime,
    client,
    managedClusters,
    onChange,
    tokens = DEFAULT_TOKEN_REFRESH,
    limits,
  }: TemplateResolversOptions) {
    const kinds = new Kinds(new Discovery(client, () => runtime.clock.monotonic()), runtime.clock);
    const shares = new Shares({ ...LOOKUP_LIMITS, ...limits });
    this.#options = { runtime, client, kinds, shares, onChange, tokens };
    this.#default = new LookupCache({ runtime, client, kinds, shares, onChange, managedClusters });
    this.#stopping = new Tasks(runtime.log);
  }

  get footprint(): number {
    const accounts = this.#accounts.size + this.#accountKeyOf.size + this.#refused.size;
    return this.#default.footprint + this.#options.shares.footprint + accounts + this.#stopping.size;
  }

  /** For one render of one replica, as the account or, without one, as the operator. */
  async getResolver(replicaKey: string, accountName?: ObjectName): Promise<Resolver> {
    const accountKey = accountName && keyOf(accountName);
    if (this.#accountKeyOf.get(replicaKey) !== accountKey) this.removeReplicatedPolicy(replicaKey);
    if (!accountName || !accountKey) return { kind: 'ready', lookups: this.#default.track(replicaKey) };

    const { limits } = this.#options.shares;
    const { namespace } = accountName;
    this.#accountKeyOf.set(replicaKey, accountKey);
    let account = this.#accounts.get(accountKey);
    if (!account && this.#accountKeysByNamespace.get(namespace).size >= limits.accounts) {
      this.#refused.add(namespace, replicaKey);
      return { kind: 'unusable', transient: false, message: tooManyAccounts(limits) };
    }
    this.#refused.delete(namespace, replicaKey);
    if (!account) this.#accounts.set(accountKey, (account = new Account(accountName, this.#options)));
    this.#accountKeysByNamespace.add(namespace, accountKey);
    account.readers.add(replicaKey);
    const state = await account.state();
    return state.kind === 'ready' ? { kind: 'ready', lookups: state.lookups.track(replicaKey) } : state;
  }

  /** Lets go of all that the replica's templates read. It does no harm to call it again. */
  removeReplicatedPolicy(replicaKey: string): void {
    this.#default.release(replicaKey);
    const accountKey = this.#accountKeyOf.get(replicaKey) ?? '';
    const account = this.#accounts.get(accountKey);
    const { namespace } = nameFromKey(accountKey);
    this.#accountKeyOf.delete(replicaKey);
    this.#refused.delete(namespace, replicaKey);
    if (!account) return;
    account.lookups?.release(replicaKey);
    account.readers.delete(replicaKey);
    if (account.readers.size > 0) return;
    this.#accounts.delete(accountKey);
    this.#accountKeysByNamespace.delete(namespace, accountKey);
    this.#stopping.add(account.stop());
    for (const refused of [...this.#refused.get(namespace)]) this.#options.onChange(refused);
  }

  /** The distinct lookups that are being followed, whatever connections are open for them. */
  getWatchCount(): number {
    return [...this.#accounts.values()].reduce(
      (sum, { lookups }) => sum + (lookups?.lookupCount ?? 0),
      this.#default.lookupCount,
    );
  }

  /** Stops every watch and token renewal, and resolves when they have ended. */
  async waitForShutdown(): Promise<void> {
    for (const account of this.#accounts.values()) this.#stopping.add(account.stop());
    this.#accounts.clear();
    this.#accountKeyOf.clear();
    this.#options.kinds.stop();
    await this.#default.stop();
    await this.#stopping.settled();
  }
}
