import { expect } from 'vitest';
import { stringAt } from '../../src/api/json.js';
import { SECRETS } from '../../src/api/resources.js';
import { ANNOTATIONS, KEY_SECRET_NAME } from '../../src/api/well-known.js';
import { decrypt } from '../../src/encryption/cipher.js';
import { eventually } from './eventually.js';
import { valueOf } from './rendered.js';
import type { Scene } from './scene.js';

const keyOf = async (scene: Scene, cluster: string): Promise<string> =>
  stringAt(await scene.get(SECRETS, KEY_SECRET_NAME, cluster), 'data', 'key') ?? '';

export async function rotateKey(scene: Scene, cluster: string): Promise<void> {
  const key = await keyOf(scene, cluster);
  const overdue = { metadata: { annotations: { [ANNOTATIONS.lastRotated]: '2020-01-01T00:00:00Z' } } };
  await scene.patch(SECRETS, KEY_SECRET_NAME, overdue, cluster);
  await eventually(async () => expect(await keyOf(scene, cluster)).not.toBe(key));
}

/** Waits until the cluster's present key opens the replica's value to printable text, and gives that. */
export function plaintextOn(scene: Scene, cluster: string, root = 'p'): Promise<string> {
  return eventually(async () => {
    const replica = await scene.replica(root, cluster);
    const iv = stringAt(replica, 'metadata', 'annotations', ANNOTATIONS.encryptionIv) ?? '';
    const key = Buffer.from(await keyOf(scene, cluster), 'base64');
    const text = decrypt(String(valueOf(replica)), key, Buffer.from(iv, 'base64')).toString();
    expect(text).toMatch(/^[ -~]+$/);
    return text;
  });
}

export function decryptsTo(scene: Scene, cluster: string, text: string, root = 'p'): Promise<void> {
  return eventually(async () => expect(await plaintextOn(scene, cluster, root)).toBe(text));
}
