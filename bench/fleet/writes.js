import { POLICIES, POLICY_GROUP, SECRETS } from '../../dist/api/resources.js';

const WRITERS = 16;
const OVERDUE = { metadata: { annotations: { [`${POLICY_GROUP}/last-rotated`]: '2020-01-01T00:00:00Z' } } };

export async function writeEach(items, write) {
  const queue = items.values();
  const writer = async () => {
    for (const item of queue) await write(item);
  };
  await Promise.all(Array.from({ length: WRITERS }, writer));
}

export function setStatus(client, resource, { namespace, name }, status) {
  return client.patch(resource, { namespace, name, subresource: 'status' }, { status });
}

/** Goes cluster by cluster, so that the reports for one policy are spread over the whole phase. */
export function reportCompliance(client, { replicasByCluster }) {
  return writeEach(replicasByCluster, (replica) =>
    setStatus(client, POLICIES, replica, { compliant: 'Compliant' }),
  );
}

export function expireKey(client, namespace) {
  return client.patch(SECRETS, { namespace, name: 'policy-encryption-key' }, OVERDUE);
}
