import type { JsonObject } from '../api/json.js';
import { SECRETS } from '../api/resources.js';
import { parseTime } from '../api/time.js';
import { MAX_RETRY_GAP_MS, type HubContext } from '../hub/hub-context.js';
import { hasStatus } from '../kube/errors.js';
import type { Change } from '../runtime/cache/store.js';
import { Component } from '../runtime/component.js';
import { Controller, DONE, requeueAfter, type Outcome } from '../runtime/controller.js';
import { Priority } from '../runtime/work-queue.js';
import { Announcer } from './announcer.js';
import { generateEncryptionKey } from './cipher.js';
import type { KeyCache } from './key-cache.js';
import { withNewKey, withPreviousKey, type KeySecret } from './key-secret.js';
import { decideRotation } from './rotation.js';

interface RotationOptions {
  readonly periodMs: number;
  readonly concurrency: number;
}

/** Rotates the key in each cluster's namespace when it is due. A copy from another hub is left alone. */
export class KeyRotationController extends Component {
  readonly #hub: HubContext;
  readonly #keys: KeyCache;
  readonly #periodMs: number;
  readonly #announcer: Announcer;
  readonly #controller: Controller;
  /** The new key of a rotation whose write has had no answer, so that it is announced if it did land. */
  readonly #unannounced = this.counted(new Map<string, Buffer>());

  constructor(hub: HubContext, keys: KeyCache, { periodMs, concurrency }: RotationOptions) {
    super();
    this.#hub = hub;
    this.#keys = keys;
    this.#periodMs = periodMs;
    this.#announcer = this.own(new Announcer(hub));
    this.#controller = this.own(
      new Controller(hub.runtime, {
        name: 'policy-encryption-keys',
        concurrency,
        maxBackoffMs: MAX_RETRY_GAP_MS,
        reconcile: (cluster, { signal }) => this.#reconcile(cluster, signal),
      }),
    );
    this.#reportAges();
    this.listen(keys.informer.store, (change) => this.#onSecret(change), { replay: true });
    this.#controller.watch(hub.cache.clusters.store, ({ key, before, after }) =>
      before && after ? [] : [key],
    );
  }

  #reportAges(): void {
    const { cache, runtime } = this.#hub;
    const { metrics, clock } = runtime;
    this.own(
      metrics.gauge(
        'policy_propagator_encryption_key_rotation_period_seconds',
        'How old a key may get.',
        [],
        (gauge) => gauge.set(this.#periodMs / 1000),
      ),
    );
    this.own(
      metrics.gauge(
        'policy_propagator_encryption_key_age_seconds',
        "Time since a cluster's key was last rotated.",
        ['cluster'],
        (gauge) => {
          for (const { namespace: cluster, lastRotated } of this.#keys.informer.store.values()) {
            const rotatedAt = cache.isClusterNamespace(cluster) ? parseTime(lastRotated) : undefined;
            if (rotatedAt !== undefined)
              gauge.set({ cluster }, Math.max(Math.round((clock.now() - rotatedAt) / 1000), 0));
          }
        },
      ),
    );
  }

  #onSecret({ after, latest: { namespace: cluster }, priority }: Change<KeySecret>): void {
    this.#controller.queue.add(cluster, priority);
    const rotatedByUs =
      after !== undefined && this.#unannounced.get(cluster)?.toString('base64') === after.key;
    if (rotatedByUs || !after) this.#unannounced.delete(cluster);
    const changedByHand =
      after?.rotationDisabled && priority !== Priority.replay && this.#hub.cache.isClusterNamespace(cluster);
    if (rotatedByUs || changedByHand) this.#announcer.announce(cluster, after.lastRotated);
  }

  async #reconcile(cluster: string, signal: AbortSignal): Promise<Outcome> {
    const { cache, runtime } = this.#hub;
    const secret = this.#keys.of(cluster);
    if (!secret || !cache.isClusterNamespace(cluster)) return DONE;

    const now = runtime.clock.now();
    const decision = decideRotation(secret, now, this.#periodMs);
    if (decision.action !== 'rotate') this.#unannounced.delete(cluster);
    switch (decision.action) {
      case 'leave':
        return DONE;
      case 'wait':
        return requeueAfter(decision.remainingMs);
      case 'clear-previous':
        await this.#write(cluster, withPreviousKey(secret, ''), signal);
        return DONE;
      case 'rotate': {
        // A retry offers the same key, so whichever attempt landed is recognised as ours.
        const key = this.#unannounced.get(cluster) ?? generateEncryptionKey();
        this.#unannounced.set(cluster, key);
        await this.#write(cluster, withNewKey(secret, key, decision.previousKey, now), signal);
        runtime.log.info({ cluster, reason: decision.reason }, 'Rotated an encryption key');
        return DONE;
      }
    }
  }

  /** The write holds only for the version that was decided on, so one cause gives one rotation. */
  async #write(cluster: string, secret: JsonObject, signal: AbortSignal): Promise<void> {
    try {
      this.#keys.informer.record(await this.#hub.client.update(SECRETS, secret, { signal }));
    } catch (error) {
      if (hasStatus(error, 404, 409)) await this.#keys.refresh(cluster, signal);
      throw error;
    }
  }
}
