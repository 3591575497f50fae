import { z } from 'zod';
import { valueAt } from '../../../api/json.js';
import { MANAGED_CLUSTERS } from '../../../api/resources.js';
import { runJoin } from '../join.js';
import { CLUSTERS, type DemoCluster, type Stage, until, variableOf } from '../stage.js';

const LABELS: Readonly<Record<DemoCluster, readonly string[]>> = {
  dublin: ['app=storefront', 'environment=prod', 'region=eu-west'],
  toronto: ['app=storefront', 'environment=staging', 'region=ca-central'],
};

const available = z.object({
  type: z.literal('ManagedClusterConditionAvailable'),
  status: z.literal('True'),
});
const availableAmong = z
  .array(z.unknown())
  .refine((all) => all.some((each) => available.safeParse(each).success));

export async function joinMembers(stage: Stage): Promise<void> {
  const { hub, members, print, signal } = stage;
  print.step('Join the members');
  for (const name of CLUSTERS) {
    signal.throwIfAborted();
    const labels = LABELS[name].flatMap((label) => ['--label', label]);
    const places = `--member-kubeconfig $${variableOf(name)}`;
    print.command(`policy-propagator cluster join ${name} ${places} ${labels.join(' ')}`);
    await runJoin(hub, name, members[name], labels);
  }
  for (const name of CLUSTERS) {
    await until(stage, `${name} to be available`, async () => {
      const cluster = await hub.client.get(MANAGED_CLUSTERS, { namespace: '', name }, { signal });
      return availableAmong.safeParse(valueAt(cluster, 'status', 'conditions')).success;
    });
  }
  print.confirm('The operator reaches both, each with a ServiceAccount that the command made there.');
}
