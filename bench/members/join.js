import { NAMESPACES, SECRETS, SERVICE_ACCOUNTS, SYNC_TARGETS } from '../../dist/api/resources.js';
import { CLUSTER_ROLE_BINDINGS, OWNER_LABEL, RBAC_GROUP } from '../../dist/api/sync-target-names.js';
import { MEMBER_NAMESPACE, USUAL_NAMESPACE } from '../../dist/api/well-known.js';
import { memberAccountOf } from '../../dist/standalone/membership/accounts.js';
import { kubeconfigSecretOf } from '../../dist/standalone/membership/targets.js';
import { kubeconfigData } from '../../dist/standalone/sync-target/stored-kubeconfig.js';

const TOKEN_SECONDS = 30 * 24 * 3600;

/** One binding serves all of a server's accounts, since it would search hundreds for each request. */
export async function prepareServer({ client }) {
  await client.create(NAMESPACES, { metadata: { name: MEMBER_NAMESPACE } });
  await client.create(CLUSTER_ROLE_BINDINGS, {
    metadata: { name: 'policy-propagator-hubs' },
    roleRef: { apiGroup: RBAC_GROUP, kind: 'ClusterRole', name: 'cluster-admin' },
    subjects: [{ apiGroup: RBAC_GROUP, kind: 'Group', name: `system:serviceaccounts:${MEMBER_NAMESPACE}` }],
  });
}

/**
 * Gives a member its own account, token and SyncTarget. `cluster join` is not used, since it takes the names of one
 * server one at a time, and reads the whole fleet for each.
 */
export async function join(hub, { name, server: { client }, url }) {
  const account = memberAccountOf(name);
  await client.create(NAMESPACES, { metadata: { name } });
  await client.create(SERVICE_ACCOUNTS, { metadata: account });
  const { status } = await client.createAt(
    SERVICE_ACCOUNTS,
    { ...account, subresource: 'token' },
    { spec: { expirationSeconds: TOKEN_SECONDS } },
  );
  const secret = kubeconfigSecretOf(name, USUAL_NAMESPACE).name;
  await hub.client.create(SECRETS, {
    metadata: { namespace: USUAL_NAMESPACE, name: secret, labels: { [OWNER_LABEL]: name } },
    data: kubeconfigData({ ...client.endpoint, server: url }, status.token),
  });
  await hub.client.create(SYNC_TARGETS, {
    metadata: { name },
    spec: { mode: 'Push', kubeconfigSecretRef: { name: secret }, allowDuplicate: true },
  });
}
