import { keyOf } from '../api/object.js';
import { rootNameOf } from '../api/policy.js';
import { POLICIES } from '../api/resources.js';
import { ANNOTATIONS } from '../api/well-known.js';
import { MAX_RETRY_GAP_MS, type HubContext } from '../hub/hub-context.js';
import { newWriteAllowance } from '../hub/write-allowance.js';
import { Component } from '../runtime/component.js';
import { Controller, DONE, requeueAfter, type Outcome } from '../runtime/controller.js';
import type { TokenBucket } from '../runtime/token-bucket.js';
import { announcementOf } from './rotation.js';

const CONCURRENCY = 2;

interface Announcing {
  readonly allowance: TokenBucket;
  pending?: string;
}

/**
 * Notes a new key on the roots that encrypt for its cluster, for those who watch the trigger-update
 * annotation. Replicas do not wait for this: they follow their key. Under load the latest value wins.
 */
export class Announcer extends Component {
  readonly #hub: HubContext;
  readonly #controller: Controller;
  readonly #roots = this.counted(new Map<string, Announcing>());

  constructor(hub: HubContext) {
    super();
    this.#hub = hub;
    this.#controller = this.own(
      new Controller(hub.runtime, {
        name: 'policy-encryption-announcements',
        concurrency: CONCURRENCY,
        maxBackoffMs: MAX_RETRY_GAP_MS,
        reconcile: (key, { signal }) => this.#reconcile(key, signal),
      }),
    );
    this.listen(hub.cache.policies.store, ({ key, after }) => {
      if (!after) this.#roots.delete(key);
    });
  }

  announce(cluster: string, lastRotated: string | undefined): void {
    const { cache } = this.#hub;
    for (const policy of cache.policies.store.by('namespace', cluster)) {
      const name =
        policy.kind === 'replica' && policy.iv !== undefined ? rootNameOf(policy.rootLabel) : undefined;
      const key = name && keyOf(name);
      if (!key || !cache.root(key) || !cache.owns(name)) continue;
      const announcing = this.#roots.get(key) ?? { allowance: newWriteAllowance() };
      announcing.pending = announcementOf(cluster, lastRotated);
      this.#roots.set(key, announcing);
      this.#controller.queue.add(key);
    }
  }

  async #reconcile(key: string, signal: AbortSignal): Promise<Outcome> {
    const { cache, client, runtime } = this.#hub;
    const [root, announcing] = [cache.root(key), this.#roots.get(key)];
    const value = announcing?.pending;
    if (!root || !announcing || value === undefined) return DONE;
    if (root.annotations?.[ANNOTATIONS.triggerUpdate] !== value) {
      const waitMs = announcing.allowance.waitMs(runtime.clock.monotonic());
      if (waitMs > 0) return requeueAfter(waitMs);
      const patch = { metadata: { uid: root.uid, annotations: { [ANNOTATIONS.triggerUpdate]: value } } };
      cache.policies.record(await client.patch(POLICIES, root, patch, { signal }));
      announcing.allowance.take(runtime.clock.monotonic());
    }
    if (announcing.pending === value) announcing.pending = undefined;
    return DONE;
  }
}
