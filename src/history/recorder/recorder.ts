import { messageOf } from '../../api/errors.js';
import type { JsonObject } from '../../api/json.js';
import { keyOf, metadataOf, nameFromKey, versionOf } from '../../api/object.js';
import { rootNameOf } from '../../api/policy.js';
import { POLICIES } from '../../api/resources.js';
import { LABELS } from '../../api/well-known.js';
import type { HubContext } from '../../hub/hub-context.js';
import { sleep } from '../../runtime/clock.js';
import { Component } from '../../runtime/component.js';
import { Controller, DONE, type Outcome } from '../../runtime/controller.js';
import { isAborted, sharedAbortController, unlessAborted } from '../../runtime/signals.js';
import type { Database } from '../database/database.js';
import type { HistoryMetrics } from '../metrics.js';
import type { Catalog } from '../store/catalog.js';
import { readReplicasInForce } from '../store/latest.js';
import { ClusterIds } from './cluster-ids.js';
import { ObservationWriter } from './observation-writer.js';
import { describeReplica } from './observation.js';
import { observe } from './observe.js';
import type { SpecSecrets } from './spec-secrets.js';
import { templateSecretsAfter, type TemplateSecrets } from './template-secrets.js';

const SWEEP = 'all';
const MAX_REPLAY_WAIT_MS = 60_000;
const FLUSH_MS = 5000;

interface RecorderOptions {
  readonly database: Database;
  readonly catalog: Catalog;
  readonly metrics: HistoryMetrics;
  readonly secrets: SpecSecrets;
  /** A cluster's key, and then its previous one. */
  readonly keysOf: (cluster: string) => readonly Uint8Array[];
  /** Whether replicas are still being built. Until the first time that they are not, specs are not known. */
  readonly isBuilding: () => boolean;
  readonly retentionMs?: number;
  readonly bufferBytes?: number;
}

/** Fingerprints of what a replica showed when we last looked. */
interface Seen {
  readonly uid: string;
  readonly handedOn: readonly number[];
  /** There was no room for these. They are lost if they leave the status before a sweep comes by. */
  readonly dropped: readonly number[];
  readonly secrets: TemplateSecrets;
}

interface IdsAtStart {
  readonly generation: number;
  readonly ids: readonly number[];
}

/**
 * Records what replicas report, as the watch shows it. Whatever the watch or the buffer may have missed is made
 * up for by a sweep, which compares the whole hub with the database.
 */
export class Recorder extends Component {
  readonly #hub: HubContext;
  readonly #options: RecorderOptions;
  readonly #clusterIds: ClusterIds;
  readonly #writer: ObservationWriter;
  readonly #sweeps: Controller;
  readonly #seen = this.counted(new Map<string, Seen>());
  /** By replica, until its first look: the policy ids that it carried before this process could rewrite it. */
  readonly #idsAtStart = this.counted(new Map<string, IdsAtStart>());
  readonly #abort = sharedAbortController();
  readonly #replayed: Promise<void>;
  #replaying = true;
  #epoch: number | undefined;

  constructor(hub: HubContext, options: RecorderOptions) {
    super();
    const { database, catalog, metrics, bufferBytes } = options;
    this.#hub = hub;
    this.#options = options;
    this.counted(options.secrets);
    for (const policy of hub.cache.policies.store.values()) {
      const ids =
        policy.kind === 'replica' &&
        policy.templateIds?.flatMap((carried) => (carried ? [Number(carried.id)] : []));
      if (ids) this.#idsAtStart.set(keyOf(policy), { generation: policy.generation, ids });
    }
    this.#clusterIds = this.counted(new ClusterIds(hub, database, catalog));
    this.#writer = new ObservationWriter(database, catalog, metrics, bufferBytes, this.#clusterIds);
    this.#sweeps = this.own(
      new Controller(hub.runtime, {
        name: 'history-sweep',
        concurrency: 1,
        maxBackoffMs: 5000,
        reconcile: (_, { signal }) => this.#sweep(signal),
      }),
    );
    this.#replayed = this.#awaitReplay();
    metrics.countBuffered = () => this.#writer.bufferedEvents;
    this.listen(database, () => this.#onDatabase());
    const removeHandler = hub.cache.policies.addRawEventHandler({
      onEvent: ({ type, object }) => this.#look(object, type === 'DELETED'),
      onList: () => this.#onList(),
    });
    this.own({ stop: removeHandler });
    this.#onDatabase();
  }

  override get footprint(): number {
    return super.footprint + this.#writer.bufferedEvents;
  }

  /** Gives what is buffered a few seconds to be written. */
  override async stop(): Promise<void> {
    const { clock, log } = this.#hub.runtime;
    this.#abort.abort();
    await Promise.all([super.stop(), this.#replayed]);
    const flushed = new AbortController();
    await Promise.race([this.#writer.flush(), sleep(clock, FLUSH_MS, flushed.signal)]);
    flushed.abort();
    this.#writer.stop();
    await this.#clusterIds.stop();
    const count = this.#writer.bufferedEvents;
    if (count > 0)
      log.warn(
        { count },
        'Stopping with events unwritten; the next start recovers those that are still in a status',
      );
  }

  #onDatabase(): void {
    const { database } = this.#options;
    if (!database.configured || database.epoch !== this.#epoch) this.#seen.clear();
    if (!database.writable || database.epoch === this.#epoch) return;
    this.#epoch = database.epoch;
    this.#sweeps.queue.add(SWEEP);
  }

  #onList(): void {
    const { store } = this.#hub.cache.policies;
    this.#options.secrets.keepOnly((key) => store.has(key));
    for (const key of this.#idsAtStart.keys()) if (!store.has(key)) this.#idsAtStart.delete(key);
    for (const [key, { dropped }] of this.#seen) {
      if (store.has(key)) continue;
      this.#seen.delete(key);
      this.#options.metrics.countLoss('overflow', dropped.length, key);
    }
    this.#sweeps.queue.add(SWEEP);
  }

  #look(replica: JsonObject, removed: boolean): void {
    const { database, secrets } = this.#options;
    const version = versionOf(replica);
    const key = keyOf(version);
    try {
      if (database.configured && this.#hub.cache.owns(rootNameOf(version.name)))
        this.#record(key, replica, removed);
    } catch (error) {
      this.#options.metrics.countLoss('unstorable', 1, key, messageOf(error));
    }
    if (!removed) return;
    secrets.forget(key, version.uid);
    this.#idsAtStart.delete(key);
  }

  #record(key: string, replica: JsonObject, removed: boolean): void {
    const { cache, runtime } = this.#hub;
    const { metrics, retentionMs } = this.#options;
    const metadata = metadataOf(replica);
    const { namespace: cluster, name, uid, labels } = metadata;
    const [root, secrets, earlier] = [
      rootNameOf(name),
      this.#options.secrets.of(key, metadata),
      this.#seen.get(key),
    ];
    const isOurs =
      earlier ?? secrets ?? (labels?.[LABELS.rootPolicy] !== undefined && cache.isClusterNamespace(cluster));
    // The first sweep will come by, when the spec is known.
    if (!root || !isOurs || (this.#replaying && !secrets && !removed)) return;

    const now = BigInt(Math.floor(runtime.clock.now())) * 1000n;
    const same = earlier?.uid === uid ? earlier : undefined;
    const known = same?.handedOn ?? [];
    const templateSecrets = templateSecretsAfter(same?.secrets, replica, this.#options.keysOf(cluster));
    const atStart = this.#idsAtStart.get(key);
    const earlierIds = atStart && atStart.generation !== metadata.generation ? atStart.ids : [];
    const { observation, fingerprints, presence, undated } = observe({
      replica,
      root,
      cluster: this.#clusterIds.identityOf(cluster),
      removed,
      at: now,
      secrets,
      templateSecrets: templateSecrets.byTemplate,
      earlierIds: same && same.dropped.length === 0 ? undefined : earlierIds,
      known,
      cutoff: retentionMs === undefined ? undefined : now - BigInt(retentionMs) * 1000n,
    });
    const taken = !observation || this.#writer.push(observation);
    const dropped = taken ? [] : fingerprints.filter((print) => !known.includes(print));
    const rolledOff = earlier?.dropped.filter((print) => !fingerprints.includes(print)) ?? [];
    metrics.countLoss('overflow', rolledOff.length + (removed ? dropped.length : 0), key);
    if (taken) this.#idsAtStart.delete(key);
    if (taken) metrics.countLoss('unstorable', undated, key, 'no usable time');
    else this.#sweeps.queue.add(SWEEP);

    const shown = [...fingerprints, presence];
    if (removed) this.#seen.delete(key);
    else
      this.#seen.set(key, {
        uid,
        handedOn: taken ? shown : shown.filter((print) => known.includes(print)),
        dropped,
        secrets: templateSecrets,
      });
  }

  async #awaitReplay(): Promise<void> {
    const { clock } = this.#hub.runtime;
    const { signal } = this.#abort;
    const deadline = clock.monotonic() + MAX_REPLAY_WAIT_MS;
    do await sleep(clock, 20, signal);
    while (this.#options.isBuilding() && clock.monotonic() < deadline && !signal.aborted);
    this.#replaying = false;
  }

  /** Resolves to false if history has been switched off. */
  async #awaitRoom(signal: AbortSignal): Promise<boolean> {
    const { database } = this.#options;
    while (database.configured && !(database.writable && this.#writer.hasRoom))
      await unlessAborted(this.#writer.progress, signal);
    return database.configured && !isAborted(signal);
  }

  async #sweep(signal: AbortSignal): Promise<Outcome> {
    const { cache, client, runtime } = this.#hub;
    await this.#replayed;
    if (!(await this.#awaitRoom(signal))) return DONE;
    // Read before the list, so that whatever is stored and is not listed has really gone.
    const inForce = await this.#options.database.read(readReplicasInForce);
    const absent = new Map(inForce.map((replica) => [describeReplica(replica), replica]));
    for await (const { items } of client.pages(POLICIES, { labelSelector: LABELS.rootPolicy, signal })) {
      for (const replica of items) {
        if (!(await this.#awaitRoom(signal))) return DONE;
        const listed = versionOf(replica);
        absent.delete(keyOf(listed));
        // Any other version is the watch's to report, in its order.
        if (cache.policies.store.get(keyOf(listed))?.resourceVersion === listed.resourceVersion)
          this.#look(replica, false);
      }
    }
    for (const [key, replica] of absent) {
      if (!cache.owns(rootNameOf(nameFromKey(key).name))) continue;
      if (!(await this.#awaitRoom(signal))) return DONE;
      if (!cache.policies.store.has(key))
        this.#writer.push({
          replica,
          at: BigInt(Math.floor(runtime.clock.now())) * 1000n,
          present: 'removed',
        });
    }
    return DONE;
  }
}
