import { nameFromKey } from '../../api/object.js';
import { hasExpired } from '../../api/override-spec.js';
import type { HubContext } from '../../hub/hub-context.js';
import type { Stoppable } from '../../runtime/component.js';

/** Each shard reports the exemptions from its own policies. One that has expired, or has no policy, has no series. */
export function reportExemptionExpiries({ cache, runtime }: HubContext): Stoppable {
  return runtime.metrics.gauge(
    'policy_propagator_exemption_expiry_timestamp_seconds',
    'When an exemption expires, in seconds since the Unix epoch.',
    ['namespace', 'name', 'policy'],
    (gauge) => {
      for (const override of cache.overrides.store.values()) {
        const { namespace, name, policyName, rootKey, patching, expiresAt } = override;
        if (patching || expiresAt === undefined || hasExpired(override, runtime.clock.now())) continue;
        if (cache.root(rootKey) && cache.owns(nameFromKey(rootKey)))
          gauge.set({ namespace, name, policy: policyName }, expiresAt / 1000);
      }
    },
  );
}
