import { mkdirSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { projectPath } from '../../api/project-path.js';
import { shellWords } from '../../api/shell-words.js';
import type { ScratchFolder } from '../scratch-folder.js';
import { CLUSTERS, type Stage, variableOf } from './stage.js';

/** Writes a file that points a POSIX shell at the demo, and returns its path. All it makes is in `folder`. */
export function writeShellSetup(
  { hub, members, databaseUrl }: Stage,
  folder: ScratchFolder,
  kubectlPath: string,
): string {
  const programs = join(folder.path, 'bin');
  const playground = join(folder.path, 'playground');
  mkdirSync(programs);
  mkdirSync(playground);
  // The folder that kubectl came from may hold other programs, which must not hide the user's own.
  symlinkSync(resolve(kubectlPath), join(programs, 'kubectl'));
  symlinkSync(projectPath('bin/policy-propagator.js'), join(programs, 'policy-propagator'));

  const variables: Readonly<Record<string, string>> = {
    KUBECONFIG: hub.kubeconfigPath,
    ...Object.fromEntries(CLUSTERS.map((name) => [variableOf(name), members[name].kubeconfigPath])),
    DATABASE_URL: databaseUrl,
    PLAYGROUND: playground,
    // These two keep kubectl away from the cache and the preferences in the user's home.
    KUBECACHEDIR: join(folder.path, 'kubectl-cache'),
    KUBERC: 'off',
  };
  const lines = Object.entries(variables).map(([name, value]) => `export ${name}=${shellWords([value])}\n`);
  return folder.write('env.sh', `${lines.join('')}export PATH=${shellWords([programs])}:"$PATH"\n`);
}
