import { keyOf, type ObjectName } from '../../api/object.js';
import type { Resource } from '../../api/resources.js';
import { isRefused } from '../../kube/errors.js';
import { EVERYTHING, scopesAround, type Scope } from '../../runtime/cache/scope-contents.js';
import { WatchRegistry } from '../../runtime/cache/watch-registry.js';
import type { Timer } from '../../runtime/clock.js';
import { MultiMap } from '../../runtime/multi-map.js';
import type { Projection } from '../providers/provider.js';
import { MemberFeed, wholeObjects, type FeedOptions } from './member-feed.js';

/** Each watch holds a connection. Past this many of one kind, a new one covers a namespace; past twice, all. */
const NARROW_FEEDS = 8;
/** Past this many watches of single objects in one namespace, one watch of that namespace takes over from them. */
const NAMED_FEEDS = 2;
const POLL_MS = 10_000;

/** One reader's hold on one part of a feed. */
export interface Interest {
  /** Absent if the member has no watch to spare. The reader is then told from time to time to read again. */
  readonly feed: MemberFeed | undefined;
  readonly feedKey: string;
  readonly scope: Scope;
}

const kindKeyOf = ({ resource, name }: Projection): string =>
  `${resource.apiVersion} ${resource.plural} ${name}`;

/** What a watch that includes the scope could cover, narrowest first. */
function watchesAround(scope: Scope): Scope[] {
  const inAllNamespaces = scope.namespace && scope.name ? [{ namespace: '', name: scope.name }] : [];
  return [...scopesAround(scope).slice(1).reverse(), ...inAllNamespaces, EVERYTHING];
}

/** Chooses the watch on a member that serves each reader. */
export class MemberFeeds {
  readonly #options: FeedOptions;
  readonly #feeds: WatchRegistry<MemberFeed, string>;
  /** By reader, what it reads without a watch. */
  readonly #polled = new MultiMap<string>();
  /** The keys of the wider watches that the member has refused. */
  readonly #refused = new Set<string>();
  #poll: Timer | undefined;

  constructor(options: FeedOptions) {
    this.#options = options;
    this.#feeds = new WatchRegistry(options.runtime.log);
  }

  get size(): number {
    return this.#feeds.size + this.#polled.size;
  }

  /** The open feeds of whole objects that include the object. */
  covering(resource: Resource, name: ObjectName): MemberFeed[] {
    const kindKey = kindKeyOf(wholeObjects(resource));
    return watchesAround(name).flatMap((around) => this.#feeds.get(`${kindKey} ${keyOf(around)}`) ?? []);
  }

  acquire(reader: string, projection: Projection, scope: Scope): Interest {
    const kindKey = kindKeyOf(projection);
    const keyFor = (around: Scope): string => `${kindKey} ${keyOf(around)}`;
    const namespace = { namespace: scope.namespace, name: '' };
    const watched =
      scope.namespace && this.#feeds.get(keyFor(namespace))?.isCurrent
        ? namespace
        : (watchesAround(scope).find(
            (around) => this.#feeds.get(keyFor(around)) && !this.#avoids(kindKey, around, scope),
          ) ?? this.#choose(kindKey, scope));
    const feedKey = keyFor(watched);
    if (!this.#feeds.get(feedKey) && this.#feeds.size >= this.#options.limits.watches) {
      const pollKey = `polled ${keyFor(scope)}`;
      this.#polled.add(reader, pollKey);
      this.#keepPolling();
      return { feed: undefined, feedKey: pollKey, scope };
    }
    const feed = this.#feeds.acquire(
      { key: feedKey, scope, reader },
      kindKey,
      (readers) =>
        new MemberFeed(this.#options, projection, watched, readers, (failure) =>
          this.#onHealth(kindKey, watched, failure),
        ),
    );
    return { feed, feedKey, scope };
  }

  release(reader: string, { feed, feedKey, scope }: Interest): void {
    if (feed) this.#feeds.release({ key: feedKey, scope, reader });
    else this.#polled.delete(reader, feedKey);
  }

  stop(): Promise<void> {
    this.#poll?.cancel();
    return this.#feeds.stop();
  }

  /** What a new watch for the scope is to cover. */
  #choose(kindKey: string, scope: Scope): Scope {
    const open = this.#feeds.inGroup(kindKey);
    if (this.#feeds.size >= this.#options.limits.watches / 2) return EVERYTHING;
    const namespace = { namespace: scope.namespace, name: '' };
    const isCrowded =
      this.#namedIn(kindKey, scope.namespace).length >= NAMED_FEEDS &&
      !this.#avoids(kindKey, namespace, scope);
    if (open.size < NARROW_FEEDS && !isCrowded) return scope;
    if (open.size < 2 * NARROW_FEEDS) return namespace;
    // Only the narrow watches have names, so there are no more of these than of them.
    const isRepeated = [...open].some(({ watched }) => watched.name === scope.name);
    return isRepeated ? { namespace: '', name: scope.name } : EVERYTHING;
  }

  /** An account may have the right to watch only certain names. Those keep watches of their own while there is room. */
  #avoids(kindKey: string, around: Scope, { name }: Scope): boolean {
    return (
      name !== '' &&
      this.#refused.has(`${kindKey} ${keyOf(around)}`) &&
      this.#feeds.inGroup(kindKey).size <= NARROW_FEEDS
    );
  }

  #onHealth(kindKey: string, watched: Scope, failure: Error | undefined): void {
    if (watched.name !== '') return;
    const key = `${kindKey} ${keyOf(watched)}`;
    if (isRefused(failure)) this.#refused.add(key);
    if (failure) return;
    this.#refused.delete(key);
    this.#takeOver(kindKey, watched.namespace);
  }

  /** The watches of single objects in a namespace. */
  #namedIn(kindKey: string, namespace: string): MemberFeed[] {
    const open = namespace ? [...this.#feeds.inGroup(kindKey)] : [];
    return open.filter(({ watched }) => watched.namespace === namespace && watched.name !== '');
  }

  /** The readers of the watches that this one makes needless read again, and so move to it and close theirs. */
  #takeOver(kindKey: string, namespace: string): void {
    for (const { readers } of this.#namedIn(kindKey, namespace))
      for (const reader of readers.all()) this.#options.onChange(reader);
  }

  #keepPolling(): void {
    this.#poll ??= this.#options.runtime.clock.after(POLL_MS, () => {
      this.#poll = undefined;
      if (this.#polled.size > 0) this.#keepPolling();
      for (const [reader] of this.#polled.entries()) this.#options.onChange(reader);
    });
  }
}
