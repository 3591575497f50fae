import { z } from 'zod';
import { encodeJson } from '../api/json-codec.js';
import type { JsonObject } from '../api/json.js';
import { groupOf, type Resource } from '../api/resources.js';
import { KubeClient } from './client.js';
import type { Endpoint } from './connection.js';

export const AUTHORIZATION = 'authorization.k8s.io/v1';
/** No RoleBinding can be in it, so only ClusterRoleBindings count. */
export const IMPOSSIBLE_NAMESPACE = '$ Invalid $';

/** A question that the holder of a token asks about themselves. */
export type SelfReview = JsonObject & { readonly apiVersion: string; readonly kind: string };

const list = z.array(z.string()).nullish();
const rulesSchema = z.object({
  status: z.object({
    resourceRules: z
      .array(z.object({ verbs: list, apiGroups: list, resources: list, resourceNames: list }))
      .nullish(),
  }),
});

/** It has no identity of its own, so none can stand in for a caller's. */
export function clientWithoutCredentials(endpoint: Endpoint): KubeClient {
  return new KubeClient({ endpoint, credentials: { current: () => ({ headers: {} }), reject: () => false } });
}

export function postReview(
  client: KubeClient,
  token: string,
  review: SelfReview,
  signal: AbortSignal,
): Promise<JsonObject> {
  return client.request({
    method: 'POST',
    path: `/apis/${review.apiVersion}/${review.kind.toLowerCase()}s`,
    headers: { authorization: `Bearer ${token}` },
    body: encodeJson(review),
    signal,
  });
}

/** The names that a SelfSubjectRulesReview lets its subject `get`. */
export function readableNames(review: JsonObject, resource: Resource): ReadonlySet<string> | 'all' {
  const covers = (granted: readonly string[] | null | undefined, wanted: string): boolean =>
    granted?.some((value) => value === wanted || value === '*') ?? false;
  const rules = (rulesSchema.parse(review).status.resourceRules ?? []).filter(
    ({ verbs, apiGroups, resources }) =>
      covers(verbs, 'get') && covers(apiGroups, groupOf(resource)) && covers(resources, resource.plural),
  );
  if (rules.some(({ resourceNames }) => !resourceNames?.length)) return 'all';
  return new Set(rules.flatMap(({ resourceNames }) => resourceNames ?? []));
}
