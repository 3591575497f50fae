import { KEPT_SETS } from '../../api/cluster-set.js';
import { jsonEqual } from '../../api/json.js';
import type { CachedObject } from '../../hub/cached-object.js';
import { MAX_RETRY_GAP_MS, type HubContext } from '../../hub/hub-context.js';
import type { Change } from '../../runtime/cache/store.js';
import { Component } from '../../runtime/component.js';
import { Controller, DONE, type Outcome } from '../../runtime/controller.js';
import { Priority } from '../../runtime/work-queue.js';
import { clusterOf, placementKeysOf, type SchedulingCache } from './cache.js';
import type { SchedulerPass } from './pass.js';
import { PlacementRunner } from './placement-runner.js';
import { defaultCluster, keepBinding, keepSet, needsDefaults } from './upkeep.js';

export { watchScheduling } from './cache.js';

/** Changes to clusters and scores within this time are decided together. */
const COALESCE_MS = 100;
const UPKEEP_CONCURRENCY = 4;

/** Decides Placements, and keeps cluster sets and their bindings. Only the leader runs one. */
export class Scheduler extends Component {
  readonly #cache: SchedulingCache;
  readonly #placements: PlacementRunner;
  readonly #sets: Controller;
  readonly #bindings: Controller;
  readonly #clusters: Controller;
  /** Its keys, `all` and `details`, each stand for many Placements, so a burst of changes costs one add per change. */
  readonly #fanOut: Controller;

  constructor({ runtime, client, cache: { clusters } }: HubContext, cache: SchedulingCache) {
    super();
    const context = { client, cache, clusters, clock: runtime.clock };
    const upkeep = (name: string, keep: (pass: SchedulerPass, key: string) => Promise<void>): Controller =>
      this.own(
        new Controller(runtime, {
          name,
          concurrency: UPKEEP_CONCURRENCY,
          maxBackoffMs: MAX_RETRY_GAP_MS,
          reconcile: (key, { signal }) => keep({ ...context, signal }, key).then(() => DONE),
        }),
      );
    this.#cache = cache;
    this.#placements = this.own(new PlacementRunner(runtime, context));
    this.#sets = upkeep('cluster-set', keepSet);
    this.#bindings = upkeep('cluster-set-binding', keepBinding);
    this.#clusters = upkeep('cluster-defaults', defaultCluster);
    this.#fanOut = this.own(
      new Controller(runtime, {
        name: 'scheduler-fan-out',
        concurrency: 1,
        reconcile: (key) => this.#spread(key),
      }),
    );

    for (const name of KEPT_SETS.keys()) this.#sets.queue.add(name);
    const replay = { replay: true };
    this.listen(cache.placements.store, ({ key, priority }) => this.#placements.add(key, priority), replay);
    this.listen(
      cache.pages.store,
      ({ before, latest, priority }) => {
        for (const key of [before ?? latest, latest].flatMap(placementKeysOf))
          this.#placements.add(key, priority);
      },
      replay,
    );
    this.listen(
      cache.sets.store,
      ({ key, before, after, priority }) => {
        this.#sets.queue.add(key, priority);
        if (before && after && jsonEqual(before.spec, after.spec) && before.kept === after.kept) return;
        for (const binding of cache.bindings.store.keysBy('set', key))
          this.#bindings.queue.add(binding, priority);
        for (const { namespace } of cache.bindings.store.by('set', key))
          this.#reschedule(namespace, priority);
      },
      replay,
    );
    this.listen(
      cache.bindings.store,
      ({ key, before, after, latest, priority }) => {
        this.#bindings.queue.add(key, priority);
        if (before?.clusterSet !== after?.clusterSet) this.#reschedule(latest.namespace, priority);
      },
      replay,
    );
    this.listen(cache.scores.store, () => this.#fanOut.queue.add('details', Priority.change, COALESCE_MS));
    this.listen(clusters.store, (change) => this.#onCluster(change), replay);
  }

  #reschedule(namespace: string, priority: number): void {
    for (const key of this.#cache.placements.store.keysBy('namespace', namespace))
      this.#placements.add(key, priority);
  }

  #onCluster({ key, before, after, priority }: Change<CachedObject>): void {
    if (after && needsDefaults(after)) this.#clusters.queue.add(key, priority);
    const [old, current] = [before, after].map((cached) => {
      if (!cached) return undefined;
      const { deleting, labels, claims, taints } = clusterOf(cached);
      return { deleting, labels, claims, taints };
    });
    this.#fanOut.queue.add(jsonEqual(old, current) ? 'details' : 'all', priority, COALESCE_MS);
  }

  #spread(scope: string): Outcome {
    const { placements, sets } = this.#cache;
    const keys = scope === 'all' ? placements.store.keys() : placements.store.keysBy('reads', scope);
    for (const key of keys) this.#placements.add(key);
    if (scope === 'all') for (const name of sets.store.keys()) this.#sets.queue.add(name);
    return DONE;
  }
}
