import { ANNOTATIONS, KEY_SECRET_NAME } from '../../api/well-known.js';
import { verifyPassword } from '../agent.js';
import { awaitReplicas, readReplicas, replicaOn, showReplicas } from '../replicas.js';
import { kubectl, type Stage } from '../stage.js';

const CLUSTER = 'dublin';

export async function rotateKey(stage: Stage): Promise<void> {
  const { print } = stage;
  print.step("Rotate one cluster's encryption key");
  const before = await readReplicas(stage);
  const oldCiphertext = replicaOn(CLUSTER, before).encryptedPassword;
  print.say('Keys rotate every 30 days. Removing the date of the last rotation makes one due now:');
  await kubectl(stage, '-n', CLUSTER, 'annotate', 'secret', KEY_SECRET_NAME, `${ANNOTATIONS.lastRotated}-`);

  const after = await awaitReplicas(
    stage,
    `the replica for ${CLUSTER} to be encrypted again`,
    ({ cluster, encryptedPassword }) => cluster === CLUSTER && encryptedPassword !== oldCiphertext,
  );
  showReplicas(stage, after, before);
  await verifyPassword(stage, replicaOn(CLUSTER, after));
  print.confirm(`The new ciphertext for ${CLUSTER} decrypts, with the new key, to the same password.`);
}
