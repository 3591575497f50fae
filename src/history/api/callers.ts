import { z } from 'zod';
import { encodeJson } from '../../api/json-codec.js';
import { valueAt, type JsonObject } from '../../api/json.js';
import { groupOf, MANAGED_CLUSTERS, POLICIES } from '../../api/resources.js';
import { KubeClient } from '../../kube/client.js';
import type { CredentialSource, Endpoint } from '../../kube/connection.js';
import { hasStatus } from '../../kube/errors.js';
import { REFUSALS } from './refusal.js';

const AUTHORIZATION = 'authorization.k8s.io/v1';
const REVIEW_TIMEOUT_MS = 10_000;
const LONGEST_NAME = 253;
/** No RoleBinding can be in it, so only ClusterRoleBindings count. */
const IMPOSSIBLE_NAMESPACE = '$ Invalid $';
const NO_CREDENTIALS: CredentialSource = { current: () => ({ headers: {} }), reject: () => false };

const names = z.array(z.string()).nullish();
const rulesReviewSchema = z.object({
  status: z.object({
    resourceRules: z
      .array(z.object({ verbs: names, apiGroups: names, resources: names, resourceNames: names }))
      .nullish(),
  }),
});

/** The names of the clusters whose events a caller may read. */
export type Visibility = readonly string[] | 'all';

/**
 * Asks the hub what a caller may do, afresh each time and with the caller's token alone. It has connections
 * of its own and is outside the operator's rate limit, so that callers cannot hold up propagation.
 */
export class Callers {
  readonly #client: KubeClient;

  constructor(endpoint: Endpoint) {
    this.#client = new KubeClient({ endpoint, credentials: NO_CREDENTIALS });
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
    const rules = (rulesReviewSchema.parse(review).status.resourceRules ?? []).filter(
      ({ verbs, apiGroups, resources }) =>
        covers(verbs, 'get') &&
        covers(apiGroups, groupOf(MANAGED_CLUSTERS)) &&
        covers(resources, MANAGED_CLUSTERS.plural),
    );
    if (rules.some(({ resourceNames }) => !resourceNames?.length)) return 'all';
    return [...new Set(rules.flatMap(({ resourceNames }) => resourceNames ?? []))];
  }

  close(): Promise<void> {
    return this.#client.close();
  }

  async #review(token: string, kind: string, spec: JsonObject): Promise<JsonObject> {
    try {
      return await this.#client.request({
        method: 'POST',
        path: `/apis/${AUTHORIZATION}/${kind.toLowerCase()}s`,
        headers: { authorization: `Bearer ${token}` },
        body: encodeJson({ apiVersion: AUTHORIZATION, kind, spec }),
        signal: AbortSignal.timeout(REVIEW_TIMEOUT_MS),
      });
    } catch (error) {
      if (hasStatus(error, 401)) throw REFUSALS.unauthorized;
      if (hasStatus(error, 403)) throw REFUSALS.forbidden;
      throw error;
    }
  }
}

function covers(granted: readonly string[] | null | undefined, wanted: string): boolean {
  return granted?.some((value) => value === wanted || value === '*') ?? false;
}
