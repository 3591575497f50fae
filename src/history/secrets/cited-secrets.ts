import { stringAt } from '../../api/json.js';
import { keyOf } from '../../api/object.js';
import { definitionsOf, rootNameOf } from '../../api/policy.js';
import { POLICIES } from '../../api/resources.js';
import { publicTextOf, visibleSecretsOf } from '../../encryption/redaction/replica-reports.js';
import { templateIdOf } from '../../hub/history-ids.js';
import type { HubContext } from '../../hub/hub-context.js';
import { replicaCarrying } from '../carried-ids.js';
import type { CitedSecrets } from './posted-text.js';

/** Reads the replica from the hub, since the cache keeps no spec. If that fails, nothing is known. */
export function citedSecretsFrom({ cache, client }: Pick<HubContext, 'cache' | 'client'>): CitedSecrets {
  return async (cluster, policyId) => {
    const cached = replicaCarrying(cache, cluster, policyId);
    const rootName = cached && rootNameOf(cached.name);
    if (!cached || !rootName) return undefined;
    const replica = await client.get(POLICIES, cached).catch(() => undefined);
    const definition =
      replica && definitionsOf(replica).find((one) => templateIdOf(one) === String(policyId));
    const template = stringAt(definition, 'metadata', 'name');
    if (!replica || template === undefined) return undefined;
    const root = cache.root(keyOf(rootName))?.spec;
    return {
      secrets: visibleSecretsOf(replica, root, template),
      publicText: publicTextOf(replica, root, template),
    };
  };
}
