import { keyOf, type ObjectName, type StringMap } from '../../api/object.js';
import type { PolicyOverride } from '../../api/override.js';
import { MANAGED_CLUSTERS, POLICIES } from '../../api/resources.js';
import { cachePolicy } from '../../hub/cached-policy.js';
import type { HubContext } from '../../hub/hub-context.js';
import {
  clusterLabels,
  exempts,
  overridesInForce,
  readOverrides,
} from '../../placement/overrides/apply-to-targets.js';
import { PAGE_HOLD_MS } from '../../placement/page-hold.js';
import { resolvePlacement } from '../../placement/resolve.js';
import { inputsOf, pagesOf, readSnapshot, type PlacementSnapshot } from '../../placement/snapshot.js';
import { SharedReads } from '../../runtime/shared-reads.js';

/** How long one set of reads serves a batch of deletes. */
const FRESH_MS = 1000;

interface Wanted {
  readonly clusters: Pick<ReadonlySet<string>, 'has'>;
  /** The root is placed through a Placement with several decision pages. */
  readonly paged: boolean;
}

const NOTHING: Wanted = { clusters: new Set(), paged: false };

/**
 * Caches only propose a delete. Watches of different kinds lag each other, and an agent prunes a cluster's
 * workloads when its replica goes, so the server is asked first. A read that fails confirms nothing.
 */
export class DeleteGuard {
  readonly #hub: HubContext;
  readonly #wanted: SharedReads<Wanted>;
  readonly #snapshots: SharedReads<PlacementSnapshot>;
  readonly #overrides: SharedReads<readonly PolicyOverride[]>;
  /** Each ManagedCluster's labels, if it exists. */
  readonly #clusters: SharedReads<StringMap | undefined>;
  readonly #startedAt: number;

  constructor(hub: HubContext) {
    const { clock } = hub.runtime;
    this.#hub = hub;
    this.#wanted = new SharedReads(clock, FRESH_MS);
    this.#snapshots = new SharedReads(clock, FRESH_MS);
    this.#overrides = new SharedReads(clock, FRESH_MS);
    this.#clusters = new SharedReads(clock, FRESH_MS);
    this.#startedAt = clock.monotonic();
  }

  get footprint(): number {
    return this.#wanted.size + this.#snapshots.size + this.#overrides.size + this.#clusters.size;
  }

  /** Whether reads made after `proposedAt` agree that the root does not want a replica on the cluster. */
  async confirmsUnwanted(
    root: ObjectName,
    cluster: string,
    proposedAt: number,
    signal: AbortSignal,
  ): Promise<boolean> {
    const wanted = await this.#wanted.get(keyOf(root), proposedAt, () =>
      this.#readWanted(root, proposedAt, signal),
    );
    // A cluster that was between two pages when we started has no hold, as we never saw it leave.
    const mayBeMoving = wanted.paged && this.#hub.runtime.clock.monotonic() < this.#startedAt + PAGE_HOLD_MS;
    if (!mayBeMoving && !wanted.clusters.has(cluster)) return true;
    return this.#confirmsExempt(root, cluster, proposedAt, signal);
  }

  /** Whether a read made after `proposedAt` finds the ManagedCluster. */
  async confirmsCluster(name: string, proposedAt: number, signal: AbortSignal): Promise<boolean> {
    return (await this.#readLabels(name, proposedAt, signal)) !== undefined;
  }

  stop(): void {
    this.#wanted.clear();
    this.#snapshots.clear();
    this.#overrides.clear();
    this.#clusters.clear();
  }

  #readLabels(name: string, proposedAt: number, signal: AbortSignal): Promise<StringMap | undefined> {
    return this.#clusters.get(name, proposedAt, async () =>
      clusterLabels(await this.#hub.client.get(MANAGED_CLUSTERS, { name }, { signal })),
    );
  }

  async #confirmsExempt(
    root: ObjectName,
    cluster: string,
    proposedAt: number,
    signal: AbortSignal,
  ): Promise<boolean> {
    const { cache, client, runtime } = this.#hub;
    if (cache.overrides.store.keysBy('root', keyOf(root)).size === 0) return false;
    const [overrides, labels] = await Promise.all([
      this.#overrides.get(root.namespace, proposedAt, () => readOverrides(client, root.namespace, signal)),
      this.#readLabels(cluster, proposedAt, signal),
    ]);
    return overridesInForce(root.name, { overrides, now: runtime.clock.now() }).some((override) =>
      exempts(override, labels),
    );
  }

  /** Either the root or its placement can confirm a delete alone, so the likelier one is read first. */
  async #readWanted(root: ObjectName, proposedAt: number, signal: AbortSignal): Promise<Wanted> {
    if (this.#hub.cache.root(keyOf(root))?.spec.disabled !== false) {
      return (await this.#isEnabledRoot(root, proposedAt, signal))
        ? this.#readPlacement(root, proposedAt, signal)
        : NOTHING;
    }
    const wanted = await this.#readPlacement(root, proposedAt, signal);
    return wanted === NOTHING || !(await this.#isEnabledRoot(root, proposedAt, signal)) ? NOTHING : wanted;
  }

  async #isEnabledRoot(
    { namespace, name }: ObjectName,
    proposedAt: number,
    signal: AbortSignal,
  ): Promise<boolean> {
    const { cache, client } = this.#hub;
    const object = await client.get(POLICIES, { namespace, name }, { signal });
    const root = object && cachePolicy(object);
    if (root?.kind !== 'root' || root.spec.disabled) return false;
    return (
      !cache.isClusterNamespace(namespace) || !(await this.confirmsCluster(namespace, proposedAt, signal))
    );
  }

  async #readPlacement(
    { namespace, name }: ObjectName,
    proposedAt: number,
    signal: AbortSignal,
  ): Promise<Wanted> {
    const snapshot = await this.#snapshots.get(namespace, proposedAt, () =>
      readSnapshot(this.#hub.client, namespace, signal),
    );
    const { targets, entries } = resolvePlacement({ name, disabled: false }, inputsOf(snapshot));
    if (entries.length === 0) return NOTHING;
    return {
      clusters: targets,
      paged: entries.some(({ placement }) => placement && pagesOf(snapshot, placement).length > 1),
    };
  }
}
