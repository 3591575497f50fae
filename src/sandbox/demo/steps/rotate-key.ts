import { randomUUID } from 'node:crypto';
import { SECRETS } from '../../../api/resources.js';
import { ANNOTATIONS, KEY_SECRET_NAME } from '../../../api/well-known.js';
import { ORIGINAL, verifyPasswords } from '../password.js';
import { awaitReplicas, readReplicas, replicaOn } from '../replicas.js';
import { kubectl, type Stage } from '../stage.js';

const CLUSTER = 'dublin';

export async function rotateKey(stage: Stage): Promise<void> {
  const { hub, print, signal } = stage;
  print.step("Rotate one cluster's encryption key");
  const before = await verifyPasswords(stage);
  const oldCiphertext = replicaOn(CLUSTER, await readReplicas(stage)).encryptedPassword;
  print.say('Keys rotate every 30 days. Removing the date of the last rotation makes one due now:');
  await kubectl(stage, '-n', CLUSTER, 'annotate', 'secret', KEY_SECRET_NAME, `${ANNOTATIONS.lastRotated}-`);

  await awaitReplicas(
    stage,
    `the replica for ${CLUSTER} to be encrypted again`,
    ({ cluster, encryptedPassword }) => cluster !== CLUSTER || encryptedPassword !== oldCiphertext,
  );
  print.records(await verifyPasswords(stage), before);
  print.say('To put the new key to work, the demo now gives the Secret on the hub a random password.');
  await hub.client.patch(SECRETS, ORIGINAL, { data: { password: btoa(randomUUID()) } }, { signal });
  await verifyPasswords(stage);
  print.confirm(`The new password reached ${CLUSTER}, under the new key.`);
}
