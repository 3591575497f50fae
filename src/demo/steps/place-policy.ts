import { verifyPassword } from '../agent.js';
import { awaitReplicas, REPLICA_NAME, ROOT, showReplicas } from '../replicas.js';
import { kubectl, type Stage } from '../stage.js';

export async function placePolicy(stage: Stage): Promise<void> {
  const { print } = stage;
  print.step('Place one policy on three clusters');
  await kubectl(stage, 'apply', '-k', 'examples');
  print.say("This hub has no scheduler, so the demo writes the Placement's decision itself:");
  const patch = ['--subresource=status', '--type=merge', '--patch-file', 'examples/decision-status.yaml'];
  await kubectl(stage, '-n', ROOT.namespace, 'patch', 'placementdecision', 'storefront-decision-1', ...patch);

  const replicas = await awaitReplicas(stage, 'a replica for every cluster');
  showReplicas(stage, replicas);
  print.confirm(`Each cluster's namespace has a replica, ${REPLICA_NAME}, with that cluster's values.`);
  for (const replica of replicas) await verifyPassword(stage, replica);
  print.confirm("Each ciphertext decrypts, with its own cluster's key, to the password on the hub.");
}
