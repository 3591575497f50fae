import { CLUSTER_SETS, SET_BINDINGS } from '../api/cluster-resources.js';
import {
  LEASES,
  MANAGED_CLUSTERS,
  NAMESPACES,
  PLACEMENT_DECISIONS,
  PLACEMENTS,
  SECRETS,
  SYNC_TARGETS,
} from '../api/resources.js';
import { AGENT_ACCOUNT, HEARTBEAT_LEASE, ROLE_BINDINGS } from '../api/sync-target-names.js';
import { UNSHARDED } from '../hub/sharding/shard.js';
import type { Permission } from '../kube/access.js';
import { ACCESS_REVIEWS } from '../kube/token-reviewer.js';
import type { OperatorOptions } from './options.js';
import { permissions } from './permissions.js';

const WITH_STATUS = [
  SYNC_TARGETS,
  MANAGED_CLUSTERS,
  CLUSTER_SETS,
  SET_BINDINGS,
  PLACEMENTS,
  PLACEMENT_DECISIONS,
];

/**
 * What standalone mode needs beyond any operator's rights. Only shard 0 does that work. The right to a Placement's
 * finalizers is not checked, because most servers do not ask for it.
 */
export function standalonePermissions({ standalone, sharding = UNSHARDED }: OperatorOptions): Permission[] {
  if (!standalone || sharding.shard !== 0) return [];
  return [
    ...permissions(['get', 'list', 'watch'], SYNC_TARGETS),
    ...permissions(['get', 'create', 'delete'], NAMESPACES),
    ...permissions(['create', 'patch', 'delete'], MANAGED_CLUSTERS),
    ...permissions(['list', 'watch', 'create', 'patch'], CLUSTER_SETS),
    ...permissions(['create'], CLUSTER_SETS, { subresource: 'join' }),
    ...permissions(['list', 'watch'], SET_BINDINGS),
    ...permissions(['create', 'patch', 'delete'], PLACEMENT_DECISIONS),
    ...WITH_STATUS.flatMap((resource) => permissions(['patch'], resource, { subresource: 'status' })),
    ...permissions(['create'], LEASES),
    ...permissions(['list', 'watch', 'patch'], LEASES, { name: HEARTBEAT_LEASE }),
    ...permissions(['get', 'delete'], ROLE_BINDINGS, { name: AGENT_ACCOUNT }),
    ...permissions(['create'], ACCESS_REVIEWS),
    ...permissions(['list', 'watch', 'patch'], SECRETS, { namespace: standalone.namespace }),
  ];
}
