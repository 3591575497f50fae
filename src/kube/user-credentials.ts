import { readFile } from 'node:fs/promises';
import type { RequestOptions } from 'node:https';
import { newUsers, type User } from '@kubernetes/client-node/dist/config_types.js';
import { FileAuth } from '@kubernetes/client-node/dist/file_auth.js';
import { parseTime } from '../api/time.js';
import type { Endpoint } from './connection.js';
import { runPlugin, type ExecCredential, type PluginOptions } from './exec-plugin.js';
import type { KubeContext } from './kubeconfig.js';

/** Puts a user's present credentials into the options. It remembers a plug-in's answer until that expires. */
export type Authenticate = (options: RequestOptions) => Promise<void>;

/** client-node reads `tokenFile` only as an auth provider. */
function clientNodeUser({ user }: KubeContext): User {
  const { tokenFile } = user;
  const adapted = { ...user };
  if (tokenFile) {
    adapted.token = undefined;
    adapted['auth-provider'] = { name: 'tokenFile', config: { tokenFile } };
  }
  return newUsers([{ name: 'chosen', user: adapted }])[0] ?? { name: 'chosen' };
}

async function pemOf(file: string | undefined, base64: string | undefined): Promise<string | undefined> {
  return file ? readFile(file, 'utf8') : base64 && Buffer.from(base64, 'base64').toString();
}

/** client-node's `KubeConfig` brings in its whole generated client, at 70 MB, so only OIDC and the like load it. */
async function throughKubeConfig(user: User): Promise<Authenticate> {
  const { KubeConfig } = await import('@kubernetes/client-node/dist/config.js');
  const config = new KubeConfig();
  config.loadFromClusterAndUser(
    { name: 'chosen', server: 'https://unused.invalid', skipTLSVerify: false },
    user,
  );
  return (options) => config.applyToHTTPSOptions(options);
}

/** Asks the plug-in again only once its answer has expired. An answer with no expiry lasts until it is refused. */
function throughPlugin(run: () => Promise<ExecCredential>): Authenticate {
  let answer: ExecCredential | undefined;
  return async (options) => {
    if (!answer || (parseTime(answer.expirationTimestamp ?? undefined) ?? Infinity) <= Date.now())
      answer = await run();
    const { token, clientCertificateData: cert, clientKeyData: key } = answer;
    Object.assign(options, cert && { cert, key }, token && { headers: { Authorization: `Bearer ${token}` } });
  };
}

export async function authenticatorFor(
  context: KubeContext,
  endpoint: Endpoint,
  plugin: PluginOptions,
): Promise<Authenticate> {
  const [user, { exec }, files] = [clientNodeUser(context), context.user, new FileAuth()];
  if (!exec && user.authProvider && !files.isAuthProvider(user)) return throughKubeConfig(user);
  const fromPlugin = exec && throughPlugin(() => runPlugin(exec, context, endpoint, plugin));
  return async (options) => {
    [options.cert, options.key] = await Promise.all([
      pemOf(user.certFile, user.certData),
      pemOf(user.keyFile, user.keyData),
    ]);
    if (user.username) options.auth = `${user.username}:${user.password ?? ''}`;
    options.headers = { Authorization: user.token && `Bearer ${user.token}` };
    if (user.token) return;
    if (fromPlugin) await fromPlugin(options);
    else if (files.isAuthProvider(user)) await files.applyAuthentication(user, options);
  };
}

/** The headers with which the kubeconfig's user acts as another. */
export function impersonationOf({ user }: KubeContext): Record<string, string | string[]> {
  const { as, 'as-uid': uid, 'as-groups': groups, 'as-user-extra': extra } = user;
  const extras = Object.entries(extra ?? {}).map(([key, values]): [string, string[]] => [
    `impersonate-extra-${encodeURIComponent(key)}`,
    values,
  ]);
  return {
    ...(as && { 'impersonate-user': as }),
    ...(uid && { 'impersonate-uid': uid }),
    ...(groups && { 'impersonate-group': groups }),
    ...Object.fromEntries(extras),
  };
}
