import { valueAt, type JsonObject } from '../../api/json.js';
import { groupOf, MANAGED_CLUSTERS, POLICIES } from '../../api/resources.js';
import type { KubeClient } from '../../kube/client.js';
import type { Endpoint } from '../../kube/connection.js';
import { hasStatus } from '../../kube/errors.js';
import {
  AUTHORIZATION,
  clientWithoutCredentials,
  IMPOSSIBLE_NAMESPACE,
  postReview,
  readableNames,
} from '../../kube/self-review.js';
import { REFUSALS } from './refusal.js';

const REVIEW_TIMEOUT_MS = 10_000;
const LONGEST_NAME = 253;

/** The names of the clusters whose events a caller may read. */
export type Visibility = readonly string[] | 'all';

/**
 * Asks the hub what a caller may do, afresh each time and with the caller's token alone. It has connections
 * of its own and is outside the operator's rate limit, so that callers cannot hold up propagation.
 */
export class Callers {
  readonly #client: KubeClient;

  constructor(endpoint: Endpoint) {
    this.#client = clientWithoutCredentials(endpoint);
  }

  /** Without a cluster, it asks about all of them. */
  async mayRecord(token: string, cluster?: string): Promise<boolean> {
    if (cluster !== undefined && cluster.length > LONGEST_NAME) return false;
    const review = await this.#review(token, 'SelfSubjectAccessReview', {
      resourceAttributes: {
        verb: 'patch',
        group: groupOf(POLICIES),
        version: 'v1',
        resource: POLICIES.plural,
        subresource: 'status',
        namespace: cluster,
      },
    });
    return valueAt(review, 'status', 'allowed') === true;
  }

  async visibility(token: string): Promise<Visibility> {
    const review = await this.#review(token, 'SelfSubjectRulesReview', { namespace: IMPOSSIBLE_NAMESPACE });
    const names = readableNames(review, MANAGED_CLUSTERS);
    return names === 'all' ? names : [...names];
  }

  close(): Promise<void> {
    return this.#client.close();
  }

  async #review(token: string, kind: string, spec: JsonObject): Promise<JsonObject> {
    try {
      const review = { apiVersion: AUTHORIZATION, kind, spec };
      return await postReview(this.#client, token, review, AbortSignal.timeout(REVIEW_TIMEOUT_MS));
    } catch (error) {
      if (hasStatus(error, 401)) throw REFUSALS.unauthorized;
      if (hasStatus(error, 403)) throw REFUSALS.forbidden;
      throw error;
    }
  }
}
