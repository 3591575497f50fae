import { valueAt, type JsonObject } from '../../api/json.js';
import { keyOf, versionOf, withoutManagedFields, type ObjectName } from '../../api/object.js';
import type { Resource } from '../../api/resources.js';
import { LABELS } from '../../api/well-known.js';
import type { CachedObject } from '../../hub/cached-object.js';
import type { KubeClient } from '../../kube/client.js';
import { isNotFound } from '../../kube/errors.js';
import { byName } from '../../kube/paths.js';
import { Informer } from '../../runtime/informer.js';
import { MultiMap } from '../../runtime/multi-map.js';
import type { Runtime } from '../../runtime/runtime.js';
import { sharedAbortController } from '../../runtime/signals.js';
import type { Projection } from '../providers/provider.js';

const MAX_BACKOFF_MS = 5000;

export interface MemberCacheOptions {
  readonly runtime: Runtime;
  readonly client: KubeClient;
  /** Something that this reader read may have changed. */
  readonly onChange: (reader: string) => void;
  readonly onApis?: () => void;
}

export interface FeedOptions extends MemberCacheOptions {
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

/** The scopes that include this one, widest first. An empty part of a scope is open. */
export function scopesAround({ namespace, name }: ObjectName): [ObjectName, ObjectName, ObjectName] {
  return [
    { namespace: '', name: '' },
    { namespace, name: '' },
    { namespace, name },
  ];
}

/** One watch on a member, and who reads which part of it. */
export class MemberFeed {
  readonly informer: Informer<CachedObject>;
  /** By the key of the scope that they read. */
  readonly readers = new MultiMap<string>();
  readonly #abort = sharedAbortController();
  readonly #running: Promise<void>;
  #following = false;

  constructor(
    { runtime, client, onChange, onNotFound }: FeedOptions,
    projection: Projection,
    scope: ObjectName,
  ) {
    const { resource } = projection;
    this.informer = new Informer(runtime, {
      client,
      resource,
      namespace: scope.namespace,
      fieldSelector: scope.name && byName(scope.name),
      maxBackoffMs: MAX_BACKOFF_MS,
      keep: (object) => projection.keep(object),
      transform: (object) => ({ ...versionOf(object), object: projection.project(object) }),
      // What was read from the server meanwhile may be out of date. While a watch keeps failing, this polls.
      onHealth: (failure) => {
        if (isNotFound(failure)) onNotFound(resource);
        if (this.#following && !failure) return;
        this.#following = !failure;
        for (const [, readers] of this.readers.entries()) readers.forEach((reader) => onChange(reader));
      },
    });
    this.informer.store.subscribe(({ latest }) => {
      for (const around of this.#following ? scopesAround(latest) : [])
        this.readers.get(keyOf(around)).forEach((reader) => onChange(reader));
    });
    this.#running = this.informer.run(this.#abort.signal);
  }

  /** Otherwise its store says nothing about what exists. */
  get isCurrent(): boolean {
    return this.#following && this.informer.synced;
  }

  stop(): Promise<void> {
    this.#abort.abort();
    return this.#running;
  }
}
