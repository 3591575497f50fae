import { asError } from '../../api/errors.js';
import type { JsonObject } from '../../api/json.js';
import { keyOf, versionOf } from '../../api/object.js';
import { qualifiedName, type Resource } from '../../api/resources.js';
import { cacheObject } from '../../hub/cached-object.js';
import type { KubeClient } from '../../kube/client.js';
import type { ObjectSelection } from '../../kube/paths.js';
import { Reflector } from '../../runtime/cache/reflector.js';
import { EVERYTHING, objectOf, selectionOf, sized, type Scope } from '../../runtime/cache/scope-contents.js';
import { ScopedCache } from '../../runtime/cache/scoped-cache.js';
import { sleep } from '../../runtime/clock.js';
import type { Quota } from '../../runtime/quota.js';
import type { Runtime } from '../../runtime/runtime.js';
import { sharedAbortController } from '../../runtime/signals.js';
import { Tasks } from '../../runtime/tasks.js';
import { Deadline } from './deadline.js';
import { isTransient } from './failures.js';
import type { Feed, FeedAnswer, FeedListener } from './feed.js';

/** With jitter, a permission that has been granted takes effect within ten seconds. */
const MAX_BACKOFF_MS = 5000;
/** With jitter, so that lists that do not fit together are not tried together again. */
const RETRY_MS = 2500;

interface WatchedFeedOptions {
  readonly runtime: Runtime;
  readonly client: KubeClient;
  readonly resource: Resource;
  readonly selection: ObjectSelection;
  readonly listener: FeedListener;
  /** The feed takes one of these until it is stopped. */
  readonly watches: Quota;
  readonly bytes: Quota;
  /** If present, all that is watched is kept while it fits in this, so that a new scope needs no request. */
  readonly spareBytes?: Quota;
}

interface Unanswered {
  readonly scope: Scope;
  readonly answer: Extract<FeedAnswer, { kind: 'too-large' | 'failed' }>;
}

/**
 * A feed with a list and a watch of its own. It retries by itself, so a refusal costs one request now and
 * then however many replicas get its error. A scope that is wanted later is listed alone.
 */
export class WatchedFeed implements Feed {
  readonly #options: WatchedFeedOptions;
  readonly #project: (object: JsonObject) => JsonObject;
  readonly #cache: ScopedCache;
  readonly #firstAnswer: Deadline;
  readonly #loading = new Map<string, Deadline>();
  readonly #unanswered = new Map<string, Unanswered>();
  readonly #abort = sharedAbortController();
  readonly #tasks: Tasks;
  #failure: Error | undefined;
  #hasStarted = false;
  #hasWorked = false;
  #isRetrying = false;

  constructor(options: WatchedFeedOptions) {
    const { runtime, resource, listener, spareBytes } = options;
    const isLive = (): boolean => this.#hasWorked && !this.#failure;
    const toCached = cacheObject(resource);
    this.#options = options;
    this.#project = (object) => toCached(object).object;
    this.#tasks = new Tasks(runtime.log);
    this.#firstAnswer = new Deadline(runtime.clock, (error) => this.#onHealth(error));
    this.#cache = new ScopedCache({
      project: this.#project,
      onObject: (name, change) => {
        if (isLive()) listener.onObject(name, change);
      },
      onScope: (scope) => {
        if (isLive()) listener.onScope(scope);
      },
      onMissed: (count) => runtime.metrics.cacheMisses.inc({ resource: qualifiedName(resource) }, count),
    });
    options.watches.take(1);
    if (spareBytes) this.#cache.want(EVERYTHING, spareBytes);
  }

  /** The watch starts with the first scope, so that its list knows what to keep. */
  want(scope: Scope): void {
    const { runtime, client, resource, selection, bytes } = this.#options;
    this.#cache.want(scope, bytes);
    if (this.#hasStarted) return;
    this.#hasStarted = true;
    const onHealth = (failure: Error | undefined): void => this.#onHealth(failure);
    const options = { ...selection, client, resource, maxBackoffMs: MAX_BACKOFF_MS, onHealth };
    this.#tasks.add(new Reflector(runtime, options, this.#cache).run(this.#abort.signal));
  }

  release(scope: Scope): void {
    this.#cache.release(scope);
    this.#unanswered.delete(keyOf(scope));
  }

  read(scope: Scope): FeedAnswer {
    if (this.#firstAnswer.waiting) return { kind: 'pending', ready: this.#firstAnswer.ended };
    if (this.#failure) return { kind: 'failed', failure: this.#failure };
    const key = keyOf(scope);
    if (this.#cache.holds(scope)) return { kind: 'objects', list: () => this.#list(scope) };
    if (this.#cache.isTooLarge(scope) && !this.#unanswered.has(key))
      this.#leave(scope, { kind: 'too-large' });
    const unanswered = this.#unanswered.get(key);
    if (unanswered) return unanswered.answer;
    return { kind: 'pending', ready: (this.#loading.get(key) ?? this.#startLoading(scope)).ended };
  }

  async stop(): Promise<void> {
    this.#options.watches.take(-1);
    this.#firstAnswer.end();
    for (const deadline of this.#loading.values()) deadline.end();
    this.#abort.abort();
    this.#unanswered.clear();
    this.#cache.releaseAll();
    await this.#tasks.settled();
  }

  #list(scope: Scope): JsonObject[] {
    const items = this.#cache.read(scope);
    if (!items) throw new Error('an answer has outlived what its feed held');
    return items.map((item) => objectOf(this.#options.resource.kind, item));
  }

  #startLoading(scope: Scope): Deadline {
    const key = keyOf(scope);
    const fail = (error: unknown): void => this.#leave(scope, { kind: 'failed', failure: asError(error) });
    const deadline = new Deadline(this.#options.runtime.clock, fail);
    this.#loading.set(key, deadline);
    const loading = this.#load(scope).catch(fail);
    this.#tasks.add(
      loading.finally(() => {
        this.#loading.delete(key);
        deadline.end();
      }),
    );
    return deadline;
  }

  /** Resolves when the scope is held or is known to be too large. */
  async #load(scope: Scope, attempts = 3): Promise<void> {
    const { client, resource, selection } = this.#options;
    const pendingList = this.#cache.beginList(scope);
    if (!pendingList) return;
    const { namespace, fieldSelector } = selectionOf(scope);
    const narrowed = {
      ...selection,
      namespace: namespace || selection.namespace,
      fieldSelector: fieldSelector || selection.fieldSelector,
      signal: this.#abort.signal,
    };
    try {
      let resourceVersion = '';
      for await (const page of client.pages(resource, narrowed)) {
        resourceVersion ||= page.resourceVersion;
        for (const object of page.items) pendingList.add(sized(versionOf(object), this.#project(object)));
        if (!pendingList.isOpen) break;
      }
      pendingList.finish(resourceVersion);
    } finally {
      pendingList.cancel();
    }
    if (this.#cache.holds(scope) || this.#cache.isTooLarge(scope)) return;
    // The watch has begun again meanwhile.
    if (attempts === 1) throw new Error(`the list of ${resource.plural} is older than their watch`);
    await this.#load(scope, attempts - 1);
  }

  /** Gives this answer for the scope until a retry has a better one. */
  #leave(scope: Scope, answer: Unanswered['answer']): void {
    if (!this.#cache.wants(scope)) return;
    this.#unanswered.set(keyOf(scope), { scope, answer });
    if (this.#isRetrying) return;
    this.#isRetrying = true;
    this.#tasks.add(this.#retry());
  }

  async #retry(): Promise<void> {
    const { runtime, listener } = this.#options;
    const { signal } = this.#abort;
    while (this.#unanswered.size > 0) {
      await sleep(runtime.clock, RETRY_MS * (1 + Math.random()), signal);
      for (const [key, { scope }] of [...this.#unanswered]) {
        if (this.#loading.has(key) || this.#failure) continue;
        const hasFailed = await this.#load(scope).then(
          () => false,
          () => true,
        );
        const answer = this.#unanswered.get(key)?.answer;
        const isStillTooLarge = answer?.kind === 'too-large' && !this.#cache.holds(scope);
        if (hasFailed || !answer || isStillTooLarge) continue;
        this.#unanswered.delete(key);
        listener.onScope(scope);
      }
    }
    this.#isRetrying = false;
  }

  #onHealth(failure: Error | undefined): void {
    // Through an outage, what was last known stands, be it data or a refusal.
    if (failure && isTransient(failure) && (this.#hasWorked || this.#failure)) return;
    const changed = !this.#firstAnswer.waiting && failure?.message !== this.#failure?.message;
    this.#failure = failure;
    this.#hasWorked ||= !failure;
    this.#firstAnswer.end();
    if (changed) this.#options.listener.onHealth();
  }
}
