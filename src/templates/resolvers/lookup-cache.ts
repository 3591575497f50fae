import { asError } from '../../api/errors.js';
import type { JsonObject } from '../../api/json.js';
import type { ObjectName } from '../../api/object.js';
import { MANAGED_CLUSTERS, SECRETS } from '../../api/resources.js';
import { isNotFound } from '../../kube/errors.js';
import { LookupError, RenderSuspended, type LookupQuery, type LookupSource } from '../environment.js';
import type { ChangedSource, LookupListener } from './changed-source.js';
import { lookupErrorOf, notWatchable } from './failures.js';
import type { Kinds } from './kinds.js';
import { tooLarge, tooManyWatches } from './limits.js';
import { LookupFeeds, type LookupFeedsOptions } from './lookup-feeds.js';
import { Lookup, partKeyOf } from './lookup.js';
import { queryKeyOf } from './query-key.js';

export interface LookupCacheOptions extends Omit<LookupFeedsOptions, 'onChange'> {
  readonly onChange: LookupListener;
  readonly kinds: Kinds;
}

/** One render's reads. Each is followed from the moment that it is made. */
export interface TrackedLookups extends LookupSource {
  /** Lets go of what the reader's previous render read and this one did not. Call it on every path. */
  commit(): void;
}

interface Read {
  readonly lookup: Lookup;
  readonly partKey: string;
}

/** What templates read as one identity. A lookup is shared by its readers, and goes with the last of them. */
export class LookupCache {
  readonly #options: LookupCacheOptions;
  readonly #lookups = new Map<string, Lookup>();
  readonly #feeds: LookupFeeds;
  readonly #reads = new Map<string, readonly Read[]>();
  #stopped = false;

  constructor(options: LookupCacheOptions) {
    this.#options = options;
    this.#feeds = new LookupFeeds({
      ...options,
      onChange: (reader, lookup, object) =>
        options.onChange(reader, object && this.#sourceOf(reader, lookup, object)),
    });
  }

  get lookupCount(): number {
    return this.#lookups.size;
  }

  get footprint(): number {
    return this.#lookups.size + this.#feeds.footprint + this.#reads.size;
  }

  /** One reader must not have two renders under way at once. */
  track(reader: string): TrackedLookups {
    const reads = new Map<Lookup, Set<string>>();
    return {
      isNamespaced: (apiVersion, kind) => this.#options.kinds.resourceOf(apiVersion, kind).namespaced,
      read: (query, part) => {
        const [lookup, partKey] = [this.#acquire(query), partKeyOf(part)];
        lookup.readers.add(partKey, reader);
        reads.set(lookup, (reads.get(lookup) ?? new Set<string>()).add(partKey));
        return this.#answer(lookup);
      },
      commit: () => this.#replaceReads(reader, reads),
    };
  }

  release(reader: string): void {
    this.#replaceReads(reader, new Map());
  }

  stop(): Promise<void> {
    this.#stopped = true;
    for (const map of [this.#lookups, this.#reads]) map.clear();
    return this.#feeds.stop();
  }

  /** A reader's reads are kept in the order in which it made them, and only an earlier one can have given a name. */
  #sourceOf(reader: string, lookup: Lookup, { namespace, name }: ObjectName): ChangedSource {
    const { query } = lookup;
    const first = this.#reads
      .get(reader)
      ?.find((read) => read.lookup === lookup || read.lookup.query.kind !== MANAGED_CLUSTERS.kind);
    const isSensitive =
      this.#options.account !== undefined ||
      first?.lookup !== lookup ||
      (query.kind === SECRETS.kind && !query.name);
    return { kind: query.kind, namespace, name, isSensitive };
  }

  #answer(lookup: Lookup): readonly JsonObject[] {
    const { kinds, shares } = this.#options;
    const { query } = lookup;
    const answer = this.#feeds.read(lookup);
    if (!answer) throw tooManyWatches(shares.limits);
    switch (answer.kind) {
      case 'pending':
        throw new RenderSuspended(answer.ready);
      case 'too-large':
        throw tooLarge(query.kind, shares.limits);
      case 'failed':
        if (isNotFound(answer.failure)) kinds.forget(query.apiVersion);
        throw lookupErrorOf(answer.failure, query);
      case 'objects':
        try {
          if (query.name && query.namespace) return answer.list();
          return (lookup.listed ??= answer.list().filter((object) => lookup.includes(object)));
        } catch (error) {
          throw lookupErrorOf(asError(error), query);
        }
    }
  }

  #acquire(query: LookupQuery): Lookup {
    if (this.#stopped)
      throw new LookupError('transient', 'the identity that the lookup ran as is being replaced');
    const key = queryKeyOf(query);
    let lookup = this.#lookups.get(key);
    if (!lookup) {
      const resource = this.#options.kinds.resourceOf(query.apiVersion, query.kind);
      if (!resource.verbs.includes('list') || !resource.verbs.includes('watch'))
        throw notWatchable(query.kind);
      this.#lookups.set(key, (lookup = new Lookup(key, query, resource)));
    }
    return lookup;
  }

  #replaceReads(reader: string, current: ReadonlyMap<Lookup, ReadonlySet<string>>): void {
    if (this.#stopped) return;
    for (const { lookup, partKey } of this.#reads.get(reader) ?? []) {
      if (current.get(lookup)?.has(partKey)) continue;
      lookup.readers.delete(partKey, reader);
      if (lookup.readers.size > 0) continue;
      this.#lookups.delete(lookup.key);
      this.#feeds.release(lookup);
    }
    const reads = [...current].flatMap(([lookup, partKeys]) =>
      [...partKeys].map((partKey) => ({ lookup, partKey })),
    );
    if (reads.length > 0) this.#reads.set(reader, reads);
    else this.#reads.delete(reader);
  }
}
