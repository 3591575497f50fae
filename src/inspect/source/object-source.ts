import { messageOf } from '../../api/errors.js';
import type { JsonObject } from '../../api/json.js';
import { compareNames, versionOf, withoutBookkeeping } from '../../api/object.js';
import type { Resource } from '../../api/resources.js';
import { ApiError, hasStatus } from '../../kube/errors.js';
import { LookupError, type LookupQuery, type LookupSource } from '../../templates/environment.js';
import { lookupErrorOf } from '../../templates/resolvers/failures.js';
import { lookupsFromBackend } from '../../templates/resolvers/lookup-backend.js';

/** An absent or empty part is left open. */
export type Filter = Partial<Pick<LookupQuery, 'namespace' | 'name' | 'selector'>> & {
  /** The reader needs only the metadata, and may be given no more. */
  readonly metadataOnly?: boolean;
};

/** Where objects come from: a hub, files, or both. */
export interface ObjectSource {
  /** Rejects for a kind that is not served. */
  readonly resourceOf: (apiVersion: string, kind: string) => Promise<Resource>;
  /** Whole objects, with `apiVersion` and `kind`. */
  readonly find: (resource: Resource, filter: Filter) => Promise<readonly JsonObject[]>;
}

/**
 * Lookups that ask the source once for each query. What the caller may not read, or may not impersonate, is a
 * `transient` failure: the render is deferred, because the operator may well get an answer.
 */
export function lookupsOf(source: ObjectSource): LookupSource {
  return lookupsFromBackend({
    resourceOf: source.resourceOf,
    async find(resource, query) {
      const found = await source.find(resource, query).catch((error: unknown) => {
        throw error instanceof ApiError && !hasStatus(error, 401, 403, 404)
          ? lookupErrorOf(error, query)
          : error;
      });
      return found
        .map(withoutBookkeeping)
        .sort((left, right) => compareNames(versionOf(left), versionOf(right)));
    },
    errorOf: (error) =>
      error instanceof LookupError ? error : new LookupError('transient', messageOf(error), { cause: error }),
  });
}
