import { decodeObject, encodeJson } from '../api/json-codec.js';
import type { JsonObject } from '../api/json.js';
import { keyOf, versionOf, withoutManagedFields, type ObjectVersion } from '../api/object.js';
import { POLICIES } from '../api/resources.js';
import type { HubContext } from '../hub/hub-context.js';
import { byName } from '../kube/paths.js';
import { sleep } from '../runtime/clock.js';
import { Component } from '../runtime/component.js';
import { deferred, type Deferred } from '../runtime/deferred.js';
import { isAborted, sharedAbortController } from '../runtime/signals.js';
import { Tasks } from '../runtime/tasks.js';

/** A list begins when this many of one root's replicas have been read singly within the time below. */
const READS_BEFORE_LIST = 20;
const COUNT_MS = 1000;
/** The server goes through all policies for a list, so it pays only for a root with a fair share of them. */
const LEAST_REPLICAS = 100;
const LEAST_SHARE = 1 / 50;
/** How long what was listed is kept after the last page. No other list of the root begins meanwhile. */
const KEEP_MS = 5000;
/** In characters, over all roots. Past it, replicas are read singly. */
const MOST_HELD = 32 * 2 ** 20;

interface Listing {
  /** By replica key. Text takes a quarter of the memory of the parsed object. */
  readonly items: Map<string, string>;
  /** It resolves with each page. It is absent once the list has ended. */
  progress: Deferred<void> | undefined;
}

/**
 * When an edit is held on a whole fleet, every replica must be read, to compare it and to save it for a rollback.
 * This serves such reads from one paged list. A failed list only leaves the replicas to be read singly.
 */
export class ListedReplicas extends Component {
  readonly #hub: HubContext;
  readonly #tasks: Tasks;
  readonly #abort = sharedAbortController();
  /** By replica name. */
  readonly #listings = this.counted(new Map<string, Listing>());
  readonly #reads = new Map<string, number>();
  #countingSince = -Infinity;
  #held = 0;

  constructor(hub: HubContext) {
    super();
    this.#hub = hub;
    this.#tasks = new Tasks(hub.runtime.log);
  }

  /** Resolves to the whole of exactly this version, or to `undefined` if the caller must read it. */
  async take(seen: ObjectVersion): Promise<JsonObject | undefined> {
    const [key, listing] = [keyOf(seen), this.#listings.get(seen.name) ?? this.#listIfDue(seen.name)];
    while (listing?.progress && !listing.items.has(key)) await listing.progress.promise;
    const text = listing?.items.get(key);
    if (text === undefined) return undefined;
    listing?.items.delete(key);
    this.#held -= text.length;
    const object = decodeObject(text);
    const { uid, resourceVersion } = versionOf(object);
    return uid === seen.uid && resourceVersion === seen.resourceVersion ? object : undefined;
  }

  override async stop(): Promise<void> {
    this.#abort.abort();
    await Promise.all([super.stop(), this.#tasks.settled()]);
  }

  #listIfDue(name: string): Listing | undefined {
    const { cache, runtime } = this.#hub;
    const replicas = cache.policies.store.keysBy('name', name).size;
    if (replicas < Math.max(LEAST_REPLICAS, cache.policies.store.size * LEAST_SHARE)) return undefined;
    if (runtime.clock.monotonic() - this.#countingSince > COUNT_MS) {
      this.#reads.clear();
      this.#countingSince = runtime.clock.monotonic();
    }
    const reads = (this.#reads.get(name) ?? 0) + 1;
    this.#reads.set(name, reads);
    if (reads <= READS_BEFORE_LIST || this.#held > MOST_HELD / 2 || isAborted(this.#abort.signal))
      return undefined;
    const listing = { items: new Map<string, string>(), progress: deferred() };
    this.#listings.set(name, listing);
    this.#tasks.add(this.#keep(name, listing));
    return listing;
  }

  async #keep(name: string, listing: Listing): Promise<void> {
    const { clock, log } = this.#hub.runtime;
    await this.#fill(name, listing).catch(() => log.debug({ policy: name }, 'Cannot list the replicas'));
    listing.progress?.resolve();
    listing.progress = undefined;
    await sleep(clock, KEEP_MS, this.#abort.signal);
    for (const text of listing.items.values()) this.#held -= text.length;
    listing.items.clear();
    this.#listings.delete(name);
  }

  async #fill(name: string, listing: Listing): Promise<void> {
    const selection = { fieldSelector: byName(name), signal: this.#abort.signal };
    for await (const { items } of this.#hub.client.pages(POLICIES, selection)) {
      for (const item of items) {
        const text = encodeJson(withoutManagedFields(item));
        if (this.#held + text.length > MOST_HELD) return;
        this.#held += text.length;
        listing.items.set(keyOf(versionOf(item)), text);
      }
      listing.progress?.resolve();
      listing.progress = deferred();
    }
  }
}
