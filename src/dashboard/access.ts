import { nameFromKey, type ObjectName } from '../api/object.js';
import { MANAGED_CLUSTERS, POLICIES, type Resource } from '../api/resources.js';
import { REVIEW_TIMEOUT_MS, type ReadableNames, type TokenReviewer } from '../kube/token-reviewer.js';
import { sharedTimeout } from '../runtime/signals.js';

/** Each costs a review, for a viewer who may not read the kind everywhere. */
const MOST_NAMESPACES = 200;
const REVIEWS_AT_ONCE = 10;

/** By namespace. One that is absent was not asked about, and is hidden. */
export type ReadableObjects = ReadonlyMap<string, ReadableNames> | 'all';

/** What RBAC lets one viewer `get`. */
export interface Access {
  readonly user: string;
  readonly clusters: ReadableNames;
  readonly policies: ReadableObjects;
}

/** Which objects of a namespaced kind the token may `get`: all, or those in the first of these namespaces. */
export async function reviewObjects(
  reviewer: TokenReviewer,
  token: string,
  resource: Resource,
  namespaces: readonly string[],
  signal: AbortSignal,
): Promise<ReadableObjects> {
  if (await reviewer.isAllowed(token, { verb: 'get', resource }, signal)) return 'all';
  const names = new Map<string, ReadableNames>();
  const waiting = [...new Set(namespaces)].sort().slice(0, MOST_NAMESPACES);
  while (waiting.length > 0) {
    const batch = waiting.splice(0, REVIEWS_AT_ONCE).map(async (namespace) => {
      names.set(namespace, await reviewer.readableNames(token, resource, namespace, signal));
    });
    await Promise.all(batch);
  }
  return names;
}

/** `namespaces` are those that hold root policies. */
export async function reviewAccess(
  reviewer: TokenReviewer,
  token: string,
  namespaces: readonly string[],
): Promise<Access> {
  const signal = sharedTimeout(REVIEW_TIMEOUT_MS);
  const [user, allClusters, policies] = await Promise.all([
    reviewer.userOf(token, signal),
    reviewer.isAllowed(token, { verb: 'get', resource: MANAGED_CLUSTERS }, signal),
    reviewObjects(reviewer, token, POLICIES, namespaces, signal),
  ]);
  const clusters = allClusters
    ? 'all'
    : await reviewer.readableNames(token, MANAGED_CLUSTERS, undefined, signal);
  return { user, clusters, policies };
}

export function includes(names: ReadableNames | undefined, name: string): boolean {
  return names === 'all' || names?.has(name) === true;
}

export function includesObject(objects: ReadableObjects, { namespace, name }: ObjectName): boolean {
  return objects === 'all' || includes(objects.get(namespace), name);
}

export function seesPolicy({ policies }: Access, key: string): boolean {
  return includesObject(policies, nameFromKey(key));
}

/** The clusters, whole namespaces and single policies that may be seen. `null` is all. */
export function scopeOf({ clusters, policies }: Access): (string[] | null)[] {
  const namespaces = policies === 'all' ? [] : [...policies];
  return [
    clusters === 'all' ? null : [...clusters].sort(),
    policies === 'all'
      ? null
      : namespaces.flatMap(([namespace, names]) => (names === 'all' ? [namespace] : [])).sort(),
    namespaces
      .flatMap(([namespace, names]) =>
        names === 'all' ? [] : [...names].map((name) => `${namespace}/${name}`),
      )
      .sort(),
  ];
}
