import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { heapSizeOf } from '../api/json-size.js';
import { parseWith } from '../api/object.js';
import type { Resource } from '../api/resources.js';
import type { KubeClient } from './client.js';
import { AnswerTooLargeError, isNotFound } from './errors.js';
import { apiVersionPath } from './paths.js';

const MAX_API_VERSIONS = 2000;
/** Room for about 4,000 resources. The core group has about 40. */
const MAX_DOCUMENT_BYTES = 4 * 2 ** 20;
const MAX_CACHED_BYTES = 16 * 2 ** 20;
/** This bounds the number of entries. With `max`, the cache would allocate room for all of them at once. */
const LEAST_ENTRY_BYTES = Math.floor(MAX_CACHED_BYTES / MAX_API_VERSIONS);
/** How long "not served" is believed, so that a thousand askers make one request. */
const ABSENCE_TTL_MS = 2000;

const resourceListSchema = z.object({
  resources: z
    .array(
      z.object({
        name: z.string(),
        kind: z.string(),
        namespaced: z.boolean(),
        verbs: z.array(z.string()).nullish(),
      }),
    )
    .nullish(),
});

export interface ServedResource extends Resource {
  readonly verbs: readonly string[];
}

interface ApiVersionEntry {
  readonly kinds: ReadonlyMap<string, ServedResource>;
  readonly readAt: number;
}

/** Maps kinds to resources, reading one API version at a time as it is asked for. */
export class Discovery {
  readonly #client: KubeClient;
  readonly #now: () => number;
  readonly #entries = new LRUCache<string, ApiVersionEntry>({
    maxSize: MAX_CACHED_BYTES,
    sizeCalculation: ({ kinds }, apiVersion) =>
      Math.max(heapSizeOf([apiVersion, [...kinds.values()]]), LEAST_ENTRY_BYTES),
  });
  readonly #loading = new Map<string, Promise<ApiVersionEntry>>();

  constructor(client: KubeClient, now: () => number = () => performance.now()) {
    this.#client = client;
    this.#now = now;
  }

  /** What is known without asking. */
  peek(apiVersion: string, kind: string): ServedResource | 'not-served' | 'unknown' {
    const entry = this.#entries.get(apiVersion);
    if (!entry) return 'unknown';
    return entry.kinds.get(kind) ?? (this.#now() - entry.readAt < ABSENCE_TTL_MS ? 'not-served' : 'unknown');
  }

  async find(apiVersion: string, kind: string): Promise<ServedResource | undefined> {
    const known = this.peek(apiVersion, kind);
    if (known !== 'unknown') return known === 'not-served' ? undefined : known;
    let loading = this.#loading.get(apiVersion);
    if (!loading) {
      loading = this.#load(apiVersion).finally(() => this.#loading.delete(apiVersion));
      this.#loading.set(apiVersion, loading);
    }
    return (await loading).kinds.get(kind);
  }

  /** For when a resource answers 404: its CRD may have been removed or redefined. */
  forget(apiVersion: string): void {
    this.#entries.delete(apiVersion);
  }

  async #load(apiVersion: string): Promise<ApiVersionEntry> {
    const kinds = new Map<string, ServedResource>();
    try {
      const answer = await this.#client.request({ method: 'GET', path: apiVersionPath(apiVersion) });
      if (heapSizeOf(answer) > MAX_DOCUMENT_BYTES)
        throw new AnswerTooLargeError(`the discovery document of ${apiVersion}`, MAX_DOCUMENT_BYTES);
      for (const { name, kind, namespaced, verbs } of parseWith(resourceListSchema, answer, 'discovery')
        .resources ?? []) {
        if (!name.includes('/'))
          kinds.set(kind, { apiVersion, kind, plural: name, namespaced, verbs: verbs ?? [] });
      }
    } catch (error) {
      // A version that cannot be written as a path is not served either.
      if (!isNotFound(error) && !(error instanceof RangeError)) throw error;
    }
    const entry = { kinds, readAt: this.#now() };
    this.#entries.set(apiVersion, entry);
    return entry;
  }
}
