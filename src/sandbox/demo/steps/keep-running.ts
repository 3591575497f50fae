import { once } from 'node:events';
import { shellWords } from '../../../api/shell-words.js';
import { UserError } from '../../../api/errors.js';
import { lastLines } from '../../launch.js';
import { dashboardLink, LINK_HOURS } from '../dashboard-link.js';
import { REPLICA_NAME, ROOT } from '../replicas.js';
import { type Stage, variableOf } from '../stage.js';

/** Hands the clusters over to the user. It ends only by the stage's signal, or if the operator exits. */
export async function keepRunning(stage: Stage, setupPath: string): Promise<void> {
  const { operator, databaseUrl, print, signal } = stage;
  const link = await dashboardLink(stage);
  print.heading('The hub and its members are still up. In another terminal, try:');
  print.say(shellWords(['source', setupPath]));
  print.say('kubectl get policies --all-namespaces');
  print.say('kubectl get synctargets');
  const onToronto = `kubectl --kubeconfig "$${variableOf('toronto')}"`;
  print.say(`${onToronto} delete configmap storefront`);
  print.say(`${onToronto} get configmaps`);
  print.say(`kubectl -n toronto get policy ${REPLICA_NAME} -o yaml`);
  print.say(`kubectl -n ${ROOT.namespace} get policy ${ROOT.name} -o yaml`);
  const query = 'SELECT cluster, policy, started_at, duration FROM compliance_violations';
  print.say(shellWords(['psql', databaseUrl, '-c', query]));
  print.say('For a guided tour that starts here, read docs/tutorial.md.');
  print.heading(`Open the dashboard. This link signs in to a read-only account for ${LINK_HOURS} hours:`);
  print.say(link);
  print.heading('Press Ctrl-C to stop them and remove their files.');

  signal.throwIfAborted();
  await Promise.race([once(signal, 'abort'), operator.exit]);
  if (!signal.aborted) throw new UserError(`The operator exited. Its last output:\n${lastLines(operator)}`);
}
