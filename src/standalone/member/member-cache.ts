import { isJsonArray, jsonEqual, valueAt, type JsonObject } from '../../api/json.js';
import { compareNames, compareText, keyOf, versionOf, type ObjectName } from '../../api/object.js';
import type { Resource } from '../../api/resources.js';
import type { CachedObject } from '../../hub/cached-object.js';
import { Discovery } from '../../kube/discovery.js';
import { isNotFound } from '../../kube/errors.js';
import type { Member, MemberReader, Projection } from '../providers/provider.js';
import type { NeededApi } from '../syncer/options.js';
import { asSeen, isVisible, wholeObjects, type MemberCacheOptions } from './member-feed.js';
import { MemberFeeds, type Interest } from './member-feeds.js';
import { unlessMemberIsDown } from './outage.js';

interface TrackedMember extends Member {
  /** Lets go of what the reader's previous evaluation read and this one did not. Call it on every path. */
  commit(): void;
}

interface Reads {
  readonly interests: Map<string, Interest>;
  readonly apis: Map<string, NeededApi>;
}

const noReads = (): Reads => ({ interests: new Map(), apis: new Map() });

function scopeOf({ namespaced }: Resource, { namespace, name }: ObjectName): ObjectName {
  return { namespace: namespaced ? namespace : '', name };
}

/** One member cluster as providers see it. Until a watch has synced, and while it fails, reads go to the server. */
export class MemberCache {
  readonly #options: MemberCacheOptions;
  readonly #discovery: Discovery;
  readonly #feeds: MemberFeeds;
  readonly #reads = new Map<string, Reads>();

  constructor(options: MemberCacheOptions) {
    this.#options = options;
    this.#discovery = new Discovery(options.client, () => options.runtime.clock.monotonic());
    this.#feeds = new MemberFeeds({
      ...options,
      onNotFound: ({ apiVersion }) => this.#discovery.forget(apiVersion),
    });
  }

  get footprint(): number {
    return this.#feeds.size + this.#reads.size;
  }

  get apis(): readonly NeededApi[] {
    const all = new Map([...this.#reads.values()].flatMap(({ apis }) => [...apis]));
    return [...all].sort(([left], [right]) => compareText(left, right)).map(([, api]) => api);
  }

  /** One reader must not have two evaluations under way. With `fresh`, no read is answered from a cache. */
  track(reader: string, signal: AbortSignal, fresh = false): TrackedMember {
    const { client } = this.#options;
    const reads = noReads();
    const ask = <T>(request: Promise<T>): Promise<T> => unlessMemberIsDown(client, request, signal);
    const live = this.#liveReader(signal);
    const follow = (projection: Projection, scope: ObjectName): Interest['feed'] | undefined => {
      signal.throwIfAborted();
      const interest = this.#feeds.acquire(reader, projection, scope);
      reads.interests.set(`${interest.feedKey} ${interest.scopeKey}`, interest);
      return interest.feed.isCurrent && !fresh ? interest.feed : undefined;
    };
    const list = async (projection: Projection, given: string): Promise<readonly JsonObject[]> => {
      const { namespace } = scopeOf(projection.resource, { namespace: given, name: '' });
      const feed = follow(projection, { namespace, name: '' });
      if (!feed) return this.#listLive(projection, namespace, signal);
      return [...feed.informer.store.values()]
        .filter((cached) => !namespace || cached.namespace === namespace)
        .sort(compareNames)
        .map(({ object }) => object);
    };
    const recorded = (resource: Resource, answer: JsonObject): JsonObject => {
      for (const { informer } of this.#feeds.covering(resource, versionOf(answer))) informer.record(answer);
      return asSeen(resource, answer);
    };
    return {
      live,
      watched: {
        get: async (resource, name) => {
          const scope = scopeOf(resource, name);
          const feed = follow(wholeObjects(resource), scope);
          return feed ? feed.informer.store.get(keyOf(scope))?.object : live.get(resource, scope);
        },
        list: (resource, namespace) => list(wholeObjects(resource), namespace),
      },
      listProjected: list,
      resourceOf: async (apiVersion, kind) => {
        const key = `${apiVersion} ${kind}`;
        reads.apis.set(key, { apiVersion, kind, state: 'Pending' });
        const resource = await ask(this.#discovery.find(apiVersion, kind));
        reads.apis.set(key, { apiVersion, kind, state: resource ? 'Accepted' : 'Incompatible' });
        return resource;
      },
      managedFieldsOf: async (resource, name) => {
        const object = await ask(
          client.get(resource, scopeOf(resource, name), { signal, metadataOnly: true }),
        );
        const managedFields = valueAt(object, 'metadata', 'managedFields');
        return isJsonArray(managedFields) ? managedFields : [];
      },
      create: async (resource, object, { dryRun } = {}) => {
        const request = client.create(resource, object, { signal, strict: true, dryRun });
        const answer = await this.#askAbout(resource, request, signal);
        return dryRun ? asSeen(resource, answer) : recorded(resource, answer);
      },
      update: async (resource, object, { dryRun } = {}) => {
        const answer = await ask(client.update(resource, object, { signal, strict: true, dryRun }));
        return dryRun ? asSeen(resource, answer) : recorded(resource, answer);
      },
      delete: async (resource, { namespace, name, uid, resourceVersion }) => {
        if (!uid) throw new Error('nothing on a member is deleted without its uid');
        const held = await ask(
          client.delete(
            resource,
            { namespace, name, uid, resourceVersion },
            { signal, propagationPolicy: 'Background' },
          ),
        );
        if (held) recorded(resource, held);
        for (const { informer } of held ? [] : this.#feeds.covering(resource, { namespace, name }))
          informer.recordDeletion({ namespace, name, uid, resourceVersion: '' });
        return !held;
      },
      commit: () => this.#replace(reader, reads),
    };
  }

  release(reader: string): void {
    this.#replace(reader, noReads());
  }

  stop(): Promise<void> {
    this.#reads.clear();
    return this.#feeds.stop();
  }

  #liveReader(signal: AbortSignal): MemberReader {
    const { client } = this.#options;
    return {
      get: async (resource, name) => {
        const object = await unlessMemberIsDown(
          client,
          client.get(resource, scopeOf(resource, name), { signal }),
          signal,
        );
        return object && isVisible(object) ? asSeen(resource, object) : undefined;
      },
      list: (resource, namespace) => this.#listLive(wholeObjects(resource), namespace, signal),
    };
  }

  /** Each page is projected as it arrives, so the whole objects are never all in memory. */
  async #listLive(projection: Projection, namespace: string, signal: AbortSignal): Promise<JsonObject[]> {
    const { client } = this.#options;
    const read = async (): Promise<JsonObject[]> => {
      const listed: CachedObject[] = [];
      for await (const { items } of client.pages(projection.resource, { namespace, signal })) {
        for (const item of items)
          if (projection.keep(item)) listed.push({ ...versionOf(item), object: projection.project(item) });
      }
      return listed.sort(compareNames).map(({ object }) => object);
    };
    return this.#askAbout(projection.resource, read(), signal);
  }

  /** For a request to a whole collection, where 404 may mean that the resource's CRD has been removed. */
  async #askAbout<T>(resource: Resource, request: Promise<T>, signal: AbortSignal): Promise<T> {
    try {
      return await unlessMemberIsDown(this.#options.client, request, signal);
    } catch (error) {
      if (isNotFound(error)) this.#discovery.forget(resource.apiVersion);
      throw error;
    }
  }

  #replace(reader: string, reads: Reads): void {
    const before = this.#reads.get(reader) ?? noReads();
    for (const [key, interest] of before.interests)
      if (!reads.interests.has(key)) this.#feeds.release(reader, interest);
    if (reads.interests.size + reads.apis.size > 0) this.#reads.set(reader, reads);
    else this.#reads.delete(reader);
    if (!jsonEqual([...before.apis.values()], [...reads.apis.values()])) this.#options.onApis?.();
  }
}
