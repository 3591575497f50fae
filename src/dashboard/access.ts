import { nameFromKey } from '../api/object.js';
import { MANAGED_CLUSTERS, POLICIES } from '../api/resources.js';
import { REVIEW_TIMEOUT_MS, type ReadableNames, type TokenReviewer } from '../kube/token-reviewer.js';
import { sharedTimeout } from '../runtime/signals.js';

/** Each costs a review, for a viewer who may not read policies everywhere. */
const MOST_NAMESPACES = 200;
const REVIEWS_AT_ONCE = 10;

/** What RBAC lets one viewer `get`. */
export interface Access {
  readonly user: string;
  readonly clusters: ReadableNames;
  /** By namespace. One that is absent was not asked about, and is hidden. */
  readonly policies: ReadonlyMap<string, ReadableNames> | 'all';
}

/** `namespaces` are those that hold root policies. */
export async function reviewAccess(
  reviewer: TokenReviewer,
  token: string,
  namespaces: readonly string[],
): Promise<Access> {
  const signal = sharedTimeout(REVIEW_TIMEOUT_MS);
  const [user, allClusters, allPolicies] = await Promise.all([
    reviewer.userOf(token, signal),
    reviewer.isAllowed(token, { verb: 'get', resource: MANAGED_CLUSTERS }, signal),
    reviewer.isAllowed(token, { verb: 'get', resource: POLICIES }, signal),
  ]);
  const clusters = allClusters
    ? 'all'
    : await reviewer.readableNames(token, MANAGED_CLUSTERS, undefined, signal);
  if (allPolicies) return { user, clusters, policies: 'all' };

  const policies = new Map<string, ReadableNames>();
  const waiting = namespaces.slice(0, MOST_NAMESPACES);
  while (waiting.length > 0) {
    const batch = waiting.splice(0, REVIEWS_AT_ONCE).map(async (namespace) => {
      policies.set(namespace, await reviewer.readableNames(token, POLICIES, namespace, signal));
    });
    await Promise.all(batch);
  }
  return { user, clusters, policies };
}

export function includes(names: ReadableNames | undefined, name: string): boolean {
  return names === 'all' || names?.has(name) === true;
}

export function seesPolicy({ policies }: Access, key: string): boolean {
  const { namespace, name } = nameFromKey(key);
  return policies === 'all' || includes(policies.get(namespace), name);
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
