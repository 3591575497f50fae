import { isJsonArray, stringAt } from '../../api/json.js';
import { CLUSTER_ROLE_BINDINGS } from '../../api/sync-target-names.js';
import type { CallOptions, KubeClient } from '../../kube/client.js';
import { unlessForbidden } from '../../kube/errors.js';

const STANDALONE_BINDING = 'governance-policy-propagator-standalone';

/** The operator finds kubeconfigs only in its own namespace. Where `config/standalone` is installed, it tells which. */
export async function operatorNamespaceNotes(
  hub: KubeClient,
  namespace: string,
  options: CallOptions,
): Promise<string[]> {
  const binding = await unlessForbidden(
    hub.get(CLUSTER_ROLE_BINDINGS, { name: STANDALONE_BINDING }, options),
  );
  const subjects = isJsonArray(binding?.subjects) ? binding.subjects : [];
  const homes = subjects.flatMap((subject) => stringAt(subject, 'namespace') ?? []);
  if (homes[0] === undefined || homes.includes(namespace)) return [];
  return [
    `The operator is installed in ${homes[0]}, and will not find a kubeconfig in ${namespace}. Join again with --operator-namespace ${homes[0]}.`,
  ];
}
