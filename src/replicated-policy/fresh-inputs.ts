import { keyOf, metadataOf, type ObjectName } from '../api/object.js';
import { POLICIES } from '../api/resources.js';
import { requiresRollout } from '../api/rollout-requirement.js';
import type { HubContext } from '../hub/hub-context.js';
import type { Plans } from '../placement/plan.js';
import { SharedReads } from '../runtime/shared-reads.js';

/** How long one set of reads serves a fan-out. */
const FRESH_MS = 2000;

/**
 * Watches of different kinds lag each other, so a change can be seen before the rollout, window, exemption or
 * annotation that was applied ahead of it. Before a replica is written or deleted, this reads those into the cache.
 */
export class FreshInputs {
  readonly #hub: HubContext;
  readonly #plans: Plans;
  /** By namespace, and by the key of a root. The windows are in no namespace. */
  readonly #reads: SharedReads<void>;
  /** Monotonic. No read from before this serves again. */
  #notBefore = -Infinity;

  constructor(hub: HubContext, plans: Plans) {
    this.#hub = hub;
    this.#plans = plans;
    this.#reads = new SharedReads(hub.runtime.clock, FRESH_MS);
  }

  get footprint(): number {
    return this.#reads.size;
  }

  /** For a change that makes no new plan, such as one to a replica or to something that a template has read. */
  expire(changedAt: number = this.#hub.runtime.clock.monotonic()): void {
    this.#notBefore = Math.max(this.#notBefore, changedAt);
  }

  /** Resolves once the cache has all that governs the root, as of some time after its latest change. */
  async confirm(root: ObjectName, signal: AbortSignal): Promise<void> {
    const rootKey = keyOf(root);
    const plannedAt = this.#plans.planOf(rootKey)?.madeAt ?? this.#plans.lastRemovalAt;
    const notBefore = Math.max(plannedAt, this.#notBefore);
    try {
      await Promise.all([
        this.#reads.get(root.namespace, notBefore, () => this.#readNamespace(root.namespace, signal)),
        this.#reads.get('', notBefore, () => this.#hub.cache.windows.refreshNamespace('', signal)),
        this.#reads.get(rootKey, notBefore, () => this.#readRoot(root, signal)),
      ]);
    } catch (error) {
      this.expire();
      throw error;
    }
  }

  /** A cluster's labels decide its overrides, its wave and its windows. They are read only where a selector asks for them. */
  async confirmLabels(
    root: ObjectName,
    cluster: string,
    isInWave: boolean,
    signal: AbortSignal,
  ): Promise<void> {
    const { clusters, overrides } = this.#hub.cache;
    const isSelective = overrides.store.by('root', keyOf(root)).some(({ selector }) => selector.length > 0);
    if (isInWave || isSelective) await clusters.refresh({ namespace: '', name: cluster }, signal);
    else await this.confirmWindows(cluster, signal);
  }

  /** Reads the cluster's labels and its zone, if the hub has any window. */
  async confirmWindows(cluster: string, signal: AbortSignal): Promise<void> {
    const { clusters, windows } = this.#hub.cache;
    if (windows.store.size > 0) await clusters.refresh({ namespace: '', name: cluster }, signal);
  }

  stop(): void {
    this.#reads.clear();
  }

  async #readNamespace(namespace: string, signal: AbortSignal): Promise<void> {
    const { rollouts, overrides, sets, namespaces } = this.#hub.cache;
    await Promise.all([
      rollouts.refreshNamespace(namespace, signal),
      overrides.refreshNamespace(namespace, signal),
      sets.refreshNamespace(namespace, signal),
      namespaces.refresh({ namespace: '', name: namespace }, signal),
    ]);
  }

  /** A root's status can list thousands of clusters, so the whole is read only if its annotation has changed. */
  async #readRoot({ namespace, name }: ObjectName, signal: AbortSignal): Promise<void> {
    const { cache, client } = this.#hub;
    const head = await client.get(POLICIES, { namespace, name }, { signal, metadataOnly: true });
    const cached = cache.root(keyOf({ namespace, name }));
    if (head && requiresRollout(metadataOf(head).annotations) !== requiresRollout(cached?.annotations))
      await cache.policies.refresh({ namespace, name }, signal);
  }
}
