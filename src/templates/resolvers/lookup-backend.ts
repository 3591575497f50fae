import type { JsonObject } from '../../api/json.js';
import type { Resource } from '../../api/resources.js';
import { RenderSuspended, type LookupError, type LookupQuery, type LookupSource } from '../environment.js';
import { queryKeyOf } from './query-key.js';

/** Something that answers a template's questions, in its own time. */
interface LookupBackend<R extends Resource> {
  /** Rejects for a kind that is not served. */
  readonly resourceOf: (apiVersion: string, kind: string) => Promise<R>;
  readonly find: (resource: R, query: LookupQuery) => Promise<readonly JsonObject[]>;
  readonly errorOf: (failure: unknown) => LookupError;
}

/** Asks each question once, and suspends the render until its answer or failure is there. */
class Answers<T> {
  readonly #byKey = new Map<string, { readonly value: T } | LookupError | RenderSuspended>();

  constructor(readonly errorOf: (failure: unknown) => LookupError) {}

  get(key: string, ask: () => Promise<T>): T {
    const answer = this.#byKey.get(key) ?? this.#await(key, ask());
    if (answer instanceof Error) throw answer;
    return answer.value;
  }

  #await(key: string, asked: Promise<T>): RenderSuspended {
    const waiting = new RenderSuspended(
      asked.then(
        (value) => this.#byKey.set(key, { value }),
        (error: unknown) => this.#byKey.set(key, this.errorOf(error)),
      ),
    );
    this.#byKey.set(key, waiting);
    return waiting;
  }
}

/** It remembers every answer and follows no change. */
export function lookupsFromBackend<R extends Resource>(backend: LookupBackend<R>): LookupSource {
  const kinds = new Answers<R>(backend.errorOf);
  const objects = new Answers<readonly JsonObject[]>(backend.errorOf);
  const resourceOf = (apiVersion: string, kind: string): R =>
    kinds.get(JSON.stringify([apiVersion, kind]), () => backend.resourceOf(apiVersion, kind));
  return {
    isNamespaced: (apiVersion, kind) => resourceOf(apiVersion, kind).namespaced,
    read(query) {
      const resource = resourceOf(query.apiVersion, query.kind);
      return objects.get(queryKeyOf(query), () => backend.find(resource, query));
    },
  };
}
