import { LRUCache } from 'lru-cache';
import type { ObjectName } from '../../api/object.js';
import { MANAGED_CLUSTERS } from '../../api/resources.js';
import type { CachedObject } from '../../hub/cached-object.js';
import type { KubeClient } from '../../kube/client.js';
import { isRefused } from '../../kube/errors.js';
import { selectionOf } from '../../runtime/cache/scope-contents.js';
import type { Store } from '../../runtime/cache/store.js';
import { WatchRegistry, type WatchReaders } from '../../runtime/cache/watch-registry.js';
import type { Timer } from '../../runtime/clock.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { LookupQuery } from '../environment.js';
import { sharedFeed, type Feed, type FeedAnswer, type FeedChange, type FeedListener } from './feed.js';
import type { Share, Shares } from './limits.js';
import type { Lookup } from './lookup.js';
import { queryKeyOf } from './query-key.js';
import { collectionOf, routesFor, type FeedRoute } from './routes.js';
import { WatchedFeed } from './watched-feed.js';

const CLUSTERS_FEED = 'clusters';
/** How often a lookup that has no watch looks for one. */
const RETRY_MS = 2500;
/** How long it is believed that a wider watch is of no use, so that a thousand lookups make one attempt. */
const PASSED_OVER_MS = 60_000;
/** When only this part of the watches is left, lookups share wider ones. */
const WIDENING_POINT = 0.75;

export interface LookupFeedsOptions {
  readonly runtime: Runtime;
  readonly client: KubeClient;
  readonly shares: Shares;
  /** Absent for the operator's own identity. */
  readonly account?: ObjectName;
  /** Something that this reader's last render read has changed. `object` is given where that is one object. */
  readonly onChange: (reader: string, lookup: Lookup, object?: ObjectName) => void;
  /** Given only for the operator's own identity. */
  readonly managedClusters?: Store<CachedObject>;
}

/** Chooses the feed that answers each lookup of one identity. */
export class LookupFeeds {
  readonly #options: LookupFeedsOptions;
  readonly #feeds: WatchRegistry<Feed, Lookup>;
  /** When a wider feed was last refused, or too large, by its key. */
  readonly #passedOver = new LRUCache<string, number>({ max: 1000 });
  readonly #withoutWatch = new Set<Lookup>();
  #retry: Timer | undefined;

  constructor(options: LookupFeedsOptions) {
    this.#options = options;
    this.#feeds = new WatchRegistry(options.runtime.log);
  }

  get footprint(): number {
    return this.#feeds.footprint + this.#withoutWatch.size;
  }

  /** Follows the lookup from now on. `undefined` if there is no watch to spare; its readers are told when there is. */
  read(lookup: Lookup): FeedAnswer | undefined {
    const route = lookup.route ?? this.#attach(lookup);
    if (!route) return undefined;
    const answer = this.#feeds.get(route.feedKey)?.read(route.scope);
    if (!answer) throw new Error('a lookup has outlived its feed');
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
    lookup.route = lookup.listed = undefined;
    this.#feeds.release({ key: route.feedKey, scope: route.scope, reader: lookup });
  }

  stop(): Promise<void> {
    this.#retry?.cancel();
    return this.#feeds.stop();
  }

  #attach(lookup: Lookup): FeedRoute | undefined {
    const route = this.#routeFor(lookup);
    if (!route) {
      this.#withoutWatch.add(lookup);
      this.#keepRetrying();
      return undefined;
    }
    this.#withoutWatch.delete(lookup);
    const hold = { key: route.feedKey, scope: route.scope, reader: lookup };
    this.#feeds.acquire(hold, queryKeyOf(collectionOf(route.watched)), (readers) =>
      this.#open(lookup, route, readers),
    );
    return (lookup.route = route);
  }

  #routeFor({ query, resource }: Lookup): FeedRoute | undefined {
    const { runtime, account, managedClusters, shares } = this.#options;
    const isCluster =
      query.apiVersion === MANAGED_CLUSTERS.apiVersion && query.kind === MANAGED_CLUSTERS.kind;
    if (managedClusters && isCluster && !query.selector) {
      const scope = { namespace: '', name: query.name };
      return { feedKey: CLUSTERS_FEED, watched: collectionOf(query), scope, isWider: false };
    }
    const { free } = this.#shareOf(query).watches;
    const isOpen = (feedKey: string): boolean => this.#feeds.get(feedKey) !== undefined;
    const isPassedOver = ({ feedKey, isWider }: FeedRoute): boolean =>
      isWider && runtime.clock.monotonic() - (this.#passedOver.get(feedKey) ?? -Infinity) < PASSED_OVER_MS;
    return routesFor(query, resource.namespaced, {
      isOpen,
      collectionWatches: this.#feeds.inGroup(queryKeyOf(collectionOf(query))).size,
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
  #open(
    { resource }: Lookup,
    { feedKey, watched, expectsMore }: FeedRoute,
    readers: WatchReaders<Lookup>,
  ): Feed {
    const { runtime, client, managedClusters } = this.#options;
    const notify = (affected: readonly Lookup[], change?: FeedChange, object?: ObjectName): void => {
      for (const lookup of affected) if (lookup.isTouchedBy(change)) this.#tell(lookup, change, object);
    };
    const listener: FeedListener = {
      onObject: (name, change) => notify(readers.around(name), change, name),
      onScope: (scope) => notify(readers.of(scope)),
      onHealth: () => notify(readers.all()),
    };
    if (managedClusters && feedKey === CLUSTERS_FEED) return sharedFeed(managedClusters, listener);
    const { watches, bytes, spareBytes } = this.#shareOf(watched);
    const selection = { ...selectionOf(watched), labelSelector: watched.selector };
    const quotas = { watches, bytes, spareBytes: expectsMore ? spareBytes : undefined };
    return new WatchedFeed({ runtime, client, resource, selection, listener, ...quotas });
  }

  #tell(lookup: Lookup, change?: FeedChange, object?: ObjectName): void {
    lookup.listed = undefined;
    for (const reader of lookup.affectedReaders(change)) this.#options.onChange(reader, lookup, object);
  }

  /** Another identity's watch may be the one that ends, so this looks from time to time. */
  #keepRetrying(): void {
    this.#retry ??= this.#options.runtime.clock.after(RETRY_MS, () => {
      this.#retry = undefined;
      for (const lookup of [...this.#withoutWatch]) if (this.#attach(lookup)) this.#tell(lookup);
    });
  }
}
