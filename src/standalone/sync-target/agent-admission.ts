import { LEASES } from '../../api/resources.js';
import { HEARTBEAT_LEASE, MEMBER_ID_ANNOTATION } from '../../api/sync-target-names.js';
import type { KubeClient } from '../../kube/client.js';
import { parseLease } from './cache.js';
import { ANY_MEMBER } from './duplicates.js';
import { formatIdentity, type Identity } from './identity.js';

/** An agent states its member's id on its Lease. Resolves to the id of the member that the operator has admitted. */
export async function askForAdmittedId(
  hub: KubeClient,
  cluster: string,
  identity: Identity,
  signal: AbortSignal,
): Promise<string> {
  const patch = { metadata: { annotations: { [MEMBER_ID_ANNOTATION]: formatIdentity(identity) } } };
  const lease = await hub.patch(LEASES, { namespace: cluster, name: HEARTBEAT_LEASE }, patch, { signal });
  // An operator of an earlier release names none.
  return parseLease(lease).admittedId ?? ANY_MEMBER;
}
