import { readReplicas, rewrittenClusters, ROOT } from '../replicas.js';
import { awaitSetting, readSettings } from '../settings.js';
import { kubectl, type Stage } from '../stage.js';

const CLUSTER = 'toronto';
const WORKERS = '12';

export async function editInput(stage: Stage): Promise<void> {
  const { print } = stage;
  print.step('Edit a ConfigMap that the policy reads on the hub');
  const [replicas, settings] = await Promise.all([readReplicas(stage), readSettings(stage)]);
  const patch = JSON.stringify({ data: { [CLUSTER]: WORKERS } });
  await kubectl(stage, '-n', ROOT.namespace, 'patch', 'configmap', 'storefront-workers', '-p', patch);

  await awaitSetting(stage, CLUSTER, 'workers', WORKERS);
  print.records(await readSettings(stage), settings);
  const rewritten = rewrittenClusters(replicas, await readReplicas(stage));
  print.confirm(`The edit reached the member. Replicas rewritten: ${rewritten.join(', ')}.`);
}
