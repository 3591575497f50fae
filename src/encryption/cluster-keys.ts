import { messageOf } from '../api/errors.js';
import type { ObjectName } from '../api/object.js';
import { SECRETS } from '../api/resources.js';
import { KEY_SECRET_NAME } from '../api/well-known.js';
import type { HubContext } from '../hub/hub-context.js';
import { isConflict } from '../kube/errors.js';
import type { Timer } from '../runtime/clock.js';
import { Component } from '../runtime/component.js';
import { generateEncryptionKey, isValidKey } from './cipher.js';
import type { KeyCache } from './key-cache.js';
import { newKeySecret } from './key-secret.js';

/** Long enough for someone who deletes the Secret to put their own in its place. */
const DELETION_GRACE_MS = 5000;

/** There is no key to encrypt with for now. The replica stays as it is. */
class KeyUnavailableError extends Error {
  readonly code = 'ERR_KEY_UNAVAILABLE';
}

/** Hands out each cluster's key, and makes one the first time that it is needed. */
export class ClusterKeys extends Component {
  readonly #hub: HubContext;
  readonly #cache: KeyCache;
  readonly #creating = this.counted(new Map<string, Promise<void>>());
  readonly #graces = this.counted(new Map<string, Timer>());

  /** `onChange` is told when a cluster has another key, and when a deleted one may be replaced. */
  constructor(hub: HubContext, cache: KeyCache, onChange: (cluster: string) => void) {
    super();
    this.#hub = hub;
    this.#cache = cache;
    this.listen(cache.informer.store, ({ before, after, latest: { namespace: cluster } }) => {
      this.#endGrace(cluster);
      if (after) {
        if (before?.key !== after.key) onChange(cluster);
        return;
      }
      const timer = hub.runtime.clock.after(DELETION_GRACE_MS, () => {
        this.#endGrace(cluster);
        onChange(cluster);
      });
      this.#graces.set(cluster, timer);
    });
  }

  override stop(): Promise<void> {
    for (const cluster of this.#graces.keys()) this.#endGrace(cluster);
    return super.stop();
  }

  /** The cluster's key in base64, for a replica of `root`. Throws while there is none to encrypt with. */
  async obtain(cluster: string, root: ObjectName, signal: AbortSignal): Promise<string> {
    try {
      await this.#ensure(cluster, signal);
    } catch (error) {
      if (error instanceof KeyUnavailableError && !signal.aborted) this.#hub.metrics.countFailure(root);
      throw error;
    }
    return this.#current(cluster);
  }

  /** Creates the Secret if it is missing. Concurrent callers, here or elsewhere, settle on one key. */
  async #ensure(cluster: string, signal: AbortSignal): Promise<void> {
    if (this.#cache.of(cluster) || this.#graces.has(cluster)) return;
    let creating = this.#creating.get(cluster);
    if (!creating) {
      creating = this.#create(cluster, signal).finally(() => this.#creating.delete(cluster));
      this.#creating.set(cluster, creating);
    }
    await creating;
  }

  /** The key in base64. It is an invalid one only where no rotation is going to replace it. */
  #current(cluster: string): string {
    const secret = this.#cache.of(cluster);
    if (!secret)
      throw new KeyUnavailableError(`the Secret ${cluster}/${KEY_SECRET_NAME} was deleted a moment ago`);
    const willBeRotated = !secret.rotationDisabled && this.#hub.cache.isClusterNamespace(cluster);
    if (willBeRotated && !isValidKey(Buffer.from(secret.key, 'base64'))) {
      throw new KeyUnavailableError(
        `the key in the Secret ${cluster}/${KEY_SECRET_NAME} is invalid and is being replaced`,
      );
    }
    return secret.key;
  }

  async #create(cluster: string, signal: AbortSignal): Promise<void> {
    const { client, runtime } = this.#hub;
    try {
      const secret = newKeySecret(cluster, generateEncryptionKey(), runtime.clock.now());
      this.#cache.informer.record(await client.create(SECRETS, secret, { signal }));
    } catch (error) {
      if (isConflict(error)) return this.#cache.refresh(cluster, signal);
      throw new KeyUnavailableError(
        `cannot create the Secret ${cluster}/${KEY_SECRET_NAME}: ${messageOf(error)}`,
        { cause: error },
      );
    }
  }

  #endGrace(cluster: string): void {
    this.#graces.get(cluster)?.cancel();
    this.#graces.delete(cluster);
  }
}
