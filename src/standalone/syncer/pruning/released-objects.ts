import { Mutex } from '../../../runtime/mutex.js';
import type { OwnedObject } from '../../providers/provider.js';
import type { SyncerOptions } from '../options.js';
import { RecordStore } from '../record-store.js';
import type { ReleaseRecord, TemplateRecord } from '../records.js';

type StoredEntry = ReleaseRecord['released'][number];

/** What this process has learnt of a released object. It is learnt again after a restart. */
interface Progress {
  /** The templates that have been evaluated with the chance to take it over. */
  readonly offeredTo?: readonly string[];
  /** The replica whose template owns it now, until that template's record is saved. */
  readonly takenBy?: string;
  readonly deletion?: 'accepted' | 'refused';
}

/** An object that a template has given up. Each change makes a new one, so identity tells whether it has changed. */
export type Released = Readonly<StoredEntry> & Progress & Pick<TemplateRecord, 'replica' | 'id'>;

/** The objects on one member that wait to be pruned or handed over, by uid and in the order of their release. */
export class ReleasedObjects {
  readonly #options: SyncerOptions;
  readonly #store: RecordStore<ReleaseRecord>;
  readonly #entries = new Map<string, Released>();
  readonly #saving = new Mutex();
  #hasChanged = false;

  constructor(options: SyncerOptions) {
    this.#options = options;
    this.#store = new RecordStore(options);
  }

  get size(): number {
    return this.#entries.size + this.#store.size;
  }

  load(name: string, record: ReleaseRecord): void {
    const { replica, id, released } = record;
    const now = this.#options.runtime.clock.now();
    this.#store.load(name, record);
    // Another process's clock may have been ahead.
    for (const entry of released)
      this.#entries.set(entry.object.uid, { ...entry, since: Math.min(entry.since, now), replica, id });
  }

  get(uid: string): Released | undefined {
    return this.#entries.get(uid);
  }

  all(): Released[] {
    return [...this.#entries.values()];
  }

  releasedBy({ replica, id }: Pick<TemplateRecord, 'replica' | 'id'>): Released[] {
    return this.all().filter((entry) => entry.replica === replica && entry.id === id);
  }

  /** Starts the prune delay for each object, also for one that was waiting already. */
  add({ replica, id, membership, checkpoint }: TemplateRecord, objects: readonly OwnedObject[]): void {
    const since = this.#options.runtime.clock.now();
    for (const given of objects) {
      // The creator may have given it up a moment ago, before this template could inherit that mark.
      const object = this.#entries.get(given.uid)?.object.created ? { ...given, created: true } : given;
      this.#entries.set(object.uid, { object, membership, checkpoint, since, replica, id });
      this.#hasChanged = true;
    }
  }

  update(
    { object: { uid } }: Released,
    change: Partial<Pick<Released, 'since' | 'heldBy'>> & Progress,
  ): void {
    const current = this.#entries.get(uid);
    if (!current) return;
    this.#entries.set(uid, { ...current, ...change });
    this.#hasChanged = true;
  }

  delete({ object }: Released): void {
    if (this.#entries.delete(object.uid)) this.#hasChanged = true;
  }

  completeTakeOvers(replica: string): void {
    for (const entry of this.#entries.values()) if (entry.takenBy === replica) this.delete(entry);
  }

  async save(signal: AbortSignal): Promise<void> {
    await this.#saving.run(async () => {
      if (!this.#hasChanged) return;
      this.#hasChanged = false;
      this.#fillStore();
      await this.#store.save(undefined, signal).catch((error: unknown) => {
        this.#hasChanged = true;
        throw error;
      });
    });
  }

  #fillStore(): void {
    const records = new Map<string, ReleaseRecord & { readonly released: StoredEntry[] }>();
    for (const { replica, id, object, membership, checkpoint, since, heldBy } of this.#entries.values()) {
      const key = `${replica} ${id}`;
      const record = records.get(key) ?? { format: 1, replica, id, released: [] };
      record.released.push({ object, membership, checkpoint, since, heldBy });
      records.set(key, record);
    }
    for (const [name] of this.#store.entries()) this.#store.delete(name);
    for (const record of records.values())
      this.#store.set(this.#store.nameOf(record.replica, `released ${record.id}`), record);
  }
}
