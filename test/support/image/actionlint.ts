import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { cacheFolder, fillCacheEntry } from '../../../src/sandbox/tools/cache.js';
import { findCondaClients, installFromCondaForge } from '../../../src/sandbox/tools/conda.js';
import { findExecutable } from '../../../src/sandbox/tools/executables.js';

/** Without ShellCheck, actionlint passes over the scripts in a workflow and does not say so. */
const PROGRAMS = ['actionlint', 'shellcheck'];

/** Gives a function that checks workflow files. The programs come from the cache, or else from conda-forge. */
export async function findActionlint() {
  const { env } = process;
  const path = join(cacheFolder(env), 'actionlint');
  const bin = join(path, 'bin');
  if (!PROGRAMS.every((program) => findExecutable(program, [bin]))) {
    const [client] = findCondaClients(env);
    if (!client) throw new Error('actionlint comes from conda-forge. Install micromamba, mamba or conda.');
    await fillCacheEntry({ path, programs: PROGRAMS }, (prefix) =>
      installFromCondaForge({ client, packages: PROGRAMS, prefix, env }),
    );
  }
  return (...files: string[]) =>
    spawnSync(join(bin, 'actionlint'), [`-shellcheck=${join(bin, 'shellcheck')}`, ...files], {
      encoding: 'utf8',
    });
}
