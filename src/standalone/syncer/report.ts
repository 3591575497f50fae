import { jsonEqual } from '../../api/json.js';
import { POLICIES } from '../../api/resources.js';
import { writeStatus } from '../../hub/write-status.js';
import type { EventRecorder } from '../../runtime/event-recorder.js';
import { statusAfter } from './status.js';
import type { SyncerPass } from './pass.js';

/** Puts each template's state in the replica's status, which also undoes anyone else's edit of it. */
export async function reportToHub(
  { options, replicas: informer, inventory, templateStates, replica, signal }: SyncerPass,
  events: EventRecorder,
): Promise<void> {
  const updates = replica.templates.map((template) => {
    const templateState = templateStates.of(replica.name, template.name);
    const { report, earlier, basis } = templateState;
    const record =
      template.errorMessage === undefined && basis === 'evaluated' && report && inventory.get(template.id);
    const unreported = record && record.reported !== record.generation ? record : undefined;
    const reports = report ? [...earlier, report] : [];
    return {
      template: template.name,
      reports,
      isRevised: unreported !== undefined,
      templateState,
      unreported,
    };
  });
  const status = statusAfter(replica.status, replica.name, updates, options.runtime.clock.now());
  if (!jsonEqual(status, replica.status)) {
    await writeStatus({ client: options.hub, resource: POLICIES, informer, signal }, replica, status);
    events.record({
      resource: POLICIES,
      regarding: replica,
      controller: 'policy-status-sync',
      type: 'Normal',
      reason: 'PolicyStatusSync',
      note: `Policy ${replica.name} status was updated to ${status.compliant ?? 'unknown'} in cluster namespace ${replica.namespace}`,
    });
  }
  for (const { templateState, unreported } of updates) {
    templateState.earlier = [];
    if (unreported) inventory.set({ ...unreported, reported: unreported.generation });
  }
}
