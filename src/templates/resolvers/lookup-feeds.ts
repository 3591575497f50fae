import { LRUCache } from 'lru-cache';
import { keyOf } from '../../api/object.js';
import { MANAGED_CLUSTERS } from '../../api/resources.js';
import { isRefused } from '../../kube/errors.js';
import type { Timer } from '../../runtime/clock.js';
import { MultiMap } from '../../runtime/multi-map.js';
import { scopesAround, selectionOf } from '../../runtime/scope-contents.js';
import { Tasks } from '../../runtime/tasks.js';
import type { LookupQuery } from '../environment.js';
import { sharedFeed, type Feed, type FeedAnswer, type FeedChange, type FeedListener } from './feed.js';
import type { Share } from './limits.js';
import type { LookupCacheOptions } from './lookup-cache.js';
import { queryKeyOf, type Lookup } from './lookup.js';
import { collectionOf, routesFor, type Route } from './routes.js';
import { WatchedFeed } from './watched-feed.js';

const CLUSTERS_FEED = 'clusters';
/** How often a lookup that has no watch looks for one. */
const RETRY_MS = 2500;
/** How long it is believed that a wider watch is of no use, so that a thousand lookups make one attempt. */
const PASSED_OVER_MS = 60_000;
/** When only this part of the watches is left, lookups share wider ones. */
const WIDENING_POINT = 0.75;

interface FeedEntry {
  readonly feed: Feed;
  /** By the key of their scope. */
  readonly lookups: MultiMap<Lookup>;
  readonly collectionKey: string;
  readonly share: Share | undefined;
}

/** The feeds of one identity, and which lookup is answered from which. A feed goes with its last lookup. */
export class LookupFeeds {
  readonly #options: LookupCacheOptions;
  readonly #feeds = new Map<string, FeedEntry>();
  readonly #keysByCollection = new MultiMap<string>();
  /** When a wider feed was last refused, or too large, by its key. */
  readonly #passedOver = new LRUCache<string, number>({ max: 1000 });
  readonly #withoutWatch = new Set<Lookup>();
  readonly #stopping: Tasks;
  #retry: Timer | undefined;

  constructor(options: LookupCacheOptions) {
    this.#options = options;
    this.#stopping = new Tasks(options.runtime.log);
  }

  get footprint(): number {
    return this.#feeds.size + this.#keysByCollection.size + this.#withoutWatch.size + this.#stopping.size;
  }

  /** Follows the lookup from now on. `undefined` if there is no watch to spare; its readers are told when there is. */
  read(lookup: Lookup): FeedAnswer | undefined {
    const route = lookup.route ?? this.#attach(lookup);
    if (!route) return undefined;
    const answer = this.#entryOf(route).feed.read(route.scope);
    const isRefusal = answer.kind === 'failed' && isRefused(answer.failure);
    if (!route.isWider || !(isRefusal || (answer.kind === 'too-large' && route.filter))) return answer;

    this.#passedOver.set(route.feedKey, this.#options.runtime.clock.monotonic());
    this.release(lookup);
    return this.read(lookup);
  }

  release(lookup: Lookup): void {
    const { route } = lookup;
    this.#withoutWatch.delete(lookup);
    if (!route) return;
    const { feed, lookups, collectionKey, share } = this.#entryOf(route);
    lookup.route = lookup.listed = undefined;
    lookups.delete(keyOf(route.scope), lookup);
    if (lookups.get(keyOf(route.scope)).size === 0) feed.release(route.scope);
    if (lookups.size > 0) return;
    this.#feeds.delete(route.feedKey);
    this.#keysByCollection.delete(collectionKey, route.feedKey);
    share?.watches.take(-1);
    this.#stopping.add(feed.stop());
  }

  async stop(): Promise<void> {
    this.#retry?.cancel();
    for (const { feed, share } of this.#feeds.values()) {
      share?.watches.take(-1);
      this.#stopping.add(feed.stop());
    }
    this.#feeds.clear();
    await this.#stopping.settled();
  }

  #attach(lookup: Lookup): Route | undefined {
    const route = this.#routeFor(lookup);
    if (!route) {
      this.#withoutWatch.add(lookup);
      this.#keepRetrying();
      return undefined;
    }
    this.#withoutWatch.delete(lookup);
    const { feed, lookups } = this.#feeds.get(route.feedKey) ?? this.#open(lookup, route);
    lookups.add(keyOf(route.scope), lookup);
    feed.want(route.scope);
    return (lookup.route = route);
  }

  #routeFor({ query, resource }: Lookup): Route | undefined {
    const { runtime, account, managedClusters, shares } = this.#options;
    const isCluster =
      query.apiVersion === MANAGED_CLUSTERS.apiVersion && query.kind === MANAGED_CLUSTERS.kind;
    if (managedClusters && isCluster && !query.selector) {
      const scope = { namespace: '', name: query.name };
      return { feedKey: CLUSTERS_FEED, watched: collectionOf(query), scope, isWider: false };
    }
    const { free } = this.#shareOf(query).watches;
    const isOpen = (feedKey: string): boolean => this.#feeds.has(feedKey);
    const isPassedOver = ({ feedKey, isWider }: Route): boolean =>
      isWider && runtime.clock.monotonic() - (this.#passedOver.get(feedKey) ?? -Infinity) < PASSED_OVER_MS;
    return routesFor(query, resource.namespaced, {
      isOpen,
      collectionWatches: this.#keysByCollection.get(queryKeyOf(collectionOf(query))).size,
      isShortOfWatches: free <= shares.limits.watches * WIDENING_POINT,
      maySpanNamespaces: account !== undefined,
    }).find((route) => !isPassedOver(route) && (free > 0 || isOpen(route.feedKey)));
  }

  /** The operator's own identity reads only in the policy's namespace, so the query says whose share it is. */
  #shareOf({ namespace }: LookupQuery): Share {
    const { shares, account } = this.#options;
    return account ? shares.of(account.namespace, account.name) : shares.of(namespace);
  }

  /** A name is a list and a watch too, so an account needs no `get`, and `resourceNames` can limit it. */
  #open({ resource }: Lookup, { feedKey, watched, expectsMore }: Route): FeedEntry {
    const { runtime, client, managedClusters } = this.#options;
    const lookups = new MultiMap<Lookup>();
    const listener = this.#listenerFor(lookups);
    const collectionKey = queryKeyOf(collectionOf(watched));
    let entry: FeedEntry;
    if (managedClusters && feedKey === CLUSTERS_FEED) {
      entry = { feed: sharedFeed(managedClusters, listener), lookups, collectionKey, share: undefined };
    } else {
      const share = this.#shareOf(watched);
      const selection = { ...selectionOf(watched), labelSelector: watched.selector };
      const quotas = { bytes: share.bytes, spareBytes: expectsMore ? share.spareBytes : undefined };
      const feed = new WatchedFeed({ runtime, client, resource, selection, listener, ...quotas });
      share.watches.take(1);
      entry = { feed, lookups, collectionKey, share };
    }
    this.#feeds.set(feedKey, entry);
    this.#keysByCollection.add(collectionKey, feedKey);
    return entry;
  }

  #listenerFor(lookups: MultiMap<Lookup>): FeedListener {
    const notify = (affected: readonly Lookup[], change?: FeedChange): void => {
      for (const lookup of affected) if (lookup.isTouchedBy(change)) this.#tell(lookup, change);
    };
    return {
      onObject: (name, change) =>
        notify(
          scopesAround(name).flatMap((scope) => [...lookups.get(keyOf(scope))]),
          change,
        ),
      onScope: (scope) => notify([...lookups.get(keyOf(scope))]),
      onHealth: () => notify([...lookups.entries()].flatMap(([, scoped]) => [...scoped])),
    };
  }

  #tell(lookup: Lookup, change?: FeedChange): void {
    lookup.listed = undefined;
    for (const reader of lookup.affectedReaders(change)) this.#options.onChange(reader);
  }

  /** Another identity's watch may be the one that ends, so this looks from time to time. */
  #keepRetrying(): void {
    this.#retry ??= this.#options.runtime.clock.after(RETRY_MS, () => {
      this.#retry = undefined;
      for (const lookup of [...this.#withoutWatch]) if (this.#attach(lookup)) this.#tell(lookup);
    });
  }

  #entryOf({ feedKey }: Route): FeedEntry {
    const entry = this.#feeds.get(feedKey);
    if (!entry) throw new Error('a lookup has outlived its feed');
    return entry;
  }
}
