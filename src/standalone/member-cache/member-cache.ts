import { isJsonArray, jsonEqual, valueAt, type JsonObject } from '../../api/json.js';
import { compareNames, compareText, keyOf, versionOf, type ObjectName } from '../../api/object.js';
import type { Resource } from '../../api/resources.js';
import type { Page } from '../../kube/client.js';
import { Discovery } from '../../kube/discovery.js';
import { isNotFound } from '../../kube/errors.js';
import {
  objectOf,
  selectionOf,
  sized,
  type Scope,
  type SizedObject,
} from '../../runtime/cache/scope-contents.js';
import type { ScopedCache } from '../../runtime/cache/scoped-cache.js';
import type { Member, MemberReader, Projection } from '../providers/provider.js';
import type { NeededApi } from '../syncer/options.js';
import { boundedList } from './bounded-list.js';
import { MEMBER_LIMITS, memberQuota } from './limits.js';
import {
  asSeen,
  isVisible,
  wholeObjects,
  type FeedOptions,
  type MemberCacheOptions,
  type WriteVerb,
} from './member-feed.js';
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

/**
 * One member cluster as providers see it. Reads go to the server until a watch has synced, while it fails, and for
 * what does not fit in the cache.
 */
export class MemberCache {
  readonly #options: FeedOptions;
  readonly #discovery: Discovery;
  readonly #feeds: MemberFeeds;
  readonly #reads = new Map<string, Reads>();

  constructor(options: MemberCacheOptions) {
    const { limits = MEMBER_LIMITS } = options;
    this.#options = {
      ...options,
      limits,
      quota: memberQuota(limits),
      onNotFound: ({ apiVersion }) => this.#discovery.forget(apiVersion),
    };
    this.#discovery = new Discovery(options.client, () => options.runtime.clock.monotonic());
    this.#feeds = new MemberFeeds(this.#options);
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
    /** Follows the scope, and returns its cache if that may be used. */
    const follow = (projection: Projection, scope: Scope): ScopedCache | undefined => {
      signal.throwIfAborted();
      const interest = this.#feeds.acquire(reader, projection, scope);
      reads.interests.set(`${interest.feedKey} ${keyOf(scope)}`, interest);
      return interest.feed?.isCurrent ? interest.feed.cache : undefined;
    };
    const read = async (projection: Projection, scope: Scope, cache?: ScopedCache): Promise<JsonObject[]> => {
      const cached = fresh ? undefined : cache?.read(scope);
      const items = cached ?? (await this.#listLive(projection, scope, signal, cache));
      return items.map((item) => objectOf(projection.resource.kind, item));
    };
    const list = async (projection: Projection, namespace: string): Promise<readonly JsonObject[]> => {
      const scope = scopeOf(projection.resource, { namespace, name: '' });
      return read(projection, scope, follow(projection, scope));
    };
    const recorded = (resource: Resource, answer: JsonObject): JsonObject => {
      for (const { cache } of this.#feeds.covering(resource, versionOf(answer))) cache.record(answer);
      return asSeen(resource, answer);
    };
    return {
      live,
      watched: {
        get: async (resource, name) => {
          const [projection, scope] = [wholeObjects(resource), scopeOf(resource, name)];
          const isOneObject = scope.name !== '' && (scope.namespace !== '' || !resource.namespaced);
          const cache = isOneObject ? follow(projection, scope) : undefined;
          // Only a list has a version to say since when an object is absent, so only a list can fill the cache.
          const usesCache = cache && (cache.holds(scope) ? !fresh : cache.mayFit(scope));
          return usesCache ? (await read(projection, scope, cache))[0] : live.get(resource, scope);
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
        const answer = await this.#askAbout(
          resource,
          dryRun ? request : this.#reported('create', request),
          signal,
        );
        return dryRun ? asSeen(resource, answer) : recorded(resource, answer);
      },
      update: async (resource, object, { dryRun } = {}) => {
        const request = client.update(resource, object, { signal, strict: true, dryRun });
        const answer = await ask(dryRun ? request : this.#reported('update', request));
        return dryRun ? asSeen(resource, answer) : recorded(resource, answer);
      },
      delete: async (resource, { namespace, name, uid, resourceVersion }) => {
        if (!uid) throw new Error('nothing on a member is deleted without its uid');
        const request = client.delete(
          resource,
          { namespace, name, uid, resourceVersion },
          { signal, propagationPolicy: 'Background' },
        );
        const held = await ask(this.#reported('delete', request));
        if (held) recorded(resource, held);
        for (const { cache } of held ? [] : this.#feeds.covering(resource, { namespace, name }))
          cache.recordDeletion({ namespace, name }, uid);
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
        if (!object || !isVisible(object)) return undefined;
        return objectOf(resource.kind, sized(versionOf(object), asSeen(resource, object)));
      },
      list: async (resource, namespace) => {
        const items = await this.#listLive(wholeObjects(resource), { namespace, name: '' }, signal);
        return items.map((item) => objectOf(resource.kind, item));
      },
    };
  }

  /** The result also fills the cache, if it fits. */
  async #listLive(
    projection: Projection,
    scope: Scope,
    signal: AbortSignal,
    cache?: ScopedCache,
  ): Promise<SizedObject[]> {
    const { client, limits } = this.#options;
    const { resource } = projection;
    const pendingList = cache?.beginList(scope);
    const read = async (): Promise<SizedObject[]> => {
      const pages = (): AsyncIterable<Page> => client.pages(resource, { ...selectionOf(scope), signal });
      const { listed, resourceVersion } = await boundedList(pages, projection, limits.listBytes);
      for (const item of listed) pendingList?.add(item);
      pendingList?.finish(resourceVersion);
      return listed.sort(compareNames);
    };
    return this.#askAbout(resource, read(), signal).finally(() => pendingList?.cancel());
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

  async #reported<T>(verb: WriteVerb, request: Promise<T>): Promise<T> {
    let succeeded = false;
    try {
      const answer = await request;
      succeeded = true;
      return answer;
    } finally {
      this.#options.onWrite?.(verb, succeeded);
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
