import type { JsonObject } from '../../api/json.js';
import { compareNames } from '../../api/object.js';
import type { Resource } from '../../api/resources.js';
import { cacheObject, type CachedObject } from '../../hub/cached-object.js';
import type { KubeClient } from '../../kube/client.js';
import type { Selection } from '../../kube/paths.js';
import { Informer } from '../../runtime/informer.js';
import type { Runtime } from '../../runtime/runtime.js';
import { sharedAbortController } from '../../runtime/signals.js';
import type { Change, Store } from '../../runtime/store.js';
import { isTransient } from './failures.js';
import { Patience } from './patience.js';

/** With jitter, a permission that has been granted takes effect within ten seconds. */
const MAX_BACKOFF_MS = 5000;

export interface FeedListener {
  readonly onObject: (change: Change<CachedObject>) => void;
  /** The feed has failed, has failed in another way, or has recovered. */
  readonly onHealth: () => void;
}

/** The live objects that one or more lookups are answered from. */
export interface Feed {
  readonly store: Store<CachedObject>;
  /** Present until the first answer. Before that, an empty store means nothing. */
  readonly pending: Promise<void> | undefined;
  readonly failure: Error | undefined;
  stop(): Promise<void>;
}

/** A feed over a cache that the operator keeps anyway. */
export function sharedFeed(store: Store<CachedObject>, { onObject }: FeedListener): Feed {
  const unsubscribe = store.subscribe(onObject);
  const stop = (): Promise<void> => {
    unsubscribe();
    return Promise.resolve();
  };
  return { store, pending: undefined, failure: undefined, stop };
}

/** All objects, or with a name those that have it, by namespace and name. */
export function sortedObjects(store: Store<CachedObject>, name: string): JsonObject[] {
  const matches = [...store.values()].filter((cached) => !name || cached.name === name);
  return matches.sort(compareNames).map(({ object }) => object);
}

/**
 * A feed with a list and a watch of its own. It retries by itself, so a refusal costs one request now and
 * then however many replicas it marks.
 */
export class WatchedFeed implements Feed {
  readonly store: Store<CachedObject>;
  failure: Error | undefined;
  readonly #listener: FeedListener;
  readonly #firstAnswer: Patience;
  readonly #abort = sharedAbortController();
  readonly #running: Promise<void>;
  #hasWorked = false;

  constructor(
    runtime: Runtime,
    client: KubeClient,
    resource: Resource,
    selection: Selection,
    listener: FeedListener,
  ) {
    const onHealth = (failure: Error | undefined): void => this.#onHealth(failure);
    const informer = new Informer(runtime, {
      ...selection,
      client,
      resource,
      maxBackoffMs: MAX_BACKOFF_MS,
      transform: cacheObject(resource),
      onHealth,
    });
    this.store = informer.store;
    this.#listener = listener;
    this.#firstAnswer = new Patience(runtime.clock, onHealth);
    this.store.subscribe((change) => {
      if (this.#hasWorked && !this.failure) listener.onObject(change);
    });
    this.#running = informer.run(this.#abort.signal);
  }

  get pending(): Promise<void> | undefined {
    return this.#firstAnswer.waiting ? this.#firstAnswer.ended : undefined;
  }

  async stop(): Promise<void> {
    this.#firstAnswer.end();
    this.#abort.abort();
    await this.#running;
  }

  #onHealth(failure: Error | undefined): void {
    // Through an outage, what was last known stands, be it data or a refusal.
    if (failure && isTransient(failure) && (this.#hasWorked || this.failure)) return;
    const changed = !this.#firstAnswer.waiting && failure?.message !== this.failure?.message;
    this.failure = failure;
    this.#hasWorked ||= !failure;
    this.#firstAnswer.end();
    if (changed) this.#listener.onHealth();
  }
}
