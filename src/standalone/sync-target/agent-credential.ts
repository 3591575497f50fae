import { readFile } from 'node:fs/promises';
import { messageOf, UserError } from '../../api/errors.js';
import { SECRETS } from '../../api/resources.js';
import { AGENT_SECRET } from '../../api/sync-target-names.js';
import { MEMBER_NAMESPACE } from '../../api/well-known.js';
import type { KubeClient } from '../../kube/client.js';
import { bearerCredentials, type Connection } from '../../kube/connection.js';
import { dueRenewal, requestToken } from '../../token/stored-token.js';
import {
  connectionOf,
  kubeconfigData,
  parseStoredKubeconfig,
  type StoredKubeconfig,
} from './stored-kubeconfig.js';

async function read(path: string): Promise<StoredKubeconfig> {
  try {
    return parseStoredKubeconfig(await readFile(path, 'utf8'));
  } catch (error) {
    throw new UserError(`Cannot use the hub's kubeconfig ${path}: ${messageOf(error)}`);
  }
}

/** An agent's credential for the hub. It follows the token in its file, and renews it before it expires. */
export class AgentCredential {
  readonly connection: Connection;
  readonly #path: string;
  #tokenInFile: string | undefined;
  #token: string;

  private constructor(path: string, kubeconfig: StoredKubeconfig) {
    const { endpoint, token } = kubeconfig;
    this.#path = path;
    this.#tokenInFile = token;
    this.#token = token ?? '';
    this.connection = token
      ? { endpoint, credentials: bearerCredentials(() => this.#token) }
      : connectionOf(kubeconfig);
  }

  static async load(path: string): Promise<AgentCredential> {
    return new AgentCredential(path, await read(path));
  }

  /** A file that has not changed is ignored, since a mounted Secret lags behind a renewal. */
  async reload(): Promise<void> {
    const { token } = await read(this.#path);
    if (token && token !== this.#tokenInFile) this.#token = this.#tokenInFile = token;
  }

  /** The new token is used only once it is stored, so a failure to store it is retried. */
  async renew(hub: KubeClient, member: KubeClient, now: number, signal: AbortSignal): Promise<void> {
    const subject = dueRenewal(this.#token, now);
    if (!subject) return;
    const token = await requestToken(hub, subject, { signal });
    const data = kubeconfigData(this.connection.endpoint, token);
    await member.patch(SECRETS, { namespace: MEMBER_NAMESPACE, name: AGENT_SECRET }, { data }, { signal });
    this.#token = token;
  }
}
