import { LEASES } from '../../api/resources.js';
import { HEARTBEAT_LEASE, MEMBER_ID_ANNOTATION } from '../../api/sync-target-names.js';
import type { KubeClient } from '../../kube/client.js';
import { parseLease } from './cache.js';
import { ANY_MEMBER, isAdmitted } from './duplicates.js';
import { formatIdentity, type Identity } from './identity.js';

/** An agent states its member's id on its Lease, and the answer says which member the operator has admitted. */
export async function askForAdmission(
  hub: KubeClient,
  cluster: string,
  identity: Identity,
  signal: AbortSignal,
): Promise<boolean> {
  const patch = { metadata: { annotations: { [MEMBER_ID_ANNOTATION]: formatIdentity(identity) } } };
  const lease = await hub.patch(LEASES, { namespace: cluster, name: HEARTBEAT_LEASE }, patch, { signal });
  // An operator of an earlier release names none.
  return isAdmitted(parseLease(lease).admittedId ?? ANY_MEMBER, identity);
}
