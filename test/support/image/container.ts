import { execFileSync } from 'node:child_process';
import { launch, type Launched } from '../../../src/sandbox/launch.js';
import { waitFor } from '../../../src/sandbox/wait-for.js';
import type { Image } from './build.js';

/** As OpenShift gives: a uid from the namespace's range, in the group root. */
export const ARBITRARY_UID = 1_000_680_000;

export interface Mount {
  readonly source: string;
  readonly target: string;
  readonly readOnly: boolean;
}

interface ContainerOptions {
  readonly command: readonly string[];
  /** Added to the image's own. */
  readonly env?: Readonly<Record<string, string>>;
  readonly mounts?: readonly Mount[];
  readonly hostname?: string;
  /** The command that enters a pod's network. Without it, the container has an empty one. */
  readonly enterNetwork?: readonly string[];
}

export interface Container extends Launched {
  /** The id that the container's PID 1 has outside it. */
  readonly hostPid: number;
}

/** Makes the folder in the image, as a runtime does, and resolves the image's links in its path. */
function mountPoint({ root }: Image, path: string): string {
  const script = 'mkdir -p "$0" && realpath "$0"';
  return execFileSync('bwrap', ['--unshare-user', '--bind', root, '/', '/bin/sh', '-c', script, path], {
    encoding: 'utf8',
  }).trim();
}

/** Runs a command of the image as PID 1, with a read-only root, no capabilities and an arbitrary uid. */
export async function startContainer(image: Image, options: ContainerOptions): Promise<Container> {
  const { command, env = {}, mounts = [], hostname = 'container', enterNetwork } = options;
  const variables = [
    // A runtime gives this home to a uid that has no entry in /etc/passwd.
    ['HOME', '/'],
    ['HOSTNAME', hostname],
    ...image.Env.map((entry) => entry.split(/=(.*)/s, 2)),
    ...Object.entries(env),
  ];
  const bwrap = [
    ['bwrap', '--unshare-user', '--unshare-pid', '--unshare-ipc', '--unshare-uts', '--as-pid-1'],
    enterNetwork ? [] : ['--unshare-net'],
    ['--uid', String(ARBITRARY_UID), '--gid', '0', '--cap-drop', 'ALL', '--hostname', hostname],
    ['--ro-bind', image.root, '/', '--proc', '/proc', '--dev', '/dev', '--chdir', image.WorkingDir],
    ...mounts.map(({ source, target, readOnly }) => [
      readOnly ? '--ro-bind' : '--bind',
      source,
      mountPoint(image, target),
    ]),
    ['--clearenv', ...variables.flatMap((variable) => ['--setenv', ...variable])],
    ['--info-fd', '3', '--', ...command],
  ].flat();
  // The shell sends bwrap's report of the child's id to the output.
  const child = launch('/bin/sh', ['-c', 'exec "$@" 3>&1', 'sh', ...(enterNetwork ?? []), ...bwrap]);
  const report = /\{\s*"child-pid": (\d+)[^}]*\}\n/;
  const [, hostPid] = await waitFor('bwrap', () => {
    const found = report.exec(child.logs());
    if (!found && !child.isRunning()) throw new Error(`The container did not start: ${child.logs()}`);
    return found ?? undefined;
  });
  return { ...child, logs: () => child.logs().replace(report, ''), hostPid: Number(hostPid) };
}
