import { stringAt } from '../../api/json.js';
import { SECRETS } from '../../api/resources.js';
import type { Row } from './printer.js';
import { readReplicas, ROOT } from './replicas.js';
import { SETTINGS } from './settings.js';
import { CLUSTERS, type Stage, until } from './stage.js';

/** The Secret that the example policy reads on the hub. Its copy on a member has the same name. */
export const ORIGINAL = { namespace: ROOT.namespace, name: 'storefront-database' } as const;
const COPY = { ...ORIGINAL, namespace: SETTINGS.namespace };
const SHOWN_CIPHERTEXT = 31;

/**
 * Waits until every member has the hub's password, and rejects if a replica holds it in clear.
 * Gives a row for each cluster that says so without the password.
 */
export async function verifyPasswords(stage: Stage): Promise<Row[]> {
  const { hub, members, signal } = stage;
  const encoded = stringAt(await hub.client.get(SECRETS, ORIGINAL, { signal }), 'data', 'password');
  if (!encoded) throw new Error(`The Secret ${ORIGINAL.name} has no password.`);
  for (const cluster of CLUSTERS) {
    await until(stage, `the password to reach ${cluster}`, async () => {
      const copy = await members[cluster].client.get(SECRETS, COPY, { signal });
      return stringAt(copy, 'data', 'password') === encoded;
    });
  }
  return (await readReplicas(stage)).map(({ cluster, encryptedPassword, text }) => {
    if (text.includes(encoded) || text.includes(atob(encoded))) {
      throw new Error(`The replica for ${cluster} holds the password in clear.`);
    }
    return {
      cluster,
      'replica on the hub': `${encryptedPassword.slice(0, SHOWN_CIPHERTEXT)}…`,
      'secret on the member': 'equal to the original',
    };
  });
}
