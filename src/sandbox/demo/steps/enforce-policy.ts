import { verifyPasswords } from '../password.js';
import { awaitCompliance, ROOT } from '../replicas.js';
import { readSettings } from '../settings.js';
import { kubectl, type Stage } from '../stage.js';

export async function enforcePolicy(stage: Stage): Promise<void> {
  const { print } = stage;
  print.step('Enforce it');
  const patch = JSON.stringify({ spec: { remediationAction: 'enforce' } });
  await kubectl(stage, '-n', ROOT.namespace, 'patch', 'policy', ROOT.name, '--type=merge', '-p', patch);

  await awaitCompliance(stage, 'Compliant');
  print.records(await readSettings(stage));
  print.confirm('Both are Compliant. Each member now has a ConfigMap with its own values.');
  print.records(await verifyPasswords(stage));
  print.confirm("The password arrived decrypted on each member. The hub's replicas hold only ciphertext.");
}
