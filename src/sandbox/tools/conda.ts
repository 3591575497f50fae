import { lastLines, launch } from '../launch.js';
import { findExecutable, pathFolders } from './executables.js';

interface CondaInstallation {
  /** One of `findCondaClients`. */
  readonly client: string;
  /** Match specifications, such as `kubernetes-server=1.34`. */
  readonly packages: readonly string[];
  /** Must not exist yet. */
  readonly prefix: string;
  readonly env: NodeJS.ProcessEnv;
  readonly signal?: AbortSignal;
}

/** The conda clients on the PATH, fastest first. */
export function findCondaClients(env: NodeJS.ProcessEnv): string[] {
  return ['micromamba', 'mamba', 'conda'].flatMap((name) => findExecutable(name, pathFolders(env)) ?? []);
}

/** Installs from conda-forge alone, whichever channels the user has configured. */
export async function installFromCondaForge(installation: CondaInstallation): Promise<void> {
  const { client, packages, prefix, env, signal } = installation;
  signal?.throwIfAborted();
  const args = [
    'create',
    '--yes',
    '--prefix',
    prefix,
    '--override-channels',
    '-c',
    'conda-forge',
    ...packages,
  ];
  const child = launch(client, args, env);
  const cancel = (): void => void child.stop('SIGKILL');
  signal?.addEventListener('abort', cancel);
  const { code } = await child.exit;
  signal?.removeEventListener('abort', cancel);
  if (code !== 0) throw new Error(lastLines(child) || `${client} failed without a message`);
}
