import { conditionsOf } from '../../api/conditions.js';
import type { Stoppable } from '../../runtime/component.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { SyncTargetCache } from './cache.js';

/** The reason is no label, since an alert would start its wait again whenever that changed. */
export function reportReadiness({ metrics }: Runtime, { targets }: SyncTargetCache): Stoppable {
  return metrics.gauge(
    'policy_propagator_member_ready',
    "Whether a member's SyncTarget is Ready.",
    ['cluster'],
    (gauge) => {
      for (const target of targets.store.values()) {
        const ready = conditionsOf({ status: target.status }).find(({ type }) => type === 'Ready');
        if (!target.deleting) gauge.set({ cluster: target.name }, ready?.status === 'True' ? 1 : 0);
      }
    },
  );
}
