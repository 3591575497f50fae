import { keyOf, type ObjectName } from '../../api/object.js';
import type { Resource } from '../../api/resources.js';
import { MultiMap } from '../../runtime/multi-map.js';
import { Tasks } from '../../runtime/tasks.js';
import type { Projection } from '../providers/provider.js';
import { MemberFeed, scopesAround, wholeObjects, type FeedOptions } from './member-feed.js';

/** Each watch holds a connection. Past this many of one kind, a new one covers a namespace; past twice, all. */
const NARROW_FEEDS = 8;

/** One reader's hold on one part of a feed. */
export interface Interest {
  readonly feed: MemberFeed;
  readonly kindKey: string;
  readonly feedKey: string;
  readonly scopeKey: string;
}

const kindKeyOf = ({ resource, name }: Projection): string =>
  `${resource.apiVersion} ${resource.plural} ${name}`;

/** The watches on one member. Each starts with its first reader and stops with its last. */
export class MemberFeeds {
  readonly #options: FeedOptions;
  readonly #feeds = new Map<string, MemberFeed>();
  readonly #keysByKind = new MultiMap<string>();
  readonly #stopping: Tasks;

  constructor(options: FeedOptions) {
    this.#options = options;
    this.#stopping = new Tasks(options.runtime.log);
  }

  get size(): number {
    return this.#feeds.size;
  }

  /** The open feeds of whole objects that include the scope, widest first. */
  covering(resource: Resource, scope: ObjectName): MemberFeed[] {
    const kindKey = kindKeyOf(wholeObjects(resource));
    return scopesAround(scope).flatMap((around) => this.#feeds.get(`${kindKey} ${keyOf(around)}`) ?? []);
  }

  acquire(reader: string, projection: Projection, scope: ObjectName): Interest {
    const kindKey = kindKeyOf(projection);
    const keyFor = (around: ObjectName): string => `${kindKey} ${keyOf(around)}`;
    const [all, namespace, exact] = scopesAround(scope);
    const open = this.#keysByKind.get(kindKey).size;
    const chosen =
      [exact, namespace, all].find((around) => this.#feeds.has(keyFor(around))) ??
      (open < NARROW_FEEDS ? exact : open < 2 * NARROW_FEEDS ? namespace : all);
    const feedKey = keyFor(chosen);
    const feed = this.#feeds.get(feedKey) ?? new MemberFeed(this.#options, projection, chosen);
    this.#feeds.set(feedKey, feed);
    this.#keysByKind.add(kindKey, feedKey);
    feed.readers.add(keyOf(scope), reader);
    return { feed, kindKey, feedKey, scopeKey: keyOf(scope) };
  }

  release(reader: string, { feed, kindKey, feedKey, scopeKey }: Interest): void {
    feed.readers.delete(scopeKey, reader);
    if (feed.readers.size > 0 || this.#feeds.get(feedKey) !== feed) return;
    this.#feeds.delete(feedKey);
    this.#keysByKind.delete(kindKey, feedKey);
    this.#stopping.add(feed.stop());
  }

  async stop(): Promise<void> {
    for (const feed of this.#feeds.values()) this.#stopping.add(feed.stop());
    this.#feeds.clear();
    await this.#stopping.settled();
  }
}
