import { objectAt, stringAt, type JsonObject } from '../../api/json.js';
import { signatureKeyOf, signatureOf, takesSignature } from '../../api/rollout-signature.js';
import type { KubeClient } from '../../kube/client.js';
import { hasStatus } from '../../kube/errors.js';
import { SELF_REVIEWS } from '../../kube/token-reviewer.js';

/** `undefined` where the server refuses to say, or is older than Kubernetes 1.28 and cannot. */
async function callerOf(client: KubeClient, signal: AbortSignal): Promise<string | undefined> {
  try {
    return stringAt(await client.create(SELF_REVIEWS, {}, { signal }), 'status', 'userInfo', 'username');
  } catch (error) {
    if (hasStatus(error, 403, 404, 405)) return undefined;
    throw error;
  }
}

/**
 * The patch's metadata, with the caller's name beside each approval or undo that it sets. Where the name is not
 * known it removes the signature, so that an earlier one is not taken for the caller's.
 */
export async function signedMetadataOf(
  patch: JsonObject | undefined,
  client: KubeClient,
  signal: AbortSignal,
): Promise<JsonObject | undefined> {
  const metadata = objectAt(patch, 'metadata');
  const annotations = objectAt(metadata, 'annotations') ?? {};
  const signed = Object.entries(annotations).filter(([key]) => takesSignature(key));
  if (signed.length === 0) return metadata;
  const user = await callerOf(client, signal);
  const signatures = signed.map(([key, value]): [string, string | null] => [
    signatureKeyOf(key),
    user && typeof value === 'string' ? signatureOf(value, user) : null,
  ]);
  return { ...metadata, annotations: { ...annotations, ...Object.fromEntries(signatures) } };
}
