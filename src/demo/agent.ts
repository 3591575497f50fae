import { createDecipheriv } from 'node:crypto';
import { stringAt } from '../api/json.js';
import { SECRETS } from '../api/resources.js';
import { KEY_SECRET_NAME } from '../api/well-known.js';
import { type Replica, ROOT } from './replicas.js';
import type { Stage } from './stage.js';

/**
 * Decrypts a replica's password as its cluster's agent would, and rejects unless that gives the hub's.
 * It shares no code with the operator's cipher, so the check is an independent one.
 */
export async function verifyPassword(
  stage: Stage,
  { cluster, encryptedPassword, iv }: Replica,
): Promise<void> {
  const key = await secretValue(stage, cluster, KEY_SECRET_NAME, 'key');
  const expected = await secretValue(stage, ROOT.namespace, 'storefront-database', 'password');

  const decipher = createDecipheriv('aes-256-cbc', Buffer.from(key, 'base64'), Buffer.from(iv, 'base64'));
  const ciphertext = encryptedPassword.replace('$ocm_encrypted:', '');
  const decrypted = decipher.update(ciphertext, 'base64', 'utf8') + decipher.final('utf8');
  if (decrypted !== expected) throw new Error(`The password for ${cluster} decrypts to the wrong value.`);
}

/** In base64, as the API serves it and as `fromSecret` gives it. */
async function secretValue(
  { hub, signal }: Stage,
  namespace: string,
  name: string,
  key: string,
): Promise<string> {
  const value = stringAt(await hub.client.get(SECRETS, { namespace, name }, { signal }), 'data', key);
  if (value === undefined) throw new Error(`The Secret ${namespace}/${name} has no "${key}".`);
  return value;
}
