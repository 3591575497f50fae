import { MultiMap } from '../../../runtime/multi-map.js';
import { Mutex } from '../../../runtime/mutex.js';
import type { OwnedObject } from '../../providers/provider.js';
import type { SyncerOptions } from '../options.js';
import { MAX_RECORD_BYTES, RecordStore, sizeOf } from '../record-store.js';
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

/** Only whether an object is held has to last, and a template's name can be of any length. */
const MAX_HOLDER_LENGTH = 1000;

/** As many records as it takes for each to fit in a ConfigMap. An entry that fits in none is left out. */
function recordsOf(replica: string, id: string, entries: Iterable<Released>): ReleaseRecord[] {
  const empty = { format: 1, replica, id, released: [] } as const;
  const capacity = MAX_RECORD_BYTES - sizeOf(empty);
  const parts: StoredEntry[][] = [];
  let room = 0;
  for (const { object, membership, checkpoint, since, heldBy } of entries) {
    const entry = { object, membership, checkpoint, since, heldBy: heldBy?.slice(0, MAX_HOLDER_LENGTH) };
    const size = sizeOf(entry);
    if (size > capacity) continue;
    if (size > room) {
      parts.push([]);
      room = capacity;
    }
    parts.at(-1)?.push(entry);
    room -= size;
  }
  return parts.map((released) => ({ ...empty, released }));
}

/** The objects on one member that wait to be pruned or handed over, by uid and in the order of their release. */
export class ReleasedObjects {
  readonly #options: SyncerOptions;
  readonly #store: RecordStore<ReleaseRecord>;
  readonly #entries = new Map<string, Released>();
  readonly #saving = new Mutex();
  readonly #uidsByReplica = new MultiMap<string>();
  readonly #uidsByTaker = new MultiMap<string>();
  /** The replicas whose records may differ from those on the member. */
  readonly #changed = new Set<string>();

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
    for (const entry of released) this.#set({ ...entry, since: Math.min(entry.since, now), replica, id });
  }

  get(uid: string): Released | undefined {
    return this.#entries.get(uid);
  }

  all(): Released[] {
    return [...this.#entries.values()];
  }

  releasedBy({ replica, id }: Pick<TemplateRecord, 'replica' | 'id'>): Released[] {
    return this.#of(replica).filter((entry) => entry.id === id);
  }

  /** Starts the prune delay for each object, also for one that was waiting already. */
  add({ replica, id, membership, checkpoint }: TemplateRecord, objects: readonly OwnedObject[]): void {
    const since = this.#options.runtime.clock.now();
    for (const given of objects) {
      // The creator may have given it up a moment ago, before this template could inherit that mark.
      const object = this.#entries.get(given.uid)?.object.created ? { ...given, created: true } : given;
      this.#set({ object, membership, checkpoint, since, replica, id });
    }
  }

  update(
    { object: { uid } }: Released,
    change: Partial<Pick<Released, 'since' | 'heldBy'>> & Progress,
  ): void {
    const current = this.#entries.get(uid);
    if (current) this.#set({ ...current, ...change });
  }

  delete({ object: { uid } }: Released): void {
    const entry = this.#entries.get(uid);
    if (!entry) return;
    this.#entries.delete(uid);
    this.#uidsByReplica.delete(entry.replica, uid);
    if (entry.takenBy !== undefined) this.#uidsByTaker.delete(entry.takenBy, uid);
    this.#changed.add(entry.replica);
  }

  completeTakeOvers(replica: string): void {
    for (const entry of this.#withUids(this.#uidsByTaker.get(replica))) this.delete(entry);
  }

  async save(signal: AbortSignal): Promise<void> {
    await this.#saving.run(async () => {
      for (const replica of [...this.#changed]) {
        this.#changed.delete(replica);
        this.#fillStore(replica);
        await this.#store.save(replica, signal).catch((error: unknown) => {
          this.#changed.add(replica);
          throw error;
        });
      }
    });
  }

  #set(entry: Released): void {
    const { uid } = entry.object;
    const before = this.#entries.get(uid);
    if (before && before.replica !== entry.replica) {
      this.#uidsByReplica.delete(before.replica, uid);
      this.#changed.add(before.replica);
    }
    if (before?.takenBy !== undefined) this.#uidsByTaker.delete(before.takenBy, uid);
    this.#entries.set(uid, entry);
    this.#uidsByReplica.add(entry.replica, uid);
    if (entry.takenBy !== undefined) this.#uidsByTaker.add(entry.takenBy, uid);
    this.#changed.add(entry.replica);
  }

  #withUids(uids: Iterable<string>): Released[] {
    return [...uids].flatMap((uid) => this.#entries.get(uid) ?? []);
  }

  #of(replica: string): Released[] {
    return this.#withUids(this.#uidsByReplica.get(replica));
  }

  #fillStore(replica: string): void {
    const byId = new MultiMap<Released>();
    for (const entry of this.#of(replica)) byId.add(entry.id, entry);
    for (const [name] of this.#store.entriesOf(replica)) this.#store.delete(name);
    for (const [id, entries] of byId.entries()) {
      for (const [part, record] of recordsOf(replica, id, entries).entries())
        this.#store.set(this.#store.nameOf(replica, `released${part || ''} ${id}`), record);
    }
  }
}
