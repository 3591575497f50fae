import { setMaxListeners } from 'node:events';
import { stringAt, valueAt, type JsonObject } from '../api/json.js';
import type { ObjectName } from '../api/object.js';
import { groupOf, MANAGED_CLUSTERS, POLICIES, type Resource } from '../api/resources.js';
import type { KubeClient } from '../kube/client.js';
import { bearerCredentials, type Endpoint } from '../kube/connection.js';
import { hasStatus } from '../kube/errors.js';
import {
  AUTHORIZATION,
  clientWithoutCredentials,
  IMPOSSIBLE_NAMESPACE,
  postReview,
  readableNames,
  type SelfReview,
} from '../kube/self-review.js';
import type { Access, Names } from './access.js';
import { REFUSED } from './refusals.js';

const REVIEW_TIMEOUT_MS = 10_000;
/** Each costs a review, for a viewer who may not read policies everywhere. */
const MOST_NAMESPACES = 200;
const REVIEWS_AT_ONCE = 10;

/** For many requests at once. Each listens to it, and Node would warn of a leak from the eleventh. */
export function sharedTimeout(ms: number): AbortSignal {
  const signal = AbortSignal.timeout(ms);
  setMaxListeners(0, signal);
  return signal;
}

/**
 * Asks the hub about viewers, afresh each time and with their tokens alone. Its connections are its own and
 * outside the operator's rate limit, so that viewers cannot hold up propagation.
 */
export class Reviews {
  readonly #client: KubeClient;

  constructor(endpoint: Endpoint) {
    this.#client = clientWithoutCredentials(endpoint);
  }

  /** The caller closes it. */
  clientFor(token: string): KubeClient {
    return this.#client.withCredentials(bearerCredentials(() => token));
  }

  /** Empty on a hub before Kubernetes 1.28, which cannot say. It still refuses a bad token. */
  async user(token: string, signal = AbortSignal.timeout(REVIEW_TIMEOUT_MS)): Promise<string> {
    try {
      const body = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };
      return stringAt(await this.#post(token, body, signal), 'status', 'userInfo', 'username') ?? '';
    } catch (error) {
      if (error === REFUSED.noReviews || hasStatus(error, 404)) return '';
      throw error;
    }
  }

  /** Without a name, it asks about all of the kind. */
  async mayGet(
    token: string,
    resource: Resource,
    target: Partial<ObjectName>,
    signal: AbortSignal,
  ): Promise<boolean> {
    const resourceAttributes = {
      verb: 'get',
      group: groupOf(resource),
      resource: resource.plural,
      ...target,
    };
    const body = { apiVersion: AUTHORIZATION, kind: 'SelfSubjectAccessReview', spec: { resourceAttributes } };
    return valueAt(await this.#post(token, body, signal), 'status', 'allowed') === true;
  }

  /** `namespaces` are those that hold root policies. */
  async access(token: string, namespaces: readonly string[]): Promise<Access> {
    const signal = sharedTimeout(REVIEW_TIMEOUT_MS);
    const [user, allClusters, allPolicies] = await Promise.all([
      this.user(token, signal),
      this.mayGet(token, MANAGED_CLUSTERS, {}, signal),
      this.mayGet(token, POLICIES, {}, signal),
    ]);
    const namesIn = async (namespace: string, resource: Resource): Promise<Names> => {
      const body = { apiVersion: AUTHORIZATION, kind: 'SelfSubjectRulesReview', spec: { namespace } };
      return readableNames(await this.#post(token, body, signal), resource);
    };
    const clusters = allClusters ? 'all' : await namesIn(IMPOSSIBLE_NAMESPACE, MANAGED_CLUSTERS);
    if (allPolicies) return { user, clusters, policies: 'all' };

    const policies = new Map<string, Names>();
    const waiting = namespaces.slice(0, MOST_NAMESPACES);
    while (waiting.length > 0) {
      const batch = waiting.splice(0, REVIEWS_AT_ONCE);
      await Promise.all(
        batch.map(async (namespace) => policies.set(namespace, await namesIn(namespace, POLICIES))),
      );
    }
    return { user, clusters, policies };
  }

  close(): Promise<void> {
    return this.#client.close();
  }

  async #post(token: string, body: SelfReview, signal: AbortSignal): Promise<JsonObject> {
    try {
      return await postReview(this.#client, token, body, signal);
    } catch (error) {
      if (hasStatus(error, 401)) throw REFUSED.badToken;
      if (hasStatus(error, 403)) throw REFUSED.noReviews;
      throw signal.aborted ? REFUSED.noHub : error;
    }
  }
}
