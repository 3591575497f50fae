import { valueAt, type JsonObject } from '../../api/json.js';
import { withoutManagedFields } from '../../api/object.js';
import { qualifiedName, type Resource } from '../../api/resources.js';
import { LABELS } from '../../api/well-known.js';
import type { KubeClient } from '../../kube/client.js';
import { isNotFound } from '../../kube/errors.js';
import { Reflector, type ReflectorOptions } from '../../runtime/cache/reflector.js';
import { selectionOf, type Scope } from '../../runtime/cache/scope-contents.js';
import { ScopedCache } from '../../runtime/cache/scoped-cache.js';
import type { SharedWatch, WatchReaders } from '../../runtime/cache/watch-registry.js';
import type { Quota } from '../../runtime/quota.js';
import type { Runtime } from '../../runtime/runtime.js';
import { sharedAbortController } from '../../runtime/signals.js';
import type { Projection } from '../providers/provider.js';
import type { MemberLimits } from './limits.js';

const MAX_BACKOFF_MS = 5000;

export interface MemberCacheOptions {
  readonly runtime: Runtime;
  readonly client: KubeClient;
  /** Something that this reader read may have changed. */
  readonly onChange: (reader: string) => void;
  readonly onApis?: () => void;
  readonly limits?: MemberLimits;
  /** Told of each write to the member once it has ended, but not of a dry run. */
  readonly onWrite?: (verb: WriteVerb, succeeded: boolean) => void;
}

export type WriteVerb = 'create' | 'update' | 'delete';

export interface FeedOptions extends MemberCacheOptions {
  readonly limits: MemberLimits;
  /** For the bytes that the member's feeds cache. */
  readonly quota: Quota;
  /** A watch was answered with 404, so the resource's CRD may have been removed. */
  readonly onNotFound: (resource: Resource) => void;
}

/** Policies do not see our inventory: one that searches ConfigMaps would react to, or delete, its own record. */
export function isVisible(object: JsonObject): boolean {
  return valueAt(object, 'metadata', 'labels', LABELS.inventory) === undefined;
}

/** The items of a list of a built-in kind come without their kind. */
export function asSeen({ apiVersion, kind }: Resource, object: JsonObject): JsonObject {
  return { ...withoutManagedFields(object), apiVersion, kind };
}

/** What `member.watched` caches. */
export function wholeObjects(resource: Resource): Projection {
  return {
    name: '(whole objects)',
    resource,
    keep: isVisible,
    project: (object) => asSeen(resource, object),
  };
}

/** One watch on a member. Only the parts that are wanted are cached. */
export class MemberFeed implements SharedWatch {
  readonly cache: ScopedCache;
  /** What it watches. A name without a namespace stands for that name in all of them. */
  readonly watched: Scope;
  readonly readers: WatchReaders<string>;
  readonly #quota: Quota;
  readonly #reflector: Reflector;
  readonly #abort = sharedAbortController();
  #running: Promise<void> | undefined;
  #following = false;

  constructor(
    { runtime, client, quota, onChange, onNotFound }: FeedOptions,
    projection: Projection,
    watched: Scope,
    readers: WatchReaders<string>,
    onHealth: (failure: Error | undefined) => void,
  ) {
    const { resource } = projection;
    const tell = (affected: readonly string[]): void => {
      for (const reader of this.#following ? affected : []) onChange(reader);
    };
    this.watched = watched;
    this.readers = readers;
    this.#quota = quota;
    this.cache = new ScopedCache({
      keep: (object) => projection.keep(object),
      project: (object) => projection.project(object),
      onObject: (name) => tell(readers.around(name)),
      onScope: (scope) => tell(readers.of(scope)),
      onMissed: (count) => runtime.metrics.cacheMisses.inc({ resource: qualifiedName(resource) }, count),
    });
    const options: ReflectorOptions = {
      ...selectionOf(watched),
      client,
      resource,
      maxBackoffMs: MAX_BACKOFF_MS,
      // What was read from the server meanwhile may be out of date. While a watch keeps failing, this polls.
      onHealth: (failure) => {
        if (isNotFound(failure)) onNotFound(resource);
        if (this.#following && !failure) return;
        this.#following = !failure;
        for (const reader of readers.all()) onChange(reader);
        onHealth(failure);
      },
    };
    this.#reflector = new Reflector(runtime, options, this.cache);
  }

  /** Otherwise its cache says nothing about what exists. */
  get isCurrent(): boolean {
    return this.#following;
  }

  /** The watch starts with the first reader, so that its list knows what to keep. */
  want(scope: Scope): void {
    this.cache.want(scope, this.#quota);
    this.#running ??= this.#reflector.run(this.#abort.signal);
  }

  release(scope: Scope): void {
    this.cache.release(scope);
  }

  async stop(): Promise<void> {
    this.#abort.abort();
    this.cache.releaseAll();
    await this.#running;
  }
}
