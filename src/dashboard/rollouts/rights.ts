import { keyOf, type ObjectName } from '../../api/object.js';
import { replicaNameOf } from '../../api/policy.js';
import { POLICIES, POLICY_ROLLOUTS, type Resource } from '../../api/resources.js';
import type { Rollout } from '../../api/rollout.js';
import { REVIEW_TIMEOUT_MS, type ReadableNames, type TokenReviewer } from '../../kube/token-reviewer.js';
import { sharedTimeout } from '../../runtime/signals.js';
import { includes, seesPolicy, type Access } from '../access.js';

/** Each costs a review, for a viewer who may not read the kind everywhere. */
const MOST_NAMESPACES = 200;
const REVIEWS_AT_ONCE = 10;

/** What one viewer may `get`, of all that some rollouts tell of. */
export interface Rights {
  /** Whether they may read all clusters and all policies, replicas included. */
  readonly seesAll: boolean;
  readonly seesRollout: (rollout: ObjectName) => boolean;
  readonly seesCluster: (cluster: string) => boolean;
  readonly seesRoot: (root: ObjectName) => boolean;
  readonly seesReplica: (root: ObjectName, cluster: string) => boolean;
}

/** It asks only about what these rollouts name. Anything else counts as hidden. */
export async function reviewRights(
  reviewer: TokenReviewer,
  token: string,
  access: Access,
  rollouts: readonly Rollout[],
): Promise<Rights> {
  const signal = sharedTimeout(REVIEW_TIMEOUT_MS);
  const readable = async (
    resource: Resource,
    namespaces: readonly string[],
  ): Promise<(object: ObjectName) => boolean> => {
    if (namespaces.length === 0) return () => false;
    if (await reviewer.isAllowed(token, { verb: 'get', resource }, signal)) return () => true;
    const names = new Map<string, ReadableNames>();
    const waiting = [...new Set(namespaces)].sort().slice(0, MOST_NAMESPACES);
    while (waiting.length > 0) {
      const batch = waiting.splice(0, REVIEWS_AT_ONCE).map(async (namespace) => {
        names.set(namespace, await reviewer.readableNames(token, resource, namespace, signal));
      });
      await Promise.all(batch);
    }
    return ({ namespace, name }) => includes(names.get(namespace), name);
  };

  const seesCluster = (cluster: string): boolean => includes(access.clusters, cluster);
  const homes = rollouts.map(({ namespace }) => namespace);
  const seesRollout = await readable(POLICY_ROLLOUTS, homes);
  const failures = rollouts.filter(seesRollout).flatMap(({ status }) => status.failures ?? []);
  const seesInCluster = await readable(POLICIES, failures.map(({ cluster }) => cluster).filter(seesCluster));
  return {
    seesAll: access.clusters === 'all' && access.policies === 'all',
    seesRollout,
    seesCluster,
    seesRoot: (root) => seesPolicy(access, keyOf(root)),
    seesReplica: (root, cluster) => seesInCluster({ namespace: cluster, name: replicaNameOf(root) }),
  };
}
