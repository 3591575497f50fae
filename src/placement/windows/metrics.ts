import { stringAt } from '../../api/json.js';
import type { HubContext } from '../../hub/hub-context.js';
import type { Stoppable } from '../../runtime/component.js';

/** It gives the stored status, because working a state out looks at every cluster. */
export function reportWindowStates({ cache, runtime }: HubContext): Stoppable {
  return runtime.metrics.gauge(
    'policy_propagator_maintenance_window_state',
    "One for each maintenance window's state.",
    ['name', 'state'],
    (gauge) => {
      for (const { name, status } of cache.windows.store.values()) {
        const state = stringAt(status, 'state');
        if (state) gauge.set({ name, state }, 1);
      }
    },
  );
}
