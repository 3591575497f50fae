import { readFileSync } from 'node:fs';
import type { RequestOptions } from 'node:https';
import { messageOf, UserError } from '../api/errors.js';
import type { Connection, Credentials, CredentialSource, Endpoint } from './connection.js';
import type { PluginOptions } from './exec-plugin.js';
import type { KubeContext } from './kubeconfig.js';
import { authenticatorFor, impersonationOf, type Authenticate } from './user-credentials.js';

const REFRESH_MS = 60_000;
/** A credential that the server keeps refusing must not run a plug-in for every request. */
const LEAST_REFRESH_GAP_MS = 1000;

/** Resolves the credentials once, so that a broken plug-in or a missing file is reported at the start. */
export async function connectionFromContext(
  context: KubeContext,
  now: () => number = () => performance.now(),
  plugin: PluginOptions = {},
): Promise<Connection> {
  const endpoint = endpointOf(context);
  const credentials = new KubeconfigCredentials(
    context,
    () => authenticatorFor(context, endpoint, plugin),
    now,
  );
  try {
    await credentials.current();
  } catch (error) {
    throw new UserError(
      `Cannot get the kubeconfig's credentials: ${messageOf(error).trim()}. Check that "kubectl get namespaces" works with it.`,
    );
  }
  return { endpoint, credentials };
}

function endpointOf({ cluster }: KubeContext): Endpoint {
  const server = cluster.server.includes('://') ? cluster.server : `https://${cluster.server}`;
  if (!URL.canParse(server)) throw new UserError(`The kubeconfig's server "${cluster.server}" is not a URL.`);
  const [file, data] = [cluster['certificate-authority'], cluster['certificate-authority-data']];
  let ca: string | undefined;
  try {
    if (data) ca = Buffer.from(data, 'base64').toString();
    else if (file) ca = readFileSync(file, 'utf8');
  } catch (error) {
    throw new UserError(`Cannot read the kubeconfig's certificate authority: ${messageOf(error)}.`);
  }
  return {
    server,
    ca,
    serverName: cluster['tls-server-name'],
    skipTlsVerify: cluster['insecure-skip-tls-verify'],
    proxyUrl: cluster['proxy-url'],
  };
}

/** Reads the credentials again every minute, and after a 401, so renewed tokens and certificates are picked up. */
class KubeconfigCredentials implements CredentialSource {
  readonly #context: KubeContext;
  readonly #newAuthenticator: () => Promise<Authenticate>;
  readonly #now: () => number;
  /** Kept between refreshes for a plug-in, whose answer it remembers until that expires. */
  #authenticate: Authenticate | undefined;
  #cached: { readonly credentials: Credentials; readonly at: number } | undefined;
  #loading: Promise<Credentials> | undefined;

  constructor(context: KubeContext, newAuthenticator: () => Promise<Authenticate>, now: () => number) {
    this.#newAuthenticator = newAuthenticator;
    this.#context = context;
    this.#now = now;
  }

  current(): Credentials | Promise<Credentials> {
    if (this.#cached && this.#now() - this.#cached.at < REFRESH_MS) return this.#cached.credentials;
    return (this.#loading ??= this.#refresh().finally(() => (this.#loading = undefined)));
  }

  reject(credentials: Credentials): boolean {
    if (this.#cached?.credentials !== credentials) return true;
    if (this.#now() - this.#cached.at < LEAST_REFRESH_GAP_MS) return false;
    this.#cached = this.#authenticate = undefined;
    return true;
  }

  /** A failed renewal keeps what the server has not refused. After a 401 there is nothing to keep. */
  async #refresh(): Promise<Credentials> {
    const credentials = await this.#load().catch((error: unknown) => {
      if (!this.#cached) throw error;
      return this.#cached.credentials;
    });
    this.#cached = { credentials, at: this.#now() };
    return credentials;
  }

  async #load(): Promise<Credentials> {
    const authenticate = this.#authenticate ?? (await this.#newAuthenticator());
    if (!this.#context.user.tokenFile) this.#authenticate = authenticate;
    const options: RequestOptions = {};
    await authenticate(options);
    return { ...credentialsOf(options), impersonation: impersonationOf(this.#context) };
  }
}

function credentialsOf({ headers: given = {}, auth, cert, key }: RequestOptions): Credentials {
  const headers: Record<string, string> = {};
  if (auth) headers.authorization = `Basic ${Buffer.from(auth).toString('base64')}`;
  for (const [name, value] of Object.entries(given)) {
    if (typeof value === 'string' && !/^impersonate-/i.test(name)) headers[name.toLowerCase()] = value.trim();
  }
  return { headers, cert: pemOf(cert), key: pemOf(key) };
}

function pemOf(value: unknown): string | undefined {
  return typeof value === 'string' || Buffer.isBuffer(value) ? value.toString() : undefined;
}
