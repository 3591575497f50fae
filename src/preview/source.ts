import { messageOf } from '../api/errors.js';
import type { JsonObject } from '../api/json.js';
import { compareNames, versionOf, withoutBookkeeping } from '../api/object.js';
import type { Resource } from '../api/resources.js';
import { LookupError, type LookupQuery, type LookupSource } from '../templates/environment.js';
import { lookupsByAsking } from '../templates/resolvers/asking.js';

/** An absent or empty part is left open. */
export type Filter = Partial<Pick<LookupQuery, 'namespace' | 'name' | 'selector'>>;

/** Where objects come from: a hub, files, or both. */
export interface ObjectSource {
  /** Rejects for a kind that is not served. */
  readonly resourceOf: (apiVersion: string, kind: string) => Promise<Resource>;
  /** Whole objects, with `apiVersion` and `kind`. */
  readonly find: (resource: Resource, filter: Filter) => Promise<readonly JsonObject[]>;
}

/** A failure that is not a `LookupError` is the reader's own, and says nothing of what the operator gets. */
export function lookupsOf(source: ObjectSource): LookupSource {
  return lookupsByAsking({
    resourceOf: source.resourceOf,
    find: async (resource, query) =>
      (await source.find(resource, query))
        .map(withoutBookkeeping)
        .sort((left, right) => compareNames(versionOf(left), versionOf(right))),
    errorOf: (error) =>
      error instanceof LookupError ? error : new LookupError('transient', messageOf(error), { cause: error }),
  });
}
