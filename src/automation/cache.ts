import { parseAutomation, POLICY_AUTOMATIONS, type PolicyAutomation } from '../api/automation.js';
import { keyOf } from '../api/object.js';
import type { KubeClient } from '../kube/client.js';
import type { InformerGroup } from '../runtime/cache/informer-group.js';
import type { Informer } from '../runtime/cache/informer.js';

export type Automations = Informer<PolicyAutomation, 'policy'>;

export function policyKeyOf({ namespace, spec }: PolicyAutomation): string {
  return keyOf({ namespace, name: spec.policyRef });
}

/** The cache is empty for as long as the hub lacks the CRD. */
export function watchAutomations(client: KubeClient, informers: InformerGroup): Automations {
  return informers.add<PolicyAutomation, 'policy'>({
    client,
    resource: POLICY_AUTOMATIONS,
    optional: true,
    transform: parseAutomation,
    indexes: { policy: (automation) => [policyKeyOf(automation)] },
  });
}
