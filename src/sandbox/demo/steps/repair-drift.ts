import { awaitSetting, SETTINGS } from '../settings.js';
import { kubectlOn, type Stage } from '../stage.js';

export const DRIFTING_CLUSTER = 'dublin';

export async function repairDrift(stage: Stage): Promise<void> {
  stage.print.step('Change a member by hand');
  const patch = JSON.stringify({ data: { logLevel: 'trace' } });
  await kubectlOn(stage, DRIFTING_CLUSTER, 'patch', 'configmap', SETTINGS.name, '-p', patch);

  await awaitSetting(stage, DRIFTING_CLUSTER, 'logLevel', 'warn');
  stage.print.confirm(`The operator repaired the drift: on ${DRIFTING_CLUSTER}, logLevel is warn again.`);
}
