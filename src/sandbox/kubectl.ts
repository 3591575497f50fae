import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { onExit } from './exit-hooks.js';

/** Resolves to the standard output. Rejects on a non-zero exit, with the standard error in the message. */
export type Kubectl = (args: readonly string[], input?: string) => Promise<string>;

interface KubectlOptions {
  readonly binary: string;
  readonly kubeconfigPath: string;
  /** Stands in for the user's home, so that their kubeconfig, preferences and cache are never touched. */
  readonly home: string;
}

export function createKubectl({ binary, kubeconfigPath, home }: KubectlOptions): Kubectl {
  const env: NodeJS.ProcessEnv = {
    PATH: process.env.PATH,
    HOME: home,
    KUBECONFIG: kubeconfigPath,
    KUBECACHEDIR: join(home, 'kubectl-cache'),
  };
  return (args, input) =>
    new Promise((resolve, reject) => {
      const child = execFile(binary, args, { env, maxBuffer: Infinity }, (error: Error | null, stdout) => {
        withdrawHook();
        if (error) reject(error);
        else resolve(stdout);
      });
      const withdrawHook = onExit(() => child.kill('SIGKILL'));
      // If kubectl exits without reading its input, its status says more than the broken pipe does.
      child.stdin?.on('error', () => undefined).end(input);
    });
}
