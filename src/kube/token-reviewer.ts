import { z } from 'zod';
import { encodeJson } from '../api/json-codec.js';
import { objectAt, stringAt, valueAt, type JsonObject } from '../api/json.js';
import { clusterScoped, groupOf, SELF_ACCESS_REVIEWS, type Resource } from '../api/resources.js';
import { reviewSpecOf, type Permission } from './access.js';
import { KubeClient } from './client.js';
import { bearerCredentials, type Endpoint } from './connection.js';
import { hasStatus } from './errors.js';
import { collectionPath } from './paths.js';

const [AUTHENTICATION, AUTHORIZATION] = ['authentication.k8s.io/v1', 'authorization.k8s.io/v1'];
export const TOKEN_REVIEWS = clusterScoped(AUTHENTICATION, 'TokenReview', 'tokenreviews');
export const ACCESS_REVIEWS = clusterScoped(AUTHORIZATION, 'SubjectAccessReview', 'subjectaccessreviews');
export const SELF_REVIEWS = clusterScoped(AUTHENTICATION, 'SelfSubjectReview', 'selfsubjectreviews');
const SELF_RULES_REVIEWS = clusterScoped(AUTHORIZATION, 'SelfSubjectRulesReview', 'selfsubjectrulesreviews');

export const REVIEW_TIMEOUT_MS = 10_000;
/** No RoleBinding can be in it, so only ClusterRoleBindings count. */
const IMPOSSIBLE_NAMESPACE = '$ Invalid $';

const list = z.array(z.string()).nullish();
const rulesSchema = z.object({
  status: z.object({
    resourceRules: z
      .array(z.object({ verbs: list, apiGroups: list, resources: list, resourceNames: list }))
      .nullish(),
  }),
});

/** The objects of one kind that may be read. */
export type ReadableNames = ReadonlySet<string> | 'all';

/** What a review rejects with, so that each server refuses in its own words. */
interface ReviewErrors {
  readonly unauthenticated: Error;
  /** The token may not ask what it may do. */
  readonly forbidden: Error;
  readonly timedOut?: Error;
}

/** Anything but one visible word counts as no token: the hub could take it for an anonymous request. */
export function bearerToken(header: string | undefined): string | undefined {
  return /^Bearer +([!-~]+)$/i.exec(header ?? '')?.[1];
}

/**
 * Asks the API server what a caller may do, afresh each time and with the caller's token alone. Its connections are
 * its own and outside the operator's rate limit, so that callers cannot hold up propagation.
 */
export class TokenReviewer {
  /** It has no identity of its own, so none can stand in for a caller's. */
  readonly #client: KubeClient;
  readonly #errors: ReviewErrors;

  constructor(endpoint: Endpoint, errors: ReviewErrors) {
    const credentials = { current: () => ({ headers: {} }), reject: () => false };
    this.#client = new KubeClient({ endpoint, credentials });
    this.#errors = errors;
  }

  /** The caller closes it. */
  clientFor(token: string): KubeClient {
    return this.#client.withCredentials(bearerCredentials(() => token));
  }

  /** Empty on a server before Kubernetes 1.28, which cannot say. It still refuses a bad token. */
  async userOf(token: string, signal?: AbortSignal): Promise<string> {
    try {
      const review = await this.#review(token, SELF_REVIEWS, undefined, signal);
      return stringAt(review, 'status', 'userInfo', 'username') ?? '';
    } catch (error) {
      if (error === this.#errors.forbidden || hasStatus(error, 404)) return '';
      throw error;
    }
  }

  async isAllowed(token: string, permission: Permission, signal?: AbortSignal): Promise<boolean> {
    const review = await this.#review(token, SELF_ACCESS_REVIEWS, reviewSpecOf(permission), signal);
    return valueAt(review, 'status', 'allowed') === true;
  }

  /** The names that the token may `get`. Without a namespace, only cluster-wide rights count. */
  async readableNames(
    token: string,
    resource: Resource,
    namespace = IMPOSSIBLE_NAMESPACE,
    signal?: AbortSignal,
  ): Promise<ReadableNames> {
    const review = await this.#review(token, SELF_RULES_REVIEWS, { namespace }, signal);
    const covers = (granted: readonly string[] | null | undefined, wanted: string): boolean =>
      granted?.some((value) => value === wanted || value === '*') ?? false;
    const rules = (rulesSchema.parse(review).status.resourceRules ?? []).filter(
      ({ verbs, apiGroups, resources }) =>
        covers(verbs, 'get') && covers(apiGroups, groupOf(resource)) && covers(resources, resource.plural),
    );
    if (rules.some(({ resourceNames }) => !resourceNames?.length)) return 'all';
    return new Set(rules.flatMap(({ resourceNames }) => resourceNames ?? []));
  }

  close(): Promise<void> {
    return this.#client.close();
  }

  async #review(
    token: string,
    resource: Resource,
    spec: JsonObject | undefined,
    signal = AbortSignal.timeout(REVIEW_TIMEOUT_MS),
  ): Promise<JsonObject> {
    try {
      return await this.#client.request({
        method: 'POST',
        path: collectionPath(resource, undefined),
        headers: { authorization: `Bearer ${token}` },
        body: encodeJson({ apiVersion: resource.apiVersion, kind: resource.kind, spec }),
        signal,
      });
    } catch (error) {
      if (hasStatus(error, 401)) throw this.#errors.unauthenticated;
      if (hasStatus(error, 403)) throw this.#errors.forbidden;
      throw signal.aborted ? (this.#errors.timedOut ?? error) : error;
    }
  }
}

/**
 * Asks whose token this is, and whether they may `get` the path. It uses the client's own rights, as the metrics
 * endpoints of Go operators do, so that a scraper needs no right but that one.
 */
export async function reviewPathAccess(
  client: KubeClient,
  token: string,
  path: string,
): Promise<'allowed' | 'unauthenticated' | 'forbidden'> {
  const identity = objectAt(await client.create(TOKEN_REVIEWS, { spec: { token } }), 'status');
  if (identity?.authenticated !== true) return 'unauthenticated';
  const { username: user, uid, groups, extra } = objectAt(identity, 'user') ?? {};
  const access = await client.create(ACCESS_REVIEWS, {
    spec: { user, uid, groups, extra, nonResourceAttributes: { path, verb: 'get' } },
  });
  return valueAt(access, 'status', 'allowed') === true ? 'allowed' : 'forbidden';
}
