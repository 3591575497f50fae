import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { parse as parseYaml } from 'yaml';
import { z } from 'zod';
import { codeOf, messageOf, UserError } from '../api/errors.js';
import { parseWith } from '../api/object.js';
import { podNamespace, SERVICE_ACCOUNT_FOLDER } from './pod.js';

const text = z.string().optional();
const clusterSchema = z.looseObject({
  server: z.string(),
  'certificate-authority': text,
  'certificate-authority-data': text,
  'tls-server-name': text,
  'proxy-url': text,
  'insecure-skip-tls-verify': z.boolean().optional(),
  extensions: z.array(z.object({ name: z.string(), extension: z.unknown() })).nullish(),
});
const execSchema = z.looseObject({
  command: z.string(),
  args: z.array(z.coerce.string()).nullish(),
  apiVersion: text,
  installHint: text,
  interactiveMode: text,
  provideClusterInfo: z.boolean().optional(),
  env: z.array(z.object({ name: z.string(), value: z.string() })).nullish(),
});
const userSchema = z.looseObject({
  tokenFile: text,
  'client-certificate': text,
  'client-key': text,
  exec: execSchema.nullish(),
  as: text,
  'as-uid': text,
  'as-groups': z.array(z.string()).nullish(),
  'as-user-extra': z.record(z.string(), z.array(z.string())).nullish(),
});
const contextSchema = z.object({ cluster: z.string(), user: text, namespace: text });
const fileSchema = z.object({
  'current-context': z.string().nullish(),
  clusters: z.array(z.object({ name: z.string(), cluster: clusterSchema })).nullish(),
  users: z.array(z.object({ name: z.string(), user: userSchema.nullish() })).nullish(),
  contexts: z.array(z.object({ name: z.string(), context: contextSchema })).nullish(),
});

type Cluster = z.infer<typeof clusterSchema>;
type User = z.infer<typeof userSchema>;
type KubeconfigFile = z.infer<typeof fileSchema>;

/** The chosen context of a kubeconfig, with absolute paths. */
export interface KubeContext {
  readonly cluster: Cluster;
  readonly user: User;
  readonly namespace?: string;
}

export interface KubeconfigOptions {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly env?: NodeJS.ProcessEnv;
  readonly serviceAccountFolder?: string;
}

/** In order: the given file, `KUBECONFIG`, the pod's service account, `~/.kube/config`. */
export function findContext(options: KubeconfigOptions): KubeContext {
  const { kubeconfig, env = process.env, serviceAccountFolder = SERVICE_ACCOUNT_FOLDER } = options;
  if (kubeconfig) return chooseContext([kubeconfig], options.context);

  const listed = (env.KUBECONFIG ?? '').split(delimiter).filter(Boolean);
  if (listed.length > 0) {
    const present = listed.filter((path) => existsSync(path));
    return chooseContext(present.length > 0 ? present : listed, options.context);
  }

  const inPod = inClusterContext(env, serviceAccountFolder);
  if (inPod) return inPod;

  const usual = join(env.HOME ?? homedir(), '.kube', 'config');
  if (existsSync(usual)) return chooseContext([usual], options.context);
  throw new UserError(
    'No kubeconfig was found. Pass --kubeconfig FILE, set KUBECONFIG, or run in a pod with a service account token.',
  );
}

function inClusterContext(env: NodeJS.ProcessEnv, folder: string): KubeContext | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  const tokenFile = join(folder, 'token');
  if (!host || !port || !existsSync(tokenFile)) return undefined;
  return {
    cluster: {
      server: `https://${host.includes(':') ? `[${host}]` : host}:${port}`,
      'certificate-authority': join(folder, 'ca.crt'),
    },
    user: { tokenFile },
    namespace: podNamespace(folder),
  };
}

/** As with `kubectl`, the first file that defines a name wins. */
function chooseContext(paths: readonly string[], wanted: string | undefined): KubeContext {
  const files = paths.map(readKubeconfig);
  const where = `The kubeconfig ${paths.join(delimiter)}`;
  const find = <T extends { name: string }>(
    what: string,
    name: string,
    entries: (file: KubeconfigFile) => T[] | null | undefined,
  ): T => {
    const found = files.flatMap((file) => entries(file) ?? []).find((entry) => entry.name === name);
    if (!found)
      throw new UserError(`${where} has no ${what} named "${name}". Check it with "kubectl config view".`);
    return found;
  };

  const name = wanted ?? files.map((file) => file['current-context']).find(Boolean);
  if (!name)
    throw new UserError(`${where} has no current context. Choose one with "kubectl config use-context".`);
  const { context } = find('context', name, (file) => file.contexts);
  return {
    cluster: find('cluster', context.cluster, (file) => file.clusters).cluster,
    user: (context.user ? find('user', context.user, (file) => file.users).user : undefined) ?? {},
    namespace: context.namespace,
  };
}

function readKubeconfig(path: string): KubeconfigFile {
  try {
    const bytes = readFileSync(path);
    const source = bytes.toString(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf16le' : 'utf8');
    // A pretty error would quote the line, which may hold a token.
    const document: unknown = parseYaml(source, { prettyErrors: false, merge: true, logLevel: 'error' });
    return withAbsolutePaths(parseWith(fileSchema, document ?? {}, 'it'), dirname(path));
  } catch (error) {
    const cause = codeOf(error) === 'ENOENT' ? 'there is no such file' : messageOf(error);
    throw new UserError(
      `Cannot read the kubeconfig ${path}: ${cause}. Fix it, or name another with --kubeconfig.`,
    );
  }
}

function withAbsolutePaths(file: KubeconfigFile, folder: string): KubeconfigFile {
  const absolute = (path: string | undefined): string | undefined => path && resolve(folder, path);
  for (const { cluster } of file.clusters ?? []) {
    cluster['certificate-authority'] = absolute(cluster['certificate-authority']);
  }
  for (const { user } of file.users ?? []) {
    if (!user) continue;
    user.tokenFile = absolute(user.tokenFile);
    user['client-certificate'] = absolute(user['client-certificate']);
    user['client-key'] = absolute(user['client-key']);
    if (user.exec?.command.includes('/')) user.exec.command = resolve(folder, user.exec.command);
  }
  return file;
}
