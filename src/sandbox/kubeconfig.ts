import { stringify } from 'yaml';
import type { JsonObject } from '../api/json.js';

interface KubeconfigParts {
  readonly server: string;
  readonly ca: string;
  /** Names the user and the context. */
  readonly name: string;
  /** The `user` stanza in the kubeconfig's own spelling, such as `{ token }` or `{ exec }`. */
  readonly user: JsonObject;
}

export function formatKubeconfig({ server, ca, name, user }: KubeconfigParts): string {
  return stringify({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'sandbox', cluster: { server, 'certificate-authority-data': btoa(ca) } }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: 'sandbox', user: name } }],
    'current-context': name,
  });
}
