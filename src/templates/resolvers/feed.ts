import type { JsonObject } from '../../api/json.js';
import { compareNames, keyOf, type ObjectName } from '../../api/object.js';
import type { CachedObject } from '../../hub/cached-object.js';
import type { Scope } from '../../runtime/cache/scope-contents.js';
import type { Store } from '../../runtime/cache/store.js';
import type { SharedWatch } from '../../runtime/cache/watch-registry.js';

/** An add has no `before`, and a delete no `after`. */
export interface FeedChange {
  readonly before: { readonly object: JsonObject | undefined } | undefined;
  readonly after: { readonly object: JsonObject | undefined } | undefined;
}

export interface FeedListener {
  /** Without a change, any part of the object may have changed. */
  readonly onObject: (name: ObjectName, change?: FeedChange) => void;
  /** A read of this scope may now have another outcome. */
  readonly onScope: (scope: Scope) => void;
  /** The feed has failed, has failed in another way, or has recovered. */
  readonly onHealth: () => void;
}

export type FeedAnswer =
  | { readonly kind: 'objects'; readonly list: () => readonly JsonObject[] }
  | { readonly kind: 'pending'; readonly ready: Promise<void> }
  | { readonly kind: 'too-large' }
  | { readonly kind: 'failed'; readonly failure: Error };

/** The live objects that one or more lookups are answered from. */
export interface Feed extends SharedWatch {
  /** For a scope that is wanted. `list` is in order of namespace and name, and throws for an object too deep. */
  read(scope: Scope): FeedAnswer;
}

/** A feed over a cache of cluster-scoped objects that the operator keeps anyway. */
export function sharedFeed(store: Store<CachedObject>, { onObject }: FeedListener): Feed {
  const unsubscribe = store.subscribe((change) => onObject(change.latest, change));
  const within = (scope: Scope): CachedObject[] =>
    scope.name ? [store.get(keyOf(scope)) ?? []].flat() : [...store.values()].sort(compareNames);
  return {
    want: () => undefined,
    release: () => undefined,
    read: (scope) => ({ kind: 'objects', list: () => within(scope).map(({ object }) => object) }),
    stop: () => {
      unsubscribe();
      return Promise.resolve();
    },
  };
}
