import { stringAt } from '../../api/json.js';
import { NAMESPACES } from '../../api/resources.js';
import type { CallOptions, KubeClient } from '../../kube/client.js';
import { unlessForbidden } from '../../kube/errors.js';

/** Which cluster a member is. It is `hidden` if the member will not say, and `unread` if it has not answered. */
export type Identity =
  { readonly kind: 'known'; readonly id: string } | { readonly kind: 'hidden' } | { readonly kind: 'unread' };

export const HIDDEN: Identity = { kind: 'hidden' };
export const UNREAD: Identity = { kind: 'unread' };

/** An id comes from a member and goes into objects on the hub, so only the form of a uid is taken. */
const UID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

export function formatIdentity(identity: Identity): string {
  return identity.kind === 'known' ? identity.id : identity.kind;
}

export function parseIdentity(text: string): Identity {
  if (UID.test(text)) return { kind: 'known', id: text };
  return text === UNREAD.kind ? UNREAD : HIDDEN;
}

/** The id is the uid of the namespace `kube-system`. The claim `id.k8s.io` is not used, since users can set it. */
export async function readIdentity(cluster: KubeClient, options: CallOptions): Promise<Identity> {
  const system = await unlessForbidden(cluster.get(NAMESPACES, { name: 'kube-system' }, options));
  return parseIdentity(stringAt(system, 'metadata', 'uid') ?? '');
}
