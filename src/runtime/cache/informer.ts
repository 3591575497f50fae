import { messageOf } from '../../api/errors.js';
import type { JsonObject } from '../../api/json.js';
import { keyOf, ordinalOf, versionOf, type ObjectName, type ObjectVersion } from '../../api/object.js';
import { qualifiedName } from '../../api/resources.js';
import type { Page } from '../../kube/client.js';
import { unlessNotFound } from '../../kube/errors.js';
import type { WatchEvent } from '../../kube/watch-stream.js';
import type { Runtime } from '../runtime.js';
import { TimeSlicer } from '../time-slicer.js';
import { Priority } from '../work-queue.js';
import { ObjectReader, type ReaderOptions } from './object-reader.js';
import { Reflector, type Gap, type ReflectorOptions } from './reflector.js';
import { Store, type Indexers } from './store.js';

export interface InformerOptions<T, I extends string> extends ReflectorOptions, ReaderOptions<T> {
  /** An object that fails this counts as absent, and no raw event handler sees it. */
  readonly keep?: (object: JsonObject) => boolean;
  readonly indexes?: Indexers<T, I>;
  /** Told the last state of an object that the server no longer shows. One that fails `keep` does not count. */
  readonly onGone?: (last: T) => void;
}

/** Sees whole objects, in the server's order, before the cache trims them. */
interface RawEventHandler {
  readonly onEvent: (event: WatchEvent) => void;
  /** The store has been filled from a list, so events may have been missed. */
  readonly onList: () => void;
}

/** What we know of an object from our own request, and the watch has yet to report. */
type PendingWrite =
  { readonly kind: 'version'; readonly version: bigint } | { readonly kind: 'deleted'; readonly uid: string };

/**
 * A store that follows the server, and that our own requests can run ahead of: once told of an answer
 * through `record`, it never goes back to an older state of that object.
 */
export class Informer<T extends ObjectVersion, I extends string = never> {
  readonly store: Store<T, I>;
  readonly #runtime: Runtime;
  readonly #options: InformerOptions<T, I>;
  readonly #reader: ObjectReader<T>;
  readonly #reflector: Reflector;
  readonly #rawEventHandlers = new Set<RawEventHandler>();
  readonly #pendingWrites = new Map<string, PendingWrite>();
  /** The pending writes from before the running list began, which that list makes needless. */
  #pendingWritesBeforeList: ReadonlySet<PendingWrite> = new Set();
  /** Who waits for a list that has yet to begin, or to end. */
  readonly #awaitingList = new Set<() => void>();
  #position = 0n;
  #synced = false;

  constructor(runtime: Runtime, options: InformerOptions<T, I>) {
    this.store = new Store(options.indexes, (error, key) => this.#logFailure(error, key));
    this.#reader = new ObjectReader(runtime, options);
    this.#runtime = runtime;
    this.#options = options;
    this.#reflector = new Reflector(runtime, options, {
      replace: (pages) => this.#replace(pages),
      apply: (event) => this.#apply(event),
    });
  }

  /** Until this is true the store is empty, and says nothing about what exists. */
  get synced(): boolean {
    return this.#synced;
  }

  /** While there is one, the store may be behind the server. */
  get gap(): Gap | undefined {
    return this.#reflector.gap;
  }

  get footprint(): number {
    return this.store.size + this.#pendingWrites.size + this.#reader.footprint;
  }

  /** Of the objects that are set aside. The store has an earlier state of each, or none. */
  get unreadableKeys(): Iterable<string> {
    return this.#reader.unreadableKeys;
  }

  run(signal: AbortSignal): Promise<void> {
    return this.#reflector.run(signal);
  }

  /** Returns the way to remove it. */
  addRawEventHandler(handler: RawEventHandler): () => void {
    this.#rawEventHandlers.add(handler);
    return () => this.#rawEventHandlers.delete(handler);
  }

  wake(): void {
    this.#reflector.wake();
  }

  /** For when `keep` would now answer otherwise. Calls back once a list that began after this is in the store. */
  relist(onListed: () => void): void {
    this.#awaitingList.add(onListed);
    this.#reflector.relist();
  }

  /**
   * Takes the server's answer to a write or a read, unless the store already knows better.
   * Returns the object as cached, if that very version is the one in the store.
   */
  record(object: JsonObject, { afterGap = false } = {}): T | undefined {
    const reported = versionOf(object);
    const [key, version] = [keyOf(reported), ordinalOf(reported.resourceVersion)];
    const write = this.#pendingWrites.get(key);
    if (version > this.#position && !(write && leads(write, reported))) {
      this.#pendingWrites.set(key, { kind: 'version', version });
      if (this.#keeps(object)) this.#put(object, key, afterGap);
      else this.#drop(key);
    }
    const cached = this.store.get(key);
    return cached?.resourceVersion === reported.resourceVersion ? cached : undefined;
  }

  /** Records that this object, as it stands in the store, is gone. */
  recordDeletion(deleted: ObjectVersion): void {
    const key = keyOf(deleted);
    if (this.store.get(key)?.uid !== deleted.uid) return;
    this.#pendingWrites.set(key, { kind: 'deleted', uid: deleted.uid });
    this.#remove(key);
  }

  /** Reads one object afresh, so that a write that met a conflict is decided again on what is there. It rejects for one that is set aside. */
  async refresh(name: ObjectName, signal: AbortSignal): Promise<void> {
    const { client, resource } = this.#options;
    const cached = this.store.get(keyOf(name));
    const object = await client.get(resource, { namespace: name.namespace, name: name.name }, { signal });
    if (object) this.record(object);
    else if (cached) this.recordDeletion(cached);
    if (object) this.#reader.requireReadable(keyOf(name));
  }

  /**
   * Reads one namespace's objects afresh, and rejects if one is set aside. An optional resource that is not served
   * has none to add.
   */
  async refreshNamespace(namespace: string, signal: AbortSignal): Promise<void> {
    const { client, resource, optional } = this.#options;
    const cached = [...this.store.values()].filter((item) => item.namespace === namespace);
    const listing = client.list(resource, { namespace, signal });
    const objects = await (optional ? unlessNotFound(listing) : listing);
    if (!objects) return;
    for (const object of objects) this.record(object);
    const listed = new Set(objects.map((object) => versionOf(object).uid));
    for (const item of cached) if (!listed.has(item.uid)) this.recordDeletion(item);
    // The resource's CRD may be newer than the reflector's last look.
    if (optional && objects.length > 0) this.wake();
    for (const object of objects) this.#reader.requireReadable(keyOf(versionOf(object)));
  }

  #apply({ type, object }: WatchEvent): void {
    const reported = versionOf(object);
    this.#position = ordinalOf(reported.resourceVersion);
    if (type === 'BOOKMARK') return;
    const kept = this.#keeps(object);
    const key = keyOf(reported);
    if (kept) this.#handleRawEvent({ type, object }, key);
    const write = this.#pendingWrites.get(key);
    if (write) {
      const caughtUp =
        write.kind === 'version'
          ? this.#position >= write.version
          : type === 'DELETED' && reported.uid === write.uid;
      if (!caughtUp) return;
      this.#pendingWrites.delete(key);
    }
    if (type === 'DELETED') this.#remove(key);
    else if (!kept) this.#drop(key);
    else if (this.store.get(key)?.resourceVersion !== reported.resourceVersion) this.#put(object, key);
  }

  #handleRawEvent(event: WatchEvent, key: string): void {
    for (const { onEvent } of this.#rawEventHandlers) {
      try {
        onEvent(event);
      } catch (error) {
        this.#logFailure(error, key);
      }
    }
  }

  async #replace(pages: AsyncIterable<Page> | Iterable<Page>): Promise<string> {
    this.#pendingWritesBeforeList = new Set(this.#pendingWrites.values());
    const askers = [...this.#awaitingList];
    const [listed, seen] = [new Map<string, T>(), new Set<string>()];
    const slicer = new TimeSlicer();
    let resourceVersion = '';
    for await (const page of pages) {
      resourceVersion ||= page.resourceVersion;
      for (const object of page.items) {
        if (!this.#keeps(object)) continue;
        const reported = versionOf(object);
        const key = keyOf(reported);
        const cached = this.store.get(key);
        const unchanged = cached?.uid === reported.uid && cached.resourceVersion === reported.resourceVersion;
        const item = unchanged ? cached : await slicer.run(() => this.#reader.read(object, cached, true));
        seen.add(key);
        if (item) listed.set(key, item);
      }
    }
    this.#position = ordinalOf(resourceVersion);
    this.#adopt(listed, askers.length > 0);
    this.#reader.keepOnly((key) => seen.has(key) || this.#pendingWrites.has(key));
    for (const onListed of askers) if (this.#awaitingList.delete(onListed)) onListed();
    return resourceVersion;
  }

  #adopt(listed: ReadonlyMap<string, T>, wasAskedFor: boolean): void {
    for (const [key, write] of this.#pendingWrites) {
      const stillAhead =
        write.kind === 'version' ? write.version > this.#position : listed.get(key)?.uid === write.uid;
      if (!stillAhead || this.#pendingWritesBeforeList.has(write)) this.#pendingWrites.delete(key);
    }
    this.#pendingWritesBeforeList = new Set();
    const gone = [...this.store.keys()].filter((key) => !listed.has(key) && !this.#pendingWrites.has(key));
    const changed = [...listed].filter(
      ([key, item]) =>
        !this.#pendingWrites.has(key) && this.store.get(key)?.resourceVersion !== item.resourceVersion,
    );
    for (const [, item] of changed) this.store.set(item, this.#synced ? Priority.change : Priority.replay);
    for (const key of gone) {
      if (wasAskedFor) this.#drop(key);
      else this.#remove(key);
    }
    if (this.#synced && !this.#options.poll && !wasAskedFor) {
      this.#runtime.metrics.cacheMisses.inc(
        { resource: qualifiedName(this.#options.resource) },
        gone.length + changed.length,
      );
    }
    this.#synced = true;
    for (const { onList } of this.#rawEventHandlers) onList();
  }

  #remove(key: string): void {
    const last = this.store.get(key);
    this.#drop(key);
    if (last) this.#options.onGone?.(last);
  }

  #drop(key: string): void {
    this.#reader.forget(key);
    this.store.delete(key);
  }

  #keeps(object: JsonObject): boolean {
    return this.#options.keep?.(object) ?? true;
  }

  #put(object: JsonObject, key: string, afterGap = false): void {
    const cached = this.store.get(key);
    const item = this.#reader.read(object, cached, afterGap);
    if (item && item !== cached) this.store.set(item);
  }

  /** One object must not fail a watch, which would then meet the same object again. */
  #logFailure(error: unknown, key: string): void {
    const { kind } = this.#options.resource;
    this.#runtime.log.error({ kind, key, error: messageOf(error) }, 'Cannot act on a change to an object');
  }
}

function leads(write: PendingWrite, reported: ObjectVersion): boolean {
  return write.kind === 'version'
    ? write.version >= ordinalOf(reported.resourceVersion)
    : write.uid === reported.uid;
}
