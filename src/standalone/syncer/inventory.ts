import { messageOf } from '../../api/errors.js';
import { MultiMap } from '../../runtime/multi-map.js';
import type { SyncerOptions } from './options.js';
import { ReleasedObjects } from './pruning/released-objects.js';
import { listRecords, RecordStore } from './record-store.js';
import { parseRecord, type Stamp, type TemplateRecord } from './records.js';

/**
 * What each template owns, and what templates have given up. It is kept on the member, so that pruning survives a
 * restart with no finalizer on the hub. Losing a record only ever means that less is deleted.
 */
export class Inventory {
  readonly released: ReleasedObjects;
  readonly #options: SyncerOptions;
  readonly #store: RecordStore<TemplateRecord>;
  readonly #namesById = new MultiMap<string>();

  constructor(options: SyncerOptions) {
    this.#options = options;
    this.#store = new RecordStore(options, (record) => this.#shorten(record));
    this.released = new ReleasedObjects(options);
  }

  get size(): number {
    return this.#store.size + this.released.size;
  }

  async load(signal: AbortSignal): Promise<void> {
    const { runtime } = this.#options;
    for (const [name, text] of await listRecords(this.#options, signal)) {
      try {
        const record = parseRecord(text);
        if ('released' in record) {
          this.released.load(name, record);
        } else {
          this.#store.load(name, record);
          this.#namesById.add(record.id, name);
        }
      } catch (error) {
        const context = { configMap: name, error: messageOf(error) };
        runtime.log.error(context, 'Ignoring an inventory record; nothing in it will be pruned');
      }
    }
  }

  stamps(): Stamp[] {
    return [...this.all(), ...this.released.all()];
  }

  /** The record of the template that has this id now. */
  get(id: string): TemplateRecord | undefined {
    return this.withId(id).find(({ withdrawnAt }) => withdrawnAt === undefined);
  }

  /** Includes the records of withdrawn templates. */
  withId(id: string): TemplateRecord[] {
    return [...this.#namesById.get(id)].flatMap((name) => this.#store.get(name) ?? []);
  }

  all(): TemplateRecord[] {
    return this.#store.entries().map(([, record]) => record);
  }

  of(replica: string): TemplateRecord[] {
    return this.#store.entriesOf(replica).map(([, record]) => record);
  }

  replicas(): Set<string> {
    return new Set(this.all().map(({ replica }) => replica));
  }

  /** In memory, until `save`. */
  set(record: TemplateRecord): void {
    const name = this.#store.nameOf(record.replica, record.id);
    this.#store.set(name, record);
    this.#namesById.add(record.id, name);
  }

  /** In memory, until `save`. */
  delete({ replica, id }: TemplateRecord): void {
    const name = this.#store.nameOf(replica, id);
    this.#store.delete(name);
    this.#namesById.delete(id, name);
  }

  /** An object that changes hands is written to its next record before it leaves its last, so a crash loses none. */
  async save(replica: string, signal: AbortSignal): Promise<void> {
    await this.released.save(signal);
    await this.#store.save(replica, signal);
    this.released.completeTakeOvers(replica);
    await this.released.save(signal);
  }

  /** The whole record stays in memory, so only a restart loses what the template owns. */
  #shorten(record: TemplateRecord): TemplateRecord {
    this.#options.runtime.log.warn(
      { policy: record.replica, template: record.id },
      'An inventory record is too large to store; after a restart, the objects in it will not be pruned',
    );
    return { ...record, owned: [], state: undefined };
  }
}

export function newRecord(stamp: Stamp, id: string, replica: string, revision: string): TemplateRecord {
  return { format: 1, ...stamp, id, replica, revision, generation: 1, reported: 0, owned: [] };
}
