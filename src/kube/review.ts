import { objectAt, valueAt } from '../api/json.js';
import { clusterScoped } from '../api/resources.js';
import type { KubeClient } from './client.js';

export const TOKEN_REVIEWS = clusterScoped('authentication.k8s.io/v1', 'TokenReview', 'tokenreviews');
export const ACCESS_REVIEWS = clusterScoped(
  'authorization.k8s.io/v1',
  'SubjectAccessReview',
  'subjectaccessreviews',
);

type Verdict = 'allowed' | 'unauthenticated' | 'forbidden';

/** Asks the API server whose token this is, and whether they may `get` the path. */
export async function reviewPathAccess(client: KubeClient, token: string, path: string): Promise<Verdict> {
  const identity = objectAt(await client.create(TOKEN_REVIEWS, { spec: { token } }), 'status');
  if (identity?.authenticated !== true) return 'unauthenticated';
  const { username: user, uid, groups, extra } = objectAt(identity, 'user') ?? {};
  const access = await client.create(ACCESS_REVIEWS, {
    spec: { user, uid, groups, extra, nonResourceAttributes: { path, verb: 'get' } },
  });
  return valueAt(access, 'status', 'allowed') === true ? 'allowed' : 'forbidden';
}
