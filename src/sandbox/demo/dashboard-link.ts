import { CLUSTER_SETS, SET_BINDINGS } from '../../api/cluster-resources.js';
import { stringAt } from '../../api/json.js';
import {
  clusterScoped,
  CONFIG_MAPS,
  groupOf,
  MAINTENANCE_WINDOWS,
  MANAGED_CLUSTERS,
  NAMESPACES,
  PLACEMENT_BINDINGS,
  PLACEMENT_DECISIONS,
  PLACEMENT_RULES,
  PLACEMENTS,
  POLICIES,
  POLICY_OVERRIDES,
  POLICY_PLANS,
  POLICY_ROLLOUTS,
  POLICY_SETS,
  SERVICE_ACCOUNTS,
} from '../../api/resources.js';
import { CLUSTER_ROLE_BINDINGS, RBAC_GROUP } from '../../api/sync-target-names.js';
import { ROOT } from './replicas.js';
import type { Stage } from './stage.js';

export const LINK_HOURS = 2;

const CLUSTER_ROLES = clusterScoped(`${RBAC_GROUP}/v1`, 'ClusterRole', 'clusterroles');
const ACCOUNT = { namespace: ROOT.namespace, name: 'dashboard-viewer' } as const;
/** What an explanation reads, but for Secrets. */
const READABLE = [
  POLICIES,
  POLICY_SETS,
  POLICY_ROLLOUTS,
  POLICY_OVERRIDES,
  PLACEMENT_BINDINGS,
  PLACEMENTS,
  PLACEMENT_DECISIONS,
  PLACEMENT_RULES,
  MANAGED_CLUSTERS,
  CLUSTER_SETS,
  SET_BINDINGS,
  MAINTENANCE_WINDOWS,
  POLICY_PLANS,
  NAMESPACES,
  CONFIG_MAPS,
];

/** Makes a read-only account. Its token is in the link's fragment, which a browser sends to no server. */
export async function dashboardLink({ hub: { client }, operator, signal }: Stage): Promise<string> {
  const { name } = ACCOUNT;
  const rules = READABLE.map((resource) => ({
    apiGroups: [groupOf(resource)],
    resources: [resource.plural],
    verbs: ['get', 'list'],
  }));
  const roleRef = { apiGroup: RBAC_GROUP, kind: CLUSTER_ROLES.kind, name };
  const subjects = [{ kind: SERVICE_ACCOUNTS.kind, ...ACCOUNT }];
  await client.create(CLUSTER_ROLES, { metadata: { name }, rules }, { signal });
  await client.create(CLUSTER_ROLE_BINDINGS, { metadata: { name }, roleRef, subjects }, { signal });
  await client.create(SERVICE_ACCOUNTS, { metadata: ACCOUNT }, { signal });
  const answer = await client.createAt(
    SERVICE_ACCOUNTS,
    { ...ACCOUNT, subresource: 'token' },
    {
      apiVersion: 'authentication.k8s.io/v1',
      kind: 'TokenRequest',
      spec: { expirationSeconds: LINK_HOURS * 3600 },
    },
    { signal },
  );
  const token = stringAt(answer, 'status', 'token');
  if (!token) throw new Error('The hub issued no token.');
  if (!operator.dashboardUrl) throw new Error('The operator serves no dashboard.');
  return `${operator.dashboardUrl}/#token=${token}`;
}
