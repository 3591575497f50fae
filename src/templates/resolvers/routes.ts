import { parseLabelSelector, type LabelSelector } from '../../api/label-selector.js';
import { EVERYTHING, type Scope } from '../../runtime/cache/scope-contents.js';
import type { LookupQuery } from '../environment.js';
import { queryKeyOf } from './query-key.js';

/** Past this many watches of one kind in one namespace, the named objects there share one. */
const MAX_NAMED_WATCHES = 32;

/** A feed that can answer a lookup, and the part of it that does. */
export interface FeedRoute {
  readonly feedKey: string;
  /** What the feed lists and watches. */
  readonly watched: LookupQuery;
  readonly scope: Scope;
  /** The lookup's selector, where the watch is without it. */
  readonly filter?: LabelSelector;
  /** The watch is wider than the lookup, so the identity may be refused it and still be allowed the lookup. */
  readonly isWider: boolean;
  /** The feed is for many named objects of one collection, and more names are likely to follow. */
  readonly expectsMore?: boolean;
}

interface WatchUsage {
  readonly isOpen: (feedKey: string) => boolean;
  /** Of the query's kind in its namespace. */
  readonly collectionWatches: number;
  readonly isShortOfWatches: boolean;
  /** The operator's own identity has a share for each namespace, so no watch of it may span several. */
  readonly maySpanNamespaces: boolean;
}

export function collectionOf(query: LookupQuery): LookupQuery {
  return { ...query, name: '', selector: '' };
}

/** The routes to try, in order. The last is the query's own watch. */
export function routesFor(query: LookupQuery, namespaced: boolean, usage: WatchUsage): FeedRoute[] {
  const { isOpen, collectionWatches, isShortOfWatches, maySpanNamespaces } = usage;
  const { namespace, name, selector } = query;
  const through = (watched: LookupQuery, scope: Scope, suffix = ''): FeedRoute => ({
    feedKey: queryKeyOf(watched) + suffix,
    watched,
    scope,
    isWider: true,
  });
  const collection = collectionOf(query);
  const isOneObject = name !== '' && (namespace !== '' || !namespaced);
  const routes: FeedRoute[] = [];
  const consider = (route: FeedRoute, isNeeded: boolean): void => {
    if (isNeeded || isOpen(route.feedKey)) routes.push(route);
  };

  if (isOneObject) {
    const scope = { namespace, name };
    consider(through(collection, scope), false);
    const named = { ...through(collection, scope, ' named'), expectsMore: true };
    consider(named, collectionWatches >= MAX_NAMED_WATCHES);
  }
  if (selector && isShortOfWatches && collectionWatches >= MAX_NAMED_WATCHES)
    routes.push({ ...through(collection, EVERYTHING), filter: parseLabelSelector(selector) });
  if (namespace && maySpanNamespaces && isShortOfWatches)
    routes.push(through({ ...query, namespace: '', name: '' }, { namespace, name }));
  return [...routes, { ...through(query, EVERYTHING), isWider: false }];
}
