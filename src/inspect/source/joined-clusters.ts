import { conditionsOf } from '../../api/conditions.js';
import { stringAt, type JsonObject } from '../../api/json.js';
import { MANAGED_CLUSTERS } from '../../api/resources.js';
import { NAMESPACE_ANNOTATION } from '../../api/sync-target-names.js';
import type { SyncTarget } from '../../api/sync-target.js';
import { wantedCluster } from '../../standalone/sync-target/managed-cluster.js';

/**
 * The ManagedCluster that the operator would keep for a SyncTarget. So that a preview shows all that is to come, a
 * new member is taken to answer, and a drain to be due.
 */
export function clusterFor(target: SyncTarget, existing: JsonObject | undefined, now: number): JsonObject {
  const { apiVersion, kind } = MANAGED_CLUSTERS;
  return wantedCluster(existing ?? { apiVersion, kind }, {
    target,
    namespaceUid: stringAt(existing, 'metadata', 'annotations', NAMESPACE_ANNOTATION) ?? '',
    observation: conditionsOf(existing).length > 0 ? undefined : { state: 'Ready', message: '' },
    now: Math.max(now, target.evictAfter ?? now),
  });
}
