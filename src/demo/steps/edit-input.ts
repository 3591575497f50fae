import { awaitReplicas, readReplicas, rewrittenClusters, ROOT, showReplicas } from '../replicas.js';
import { kubectl, type Stage } from '../stage.js';

const CLUSTER = 'singapore';
const WORKERS = '12';

export async function editInput(stage: Stage): Promise<void> {
  stage.print.step('Edit a ConfigMap that the policy reads');
  const before = await readReplicas(stage);
  const patch = JSON.stringify({ data: { [CLUSTER]: WORKERS } });
  await kubectl(stage, '-n', ROOT.namespace, 'patch', 'configmap', 'storefront-workers', '-p', patch);

  const after = await awaitReplicas(
    stage,
    `the edit to reach ${CLUSTER}`,
    ({ cluster, workers }) => cluster === CLUSTER && workers === WORKERS,
  );
  showReplicas(stage, after, before);
  stage.print.confirm(
    `The edit flowed through. Replicas rewritten: ${rewrittenClusters(before, after).join(', ')}.`,
  );
}
