import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import { z } from 'zod';
import { codeOf } from '../api/errors.js';
import { decodeObject } from '../api/json-codec.js';
import type { Endpoint } from './connection.js';
import type { KubeContext } from './kubeconfig.js';

const CLUSTER_EXTENSION = 'client.authentication.k8s.io/exec';
const DEFAULT_TIMEOUT_MS = 30_000;
const MAX_ERROR_LENGTH = 1000;

const answerSchema = z.object({
  status: z
    .object({
      token: z.string().optional(),
      clientCertificateData: z.string().optional(),
      clientKeyData: z.string().optional(),
      expirationTimestamp: z.string().nullish(),
    })
    .refine(({ token, clientCertificateData }) => [token, clientCertificateData].some(Boolean)),
});

export type ExecCredential = z.infer<typeof answerSchema>['status'];
type Exec = NonNullable<KubeContext['user']['exec']>;

export interface PluginOptions {
  /** A person runs this command. The plug-in then writes to its standard error, may prompt, and has no time limit. */
  readonly isAttended?: boolean;
  readonly timeoutMs?: number;
}

/** The cluster as the protocol describes it, with its authority as data and never as a path. */
function clusterInfoOf({ cluster }: KubeContext, endpoint: Endpoint): object {
  return {
    server: endpoint.server,
    'tls-server-name': endpoint.serverName,
    'insecure-skip-tls-verify': endpoint.skipTlsVerify,
    'certificate-authority-data': endpoint.ca && Buffer.from(endpoint.ca).toString('base64'),
    'proxy-url': endpoint.proxyUrl,
    config: cluster.extensions?.find(({ name }) => name === CLUSTER_EXTENSION)?.extension ?? null,
  };
}

function parseAnswer(output: string): ExecCredential {
  try {
    return answerSchema.parse(decodeObject(output)).status;
  } catch {
    // The output is never quoted, since it may hold a token.
    throw new Error('the exec plug-in did not print an ExecCredential with a token or a certificate');
  }
}

/** Runs a kubeconfig's credential plug-in once. */
export async function runPlugin(
  exec: Exec,
  context: KubeContext,
  endpoint: Endpoint,
  { isAttended = false, timeoutMs = DEFAULT_TIMEOUT_MS }: PluginOptions,
): Promise<ExecCredential> {
  const interactive = isAttended && isatty(0) && exec.interactiveMode !== 'Never';
  if (exec.interactiveMode === 'Always' && !interactive)
    throw new Error('the exec plug-in needs a terminal, since its interactiveMode is Always');
  const spec = {
    interactive,
    cluster: exec.provideClusterInfo ? clusterInfoOf(context, endpoint) : undefined,
  };
  const child = spawn(exec.command, exec.args ?? [], {
    env: {
      ...process.env,
      ...Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: exec.apiVersion, kind: 'ExecCredential', spec }),
    },
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', isAttended ? 'inherit' : 'pipe'],
  });
  const signal = isAttended ? undefined : AbortSignal.timeout(timeoutMs);
  try {
    const [output, errors] = await Promise.all([
      child.stdout ? text(child.stdout) : '',
      child.stderr ? text(child.stderr) : '',
      once(child, 'close', { signal }),
    ]);
    if (child.exitCode === 0) return parseAnswer(output);
    const cause = errors.trim().slice(-MAX_ERROR_LENGTH);
    throw new Error(
      `the exec plug-in ended with ${child.signalCode ?? `status ${child.exitCode ?? 0}`}${cause && `: ${cause}`}`,
    );
  } catch (error) {
    if (signal?.aborted)
      throw new Error(`the exec plug-in gave no answer in ${timeoutMs / 1000} seconds`, { cause: error });
    if (codeOf(error) !== 'ENOENT') throw error;
    const hint = exec.installHint ? `. ${exec.installHint.trim()}` : '';
    throw new Error(`the exec plug-in ${exec.command} is not installed${hint}`, { cause: error });
  } finally {
    // A process that the plug-in started may outlive it, and would keep these open.
    child.kill('SIGKILL');
    child.stdout?.destroy();
    child.stderr?.destroy();
  }
}
