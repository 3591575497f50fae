import type { Command } from 'commander';
import { UserError } from '../api/errors.js';
import type { KubeClient } from '../kube/client.js';
import { ApiError, ConnectionError } from '../kube/errors.js';
import { plainText } from './terminal.js';

export interface HubFlags {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly namespace?: string;
}

export interface Hub {
  readonly client: KubeClient;
  /** From `-n`, else from the context, else `default`. */
  readonly namespace: string;
}

export function addHubFlags(command: Command): Command {
  return command
    .option('--kubeconfig <file>', "the hub's kubeconfig")
    .option('--context <name>', 'the kubeconfig context to use')
    .option('-n, --namespace <name>', "the namespace of the policies (default: the context's)");
}

function forUser(error: unknown): unknown {
  if (error instanceof ConnectionError)
    return new UserError(`Cannot connect: ${plainText(error.message)}`, { cause: error });
  if (!(error instanceof ApiError)) return error;
  const lead = error.status === 401 ? 'did not accept your credentials' : `answered ${error.status}`;
  return new UserError(`The API server ${lead}: ${plainText(error.message)}`, { cause: error });
}

/** The client is loaded only here, so that a command that works offline does not pay for it. */
export async function withHub<T>(flags: HubFlags, work: (hub: Hub) => Promise<T>): Promise<T> {
  const [{ KubeClient }, { connectionFromContext }, { findContext }] = await Promise.all([
    import('../kube/client.js'),
    import('../kube/connection-from-context.js'),
    import('../kube/kubeconfig.js'),
  ]);
  const context = findContext(flags);
  const client = new KubeClient(await connectionFromContext(context, undefined, { isAttended: true }));
  try {
    return await work({ client, namespace: flags.namespace || context.namespace || 'default' });
  } catch (error) {
    throw forUser(error);
  } finally {
    await client.close();
  }
}
