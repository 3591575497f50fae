import { readFile } from 'node:fs/promises';
import type { RequestOptions } from 'node:https';
import { newUsers, type User } from '@kubernetes/client-node/dist/config_types.js';
import { ExecAuth } from '@kubernetes/client-node/dist/exec_auth.js';
import { FileAuth } from '@kubernetes/client-node/dist/file_auth.js';
import type { KubeContext } from './kubeconfig.js';

/** Puts a user's present credentials into the options. It remembers a plug-in's answer until that expires. */
export type Authenticate = (options: RequestOptions) => Promise<void>;

/** client-node reads `tokenFile` only as an auth provider, and does not tell a plug-in how it is being run. */
function clientNodeUser({ cluster, user }: KubeContext): User {
  const { tokenFile, exec } = user;
  const adapted = { ...user };
  if (tokenFile) {
    adapted.token = undefined;
    adapted['auth-provider'] = { name: 'tokenFile', config: { tokenFile } };
  }
  if (exec) {
    const spec = { interactive: false, cluster: exec.provideClusterInfo ? cluster : undefined };
    const info = JSON.stringify({ apiVersion: exec.apiVersion, kind: 'ExecCredential', spec });
    adapted.exec = { ...exec, env: [...(exec.env ?? []), { name: 'KUBERNETES_EXEC_INFO', value: info }] };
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

export async function authenticatorFor(context: KubeContext): Promise<Authenticate> {
  const user = clientNodeUser(context);
  const authenticator = [new ExecAuth(), new FileAuth()].find((candidate) => candidate.isAuthProvider(user));
  if (!authenticator && user.authProvider) return throughKubeConfig(user);
  return async (options) => {
    [options.cert, options.key] = await Promise.all([
      pemOf(user.certFile, user.certData),
      pemOf(user.keyFile, user.keyData),
    ]);
    if (user.username) options.auth = `${user.username}:${user.password ?? ''}`;
    options.headers = {
      'Impersonate-User': user.impersonateUser,
      Authorization: user.token && `Bearer ${user.token}`,
    };
    if (!user.token) await authenticator?.applyAuthentication(user, options);
  };
}
