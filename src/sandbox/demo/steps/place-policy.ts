import { awaitCompliance } from '../replicas.js';
import { kubectl, type Stage } from '../stage.js';

export async function placePolicy(stage: Stage): Promise<void> {
  const { print } = stage;
  print.step('Place a policy that only informs');
  await kubectl(stage, 'apply', '-k', 'examples');

  const replicas = await awaitCompliance(stage, 'NonCompliant');
  print.records(replicas.map(({ cluster, message }) => ({ cluster, report: message })));
  const chosen = replicas.map(({ cluster }) => cluster).join(' and ');
  print.confirm(`The scheduler chose ${chosen}, and the operator found a violation on each.`);
}
