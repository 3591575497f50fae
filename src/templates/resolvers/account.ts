import { messageOf } from '../../api/errors.js';
import { keyOf, versionOf, type ObjectName, type ObjectVersion } from '../../api/object.js';
import { SERVICE_ACCOUNTS } from '../../api/resources.js';
import { bearerCredentials } from '../../kube/connection.js';
import { isNotFound } from '../../kube/errors.js';
import { byName } from '../../kube/paths.js';
import { Informer } from '../../runtime/cache/informer.js';
import { sleep } from '../../runtime/clock.js';
import { ReconnectBackoff } from '../../runtime/reconnect-backoff.js';
import { sharedAbortController, whenAborted, withChildAbort } from '../../runtime/signals.js';
import type { TokenRefreshConfig } from '../../token/renewal.js';
import { getToken } from '../../token/token.js';
import { Deadline } from './deadline.js';
import { isTransient, missingAccount } from './failures.js';
import { LookupCache, type LookupCacheOptions } from './lookup-cache.js';

const MAX_BACKOFF_MS = 5000;

/** Why nothing can be read as an account. A `transient` cause leaves replicas as they are. */
export interface Unusable {
  readonly kind: 'unusable';
  readonly transient: boolean;
  readonly message: string;
}

type AccountState = { readonly kind: 'ready'; readonly lookups: LookupCache } | Unusable;

export interface AccountOptions extends Omit<LookupCacheOptions, 'managedClusters' | 'account'> {
  readonly tokens: TokenRefreshConfig;
}

/**
 * One ServiceAccount's token, connections and lookups. When the account is deleted, recreated or left
 * without a token, all three are thrown away and its readers are told.
 */
export class Account {
  readonly readers = new Set<string>();
  readonly #name: ObjectName;
  readonly #options: AccountOptions;
  readonly #informer: Informer<ObjectVersion>;
  readonly #backoff = new ReconnectBackoff(MAX_BACKOFF_MS);
  readonly #abort = sharedAbortController();
  readonly #running: Promise<unknown>;
  #state: AccountState | undefined;
  #undecided: Deadline;
  /** Aborting it makes the account start over. */
  #round: AbortController | undefined;

  constructor(name: ObjectName, options: AccountOptions) {
    const { runtime, client } = options;
    this.#name = name;
    this.#options = options;
    this.#undecided = this.#newDeadline();
    let watching = false;
    this.#informer = new Informer(runtime, {
      client,
      resource: SERVICE_ACCOUNTS,
      namespace: name.namespace,
      fieldSelector: byName(name.name),
      metadataOnly: true,
      maxBackoffMs: MAX_BACKOFF_MS,
      transform: versionOf,
      onHealth: (failure) => {
        if (watching) return;
        watching = !failure;
        if (failure) this.#enter(this.#failed(failure));
        else this.#round?.abort();
      },
    });
    this.#informer.store.subscribe(({ before, after }) => {
      if (watching && (!before || !after)) this.#round?.abort();
    });
    this.#running = Promise.all([this.#informer.run(this.#abort.signal), this.#run(this.#abort.signal)]);
  }

  get lookups(): LookupCache | undefined {
    return this.#state?.kind === 'ready' ? this.#state.lookups : undefined;
  }

  async state(): Promise<AccountState> {
    while (!this.#state) await this.#undecided.ended;
    return this.#state;
  }

  async stop(): Promise<void> {
    this.#abort.abort();
    await this.#running;
    this.#enter(this.#failed(new Error('the operator is stopping')));
  }

  async #run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) await withChildAbort(signal, (round) => this.#serve((this.#round = round)));
  }

  /** Returns when the round has been aborted, or when it is time for another attempt at a token. */
  async #serve(round: AbortController): Promise<void> {
    const { runtime, client, tokens } = this.#options;
    const { signal } = round;
    if (!this.#informer.synced) return whenAborted(signal);
    if (this.#informer.store.size === 0) {
      this.#enter(this.#missing());
      return whenAborted(signal);
    }

    const onFailedRefresh: TokenRefreshConfig['onFailedRefresh'] = (error, state) => {
      runtime.log.warn({ account: keyOf(this.#name), error: error.message }, 'Cannot renew a token');
      tokens.onFailedRefresh?.(error, state);
      if (state.expired || isNotFound(error)) round.abort();
    };
    let token;
    try {
      token = await getToken(
        client,
        this.#name,
        { ...tokens, onFailedRefresh },
        { signal, clock: runtime.clock },
      );
    } catch (error) {
      if (!signal.aborted) this.#enter(isNotFound(error) ? this.#missing() : this.#failed(error));
      return sleep(runtime.clock, this.#backoff.next(runtime.clock.monotonic()), signal);
    }

    const ownClient = client.withCredentials(bearerCredentials(() => token.current()));
    const lookups = new LookupCache({ ...this.#options, client: ownClient, account: this.#name });
    this.#enter({ kind: 'ready', lookups });
    await token.stopped;
    this.#enter(undefined);
    await lookups.stop();
    await ownClient.close();
  }

  #enter(state: AccountState | undefined): void {
    const previous = this.#state;
    this.#state = state;
    this.#undecided.end();
    if (!state) this.#undecided = this.#newDeadline();
    const same =
      previous?.kind === 'unusable' && state?.kind === 'unusable' && previous.message === state.message;
    // Readers who found no state are waiting for this one, and need not be told.
    if (previous && !same) for (const reader of this.readers) this.#options.onChange(reader);
  }

  #newDeadline(): Deadline {
    return new Deadline(this.#options.runtime.clock, (error) => this.#enter(this.#failed(error)));
  }

  #missing(): Unusable {
    return { kind: 'unusable', transient: false, message: missingAccount(this.#name) };
  }

  #failed(error: unknown): Unusable {
    const message = `failed to set up the template resolver for the service account in hubTemplateOptions.serviceAccountName (${keyOf(this.#name)}): ${messageOf(error)}`;
    return { kind: 'unusable', transient: isTransient(error), message };
  }
}
