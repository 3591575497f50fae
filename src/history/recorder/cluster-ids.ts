import { CLUSTER_ID_CLAIM } from '../../api/cluster-claims.js';
import { isJsonArray, stringAt, valueAt } from '../../api/json.js';
import type { CachedObject } from '../../hub/cached-object.js';
import type { HubContext } from '../../hub/hub-context.js';
import { Component } from '../../runtime/component.js';
import { Controller, DONE, requeueAfter, type Outcome } from '../../runtime/controller.js';
import type { Database } from '../database/database.js';
import { UNKNOWN_CLUSTER_ID, type ClusterIdentity } from '../event.js';
import { clusterEntry, type Catalog } from '../store/catalog.js';
import { assignClusterIds } from '../store/cluster-ids.js';
import { isolateRefusals } from '../store/isolate.js';
import type { Observation } from './observation.js';

const PASS = 'all';
const MAX_CLUSTERS = 500;

function clusterIdOf(cluster: CachedObject | undefined): string {
  const claims = valueAt(cluster?.object, 'status', 'clusterClaims');
  const claim = isJsonArray(claims)
    ? claims.find((candidate) => stringAt(candidate, 'name') === CLUSTER_ID_CLAIM)
    : undefined;
  return stringAt(claim, 'value') ?? UNKNOWN_CLUSTER_ID;
}

/** Knows each cluster's id, and gives it to the events that were stored before the cluster had one. */
export class ClusterIds extends Component {
  readonly #hub: HubContext;
  readonly #database: Database;
  readonly #catalog: Catalog;
  readonly #controller: Controller;
  /** The clusters with an id that may have events without it. */
  readonly #pending = this.counted(new Set<string>());
  #epoch: number | undefined;

  constructor(hub: HubContext, database: Database, catalog: Catalog) {
    super();
    this.#hub = hub;
    this.#database = database;
    this.#catalog = catalog;
    this.#controller = this.own(
      new Controller(hub.runtime, {
        name: 'history-cluster-ids',
        concurrency: 1,
        maxBackoffMs: 5000,
        reconcile: () => this.#assign(),
      }),
    );
    this.listen(database, () => this.#onDatabase());
    this.listen(hub.cache.clusters.store, ({ key, before, after }) => {
      if (!after) this.#pending.delete(key);
      else if (clusterIdOf(before) !== clusterIdOf(after)) this.review(key);
    });
    this.#onDatabase();
  }

  identityOf(name: string): ClusterIdentity {
    return { name, clusterId: clusterIdOf(this.#hub.cache.clusters.store.get(name)) };
  }

  /**
   * For observations that are about to be stored. It gives them the ids that have arrived since they were made,
   * and gives those ids to the clusters' rows, so that no cluster gets a second row for want of an id.
   */
  async identify(observations: readonly Observation[]): Promise<Observation[]> {
    const withoutRow = new Map<string, ClusterIdentity>();
    const identified = observations.map((observation) => {
      const { updates, replica } = observation;
      const identity = this.identityOf(replica.cluster);
      if (!updates || identity.clusterId === UNKNOWN_CLUSTER_ID) return observation;
      const cluster = updates.lacksClusterId ? clusterEntry(identity) : updates.cluster;
      if (this.#catalog.peek(cluster) === undefined) withoutRow.set(identity.name, identity);
      return { ...observation, updates: { ...updates, cluster, lacksClusterId: false } };
    });
    await this.#store([...withoutRow.values()]);
    return identified;
  }

  /** For when the cluster may have events under `unknown`. */
  review(name: string): void {
    if (!this.#database.configured || this.identityOf(name).clusterId === UNKNOWN_CLUSTER_ID) return;
    this.#pending.add(name);
    this.#controller.queue.add(PASS);
  }

  #onDatabase(): void {
    const { configured, writable, epoch } = this.#database;
    if (!configured) this.#epoch = undefined;
    if (!writable) return;
    if (epoch !== this.#epoch) for (const name of this.#hub.cache.clusters.store.keys()) this.review(name);
    this.#epoch = epoch;
    if (this.#pending.size > 0) this.#controller.queue.add(PASS);
  }

  async #assign(): Promise<Outcome> {
    if (!this.#database.writable) return DONE;
    const names = [...this.#pending].slice(0, MAX_CLUSTERS);
    for (const name of names) this.#pending.delete(name);
    const clusters = names
      .map((name) => this.identityOf(name))
      .filter(({ clusterId }) => clusterId !== UNKNOWN_CLUSTER_ID);
    try {
      await this.#store(clusters);
    } catch (error) {
      for (const name of names) this.review(name);
      throw error;
    }
    return this.#pending.size > 0 ? requeueAfter(0) : DONE;
  }

  #store(clusters: readonly ClusterIdentity[]): Promise<void> {
    return isolateRefusals(
      clusters,
      (some) => this.#write(some),
      ({ name }, error) =>
        this.#hub.runtime.log.warn({ cluster: name, error }, "Cannot store the cluster's id"),
    );
  }

  async #write(clusters: readonly ClusterIdentity[]): Promise<void> {
    const hasMore = await this.#database.write('catalog', this.#database.epoch, (client) =>
      assignClusterIds(client, clusters),
    );
    for (const { name } of clusters) {
      // That row may now be this cluster's, and a later cluster of the same name must not write to it.
      this.#catalog.forget(clusterEntry({ name, clusterId: UNKNOWN_CLUSTER_ID }));
      if (hasMore) this.review(name);
    }
  }
}
