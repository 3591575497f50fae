import { keyOf, type ObjectName } from '../../api/object.js';
import { replicaNameOf } from '../../api/policy.js';
import { POLICIES, POLICY_ROLLOUTS, type Resource } from '../../api/resources.js';
import type { Rollout } from '../../api/rollout.js';
import { REVIEW_TIMEOUT_MS, type TokenReviewer } from '../../kube/token-reviewer.js';
import { sharedTimeout } from '../../runtime/signals.js';
import { includes, includesObject, reviewObjects, seesPolicy, type Access } from '../access.js';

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
    const objects = await reviewObjects(reviewer, token, resource, namespaces, signal);
    return (object) => includesObject(objects, object);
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
