import { messageOf } from '../../api/errors.js';
import { deferred, type Deferred } from '../../runtime/deferred.js';
import { DatabaseUnavailableError } from '../backend.js';
import { isDataError } from '../database/refusals.js';
import type { Database } from '../database/database.js';
import { lock } from '../database/locks.js';
import type { HistoryMetrics } from '../metrics.js';
import type { Catalog } from '../store/catalog.js';
import { insertEvents } from '../store/events.js';
import { readLatest } from '../store/latest.js';
import type { ClusterIds } from './cluster-ids.js';
import { decideEvents, needsLatest, type RowIds } from './decide.js';
import {
  bytesOf,
  describeReplica,
  eventCountOf,
  withheldWhere,
  type Observation,
  type TemplateUpdate,
} from './observation.js';

const DEFAULT_BUFFER_BYTES = 32 * 1024 * 1024;
const BATCH = { events: 1000, bytes: 4 * 1024 * 1024 };

interface Batch {
  readonly observations: Observation[];
  events: number;
  bytes: number;
  /** Once it is being written, nothing is added. */
  sealed: boolean;
  /** Its last attempt, which may have committed although no answer came. */
  attempt?: { readonly epoch: number; readonly serial: number };
}

function batchOf(observations: Observation[], sealed: boolean): Batch {
  const total = (measure: (observation: Observation) => number): number =>
    observations.reduce((sum, observation) => sum + measure(observation), 0);
  return { observations, events: total(eventCountOf), bytes: total(bytesOf), sealed };
}

/** Writes observations in order and in batches, and holds them, up to a bound, while the database is away. */
export class ObservationWriter {
  readonly #database: Database;
  readonly #catalog: Catalog;
  readonly #clusterIds: ClusterIds | undefined;
  readonly #metrics: HistoryMetrics;
  readonly #maxBytes: number;
  readonly #batches: Batch[] = [];
  readonly #unsubscribe: () => void;
  #bytes = 0;
  #writing: Promise<void> | undefined;
  #progress: Deferred<void> = deferred();

  constructor(
    database: Database,
    catalog: Catalog,
    metrics: HistoryMetrics,
    maxBytes = DEFAULT_BUFFER_BYTES,
    clusterIds?: ClusterIds,
  ) {
    this.#database = database;
    this.#catalog = catalog;
    this.#clusterIds = clusterIds;
    this.#metrics = metrics;
    this.#maxBytes = maxBytes;
    this.#unsubscribe = database.subscribe(() => this.#start());
  }

  get bufferedEvents(): number {
    return this.#batches.reduce((sum, { events }) => sum + events, 0);
  }

  /** Whether a caller that can wait should go on. It leaves room for those that cannot. */
  get hasRoom(): boolean {
    return this.#bytes < this.#maxBytes / 4;
  }

  /** Resolves when a batch has been written, or the database has come or gone. */
  get progress(): Promise<void> {
    return this.#progress.promise;
  }

  /** Returns false, and takes nothing, if the buffer is full. */
  push(observation: Observation): boolean {
    const bytes = bytesOf(observation);
    if (this.#bytes > 0 && this.#bytes + bytes > this.#maxBytes) return false;
    let batch = this.#batches.at(-1);
    if (!batch || batch.sealed || batch.events >= BATCH.events || batch.bytes >= BATCH.bytes)
      this.#batches.push((batch = batchOf([], false)));
    batch.observations.push(observation);
    batch.events += eventCountOf(observation);
    batch.bytes += bytes;
    this.#bytes += bytes;
    if (!this.#writing && this.#database.writable) this.#start();
    return true;
  }

  /** Resolves when all is written, or the database is away. */
  async flush(): Promise<void> {
    while (this.#writing) await this.#writing;
  }

  stop(): void {
    this.#unsubscribe();
  }

  #start(): void {
    this.#signalProgress();
    if (!this.#database.configured && !this.#writing) this.#bytes = this.#batches.length = 0;
    if (this.#writing || !this.#database.writable || this.#batches.length === 0) return;
    this.#writing = this.#drain().finally(() => {
      this.#writing = undefined;
      this.#start();
    });
  }

  async #drain(): Promise<void> {
    for (let batch = this.#batches[0]; batch; batch = this.#batches[0]) {
      batch.sealed = true;
      try {
        await this.#write(batch);
      } catch (error) {
        if (error instanceof DatabaseUnavailableError) return;
        const { observations } = batch;
        if (isDataError(error) && observations.length > 1) {
          const halves = [
            observations.slice(0, observations.length >> 1),
            observations.slice(observations.length >> 1),
          ];
          this.#batches.splice(0, 1, ...halves.map((half) => batchOf(half, true)));
          continue;
        }
        for (const lost of observations)
          this.#metrics.countLoss(
            'unstorable',
            eventCountOf(lost),
            describeReplica(lost.replica),
            messageOf(error),
          );
      }
      this.#batches.shift();
      this.#bytes -= batch.bytes;
      this.#signalProgress();
    }
  }

  async #write(batch: Batch): Promise<void> {
    const { epoch } = this.#database;
    const identified = (await this.#clusterIds?.identify(batch.observations)) ?? batch.observations;
    const observations = await this.#withoutUnseenSecrets(identified);
    const rowIds = await this.#resolveIds(observations, epoch);
    const outcome = await this.#database.write('recorder', epoch, async (client, serial) => {
      // Deciding again on top of its own result could add a removal after a later report.
      if (batch.attempt?.epoch === epoch && serial > batch.attempt.serial) return undefined;
      batch.attempt = { epoch, serial };
      await lock(client, 'events');
      const latest = await readLatest(
        client,
        observations.filter(needsLatest).map(({ replica }) => replica),
      );
      const { rows, gaps } = decideEvents(observations, latest, (_, template) => rowIds.get(template));
      return { gaps, ids: await insertEvents(client, rows) };
    });

    this.#metrics.stored.inc({ source: 'hub' }, outcome?.ids.filter((id) => id !== undefined).length ?? 0);
    for (const replica of outcome?.gaps ?? []) this.#metrics.countLoss('gap', 1, describeReplica(replica));
    for (const { replica, updates } of observations) {
      // The id may have arrived during the write.
      if (updates?.lacksClusterId) this.#clusterIds?.review(replica.cluster);
      const refused = updates?.templates.filter((template) => !rowIds.has(template)) ?? [];
      this.#metrics.countLoss(
        'unstorable',
        refused.reduce((sum, { reports }) => sum + Math.max(reports.length, 1), 0),
        describeReplica(replica),
      );
    }
  }

  async #withoutUnseenSecrets(observations: readonly Observation[]): Promise<Observation[]> {
    const templates = observations.flatMap(({ updates }) => updates?.templates ?? []);
    const facts = await this.#catalog.secretsOf(templates.flatMap(({ unseenIds = [] }) => unseenIds));
    return observations.map((observation) => withheldWhere(observation, (id) => facts.has(id)));
  }

  /** A template is absent from the result if the server refuses one of its rows. */
  async #resolveIds(
    observations: readonly Observation[],
    epoch: number,
  ): Promise<Map<TemplateUpdate, RowIds>> {
    const allUpdates = observations.flatMap(({ updates }) => updates ?? []);
    const claimed = await this.#catalog.describe(
      'policies',
      allUpdates.flatMap(({ templates }) => templates.flatMap(({ claimedId }) => claimedId ?? [])),
    );
    const honoured = ({ claimedId, name }: TemplateUpdate): number | undefined =>
      claimedId !== undefined && claimed.get(claimedId)?.name === name ? claimedId : undefined;
    const entries = allUpdates.flatMap(({ cluster, parent, templates }) => [
      cluster,
      parent,
      ...templates.flatMap((template) => (honoured(template) ? [] : [template.policy])),
    ]);
    const ids = await this.#catalog.resolve(entries, epoch);

    const rowIds = new Map<TemplateUpdate, RowIds>();
    for (const { cluster, parent, templates } of allUpdates) {
      for (const template of templates) {
        const [clusterId, parentId, policyId] = [
          ids.get(cluster.key),
          ids.get(parent.key),
          honoured(template) ?? ids.get(template.policy.key),
        ];
        if (typeof clusterId === 'number' && typeof parentId === 'number' && typeof policyId === 'number')
          rowIds.set(template, { clusterId, parentId, policyId });
      }
    }
    return rowIds;
  }

  #signalProgress(): void {
    this.#progress.resolve();
    this.#progress = deferred();
  }
}
