import type { JsonObject } from '../../api/json.js';
import { keyOf } from '../../api/object.js';
import { MANAGED_CLUSTERS } from '../../api/resources.js';
import type { CachedObject } from '../../hub/cached-object.js';
import type { KubeClient } from '../../kube/client.js';
import type { ServedResource } from '../../kube/discovery.js';
import { isNotFound } from '../../kube/errors.js';
import { byName } from '../../kube/paths.js';
import { MultiMap } from '../../runtime/multi-map.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Change, Store } from '../../runtime/store.js';
import { Tasks } from '../../runtime/tasks.js';
import { LookupError, RenderSuspended, type LookupQuery, type LookupSource } from '../environment.js';
import { lookupErrorOf, notWatchable } from './failures.js';
import { sharedFeed, sortedObjects, WatchedFeed, type Feed, type FeedListener } from './feed.js';
import type { Kinds } from './kinds.js';
import { Lookup, partKeyOf, queryKeyOf } from './lookup.js';

/** Past this many named objects of one kind in one namespace, the operator watches that kind there as a whole. */
const MAX_NAMED_WATCHES = 32;

export interface LookupCacheOptions {
  readonly runtime: Runtime;
  readonly client: KubeClient;
  readonly kinds: Kinds;
  /** Something that this reader's last render read has changed. */
  readonly onChange: (reader: string) => void;
  /** Given only for the operator's own identity, which may read more than a lookup asks for. */
  readonly managedClusters?: Store<CachedObject>;
}

/** One render's reads. Each is followed from the moment that it is made. */
export interface TrackedLookups extends LookupSource {
  /** Lets go of what the reader's previous render read and this one did not. Call it on every path. */
  commit(): void;
}

interface Read {
  readonly lookup: Lookup;
  readonly partKey: string;
}

interface FeedEntry {
  readonly feed: Feed;
  /** By object name. Lists are under the empty name. */
  readonly lookups: MultiMap<Lookup>;
  readonly collectionKey: string;
}

/** What templates read as one identity. A lookup is shared by its readers, and goes with the last of them. */
export class LookupCache {
  readonly #options: LookupCacheOptions;
  readonly #lookups = new Map<string, Lookup>();
  readonly #feeds = new Map<string, FeedEntry>();
  readonly #feedsByCollection = new MultiMap<string>();
  readonly #reads = new Map<string, readonly Read[]>();
  readonly #stopping: Tasks;
  #stopped = false;

  constructor(options: LookupCacheOptions) {
    this.#options = options;
    this.#stopping = new Tasks(options.runtime.log);
  }

  get lookupCount(): number {
    return this.#lookups.size;
  }

  get footprint(): number {
    return (
      this.#lookups.size +
      this.#feeds.size +
      this.#feedsByCollection.size +
      this.#reads.size +
      this.#stopping.size
    );
  }

  /** One reader must not have two renders under way at once. */
  track(reader: string): TrackedLookups {
    const reads = new Map<Lookup, Set<string>>();
    return {
      isNamespaced: (apiVersion, kind) => this.#options.kinds.resourceOf(apiVersion, kind).namespaced,
      read: (query, part) => {
        const [lookup, partKey] = [this.#acquire(query), partKeyOf(part)];
        lookup.readers.add(partKey, reader);
        reads.set(lookup, (reads.get(lookup) ?? new Set<string>()).add(partKey));
        return this.#answer(lookup, query);
      },
      commit: () => this.#replaceReads(reader, reads),
    };
  }

  release(reader: string): void {
    this.#replaceReads(reader, new Map());
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    for (const { feed } of this.#feeds.values()) this.#stopping.add(feed.stop());
    for (const map of [this.#feeds, this.#lookups, this.#reads]) map.clear();
    await this.#stopping.settled();
  }

  #answer(lookup: Lookup, query: LookupQuery): readonly JsonObject[] {
    const { feed } = this.#entryOf(lookup.feedKey);
    if (feed.pending) throw new RenderSuspended(feed.pending);
    if (feed.failure) {
      if (isNotFound(feed.failure)) this.#options.kinds.forget(query.apiVersion);
      throw lookupErrorOf(feed.failure, query);
    }
    const found = query.name ? feed.store.get(keyOf(query)) : undefined;
    if (found) return [found.object];
    if (query.name && query.namespace) return [];
    return (lookup.listed ??= sortedObjects(feed.store, query.name));
  }

  #acquire(query: LookupQuery): Lookup {
    if (this.#stopped)
      throw new LookupError('transient', 'the identity that the lookup ran as is being replaced');
    const key = queryKeyOf(query);
    let lookup = this.#lookups.get(key);
    if (!lookup) {
      lookup = new Lookup(key, this.#openFeed(query), query.name);
      this.#lookups.set(key, lookup);
      this.#entryOf(lookup.feedKey).lookups.add(query.name, lookup);
    }
    return lookup;
  }

  /** Returns the key of a feed that covers the query. */
  #openFeed(query: LookupQuery): string {
    const { kinds, managedClusters } = this.#options;
    const resource = kinds.resourceOf(query.apiVersion, query.kind);
    if (!resource.verbs.includes('list') || !resource.verbs.includes('watch')) throw notWatchable(query.kind);

    const collection = { ...query, name: '', selector: '' };
    const collectionKey = queryKeyOf(collection);
    const isCluster =
      query.apiVersion === MANAGED_CLUSTERS.apiVersion && query.kind === MANAGED_CLUSTERS.kind;
    const shared = isCluster && !query.selector ? managedClusters : undefined;
    const crowded =
      this.#feeds.has(collectionKey) || this.#feedsByCollection.get(collectionKey).size >= MAX_NAMED_WATCHES;
    const covering = shared || (managedClusters && query.name && crowded) ? collection : query;
    const feedKey = queryKeyOf(covering);
    if (!this.#feeds.has(feedKey)) {
      const lookups = new MultiMap<Lookup>();
      const listener = this.#listenerFor(lookups);
      const feed = shared ? sharedFeed(shared, listener) : this.#watch(resource, covering, listener);
      this.#feeds.set(feedKey, { feed, lookups, collectionKey });
      this.#feedsByCollection.add(collectionKey, feedKey);
    }
    return feedKey;
  }

  /** A name is a list and a watch too, so an account needs no `get`, and `resourceNames` can limit it. */
  #watch(resource: ServedResource, { namespace, name, selector }: LookupQuery, listener: FeedListener): Feed {
    const selection = { namespace, labelSelector: selector, fieldSelector: name && byName(name) };
    return new WatchedFeed(this.#options.runtime, this.#options.client, resource, selection, listener);
  }

  #listenerFor(lookups: MultiMap<Lookup>): FeedListener {
    const notify = (affected: Iterable<Lookup>, change?: Change<CachedObject>): void => {
      for (const lookup of affected) {
        lookup.listed = undefined;
        for (const reader of lookup.affectedReaders(change)) this.#options.onChange(reader);
      }
    };
    return {
      onObject: (change) => notify([...lookups.get(change.latest.name), ...lookups.get('')], change),
      onHealth: () => notify([...lookups.entries()].flatMap(([, named]) => [...named])),
    };
  }

  #replaceReads(reader: string, current: ReadonlyMap<Lookup, ReadonlySet<string>>): void {
    if (this.#stopped) return;
    for (const { lookup, partKey } of this.#reads.get(reader) ?? []) {
      if (current.get(lookup)?.has(partKey)) continue;
      lookup.readers.delete(partKey, reader);
      if (lookup.readers.size === 0) this.#drop(lookup);
    }
    const reads = [...current].flatMap(([lookup, partKeys]) =>
      [...partKeys].map((partKey) => ({ lookup, partKey })),
    );
    if (reads.length > 0) this.#reads.set(reader, reads);
    else this.#reads.delete(reader);
  }

  #drop(lookup: Lookup): void {
    const { feed, lookups, collectionKey } = this.#entryOf(lookup.feedKey);
    this.#lookups.delete(lookup.key);
    lookups.delete(lookup.name, lookup);
    if (lookups.size > 0) return;
    this.#feeds.delete(lookup.feedKey);
    this.#feedsByCollection.delete(collectionKey, lookup.feedKey);
    this.#stopping.add(feed.stop());
  }

  #entryOf(feedKey: string): FeedEntry {
    const entry = this.#feeds.get(feedKey);
    if (!entry) throw new Error('a lookup has outlived its feed');
    return entry;
  }
}
