import { execFile } from 'node:child_process';
import { mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { messageOf } from '../../src/api/errors.js';
import { cacheFolder, fillCacheEntry } from '../../src/sandbox/tools/cache.js';
import { findExecutable, pathFolders } from '../../src/sandbox/tools/executables.js';

const run = promisify(execFile);

/**
 * Unpacks Debian's packages without installing them, which needs no root and starts no service. Each program comes
 * from the package of its name, unless an earlier package had it.
 */
async function unpackFromApt(prefix: string, programs: readonly string[]): Promise<void> {
  const unpacked = join(prefix, 'packages');
  for (const folder of [unpacked, join(prefix, 'bin')]) mkdirSync(folder, { recursive: true });
  for (const program of programs) {
    if (!findExecutable(program, [join(unpacked, 'usr/bin')])) {
      await run('apt-get', ['download', program], { cwd: unpacked });
      for (const file of readdirSync(unpacked).filter((name) => name.startsWith(`${program}_`)))
        await run('dpkg-deb', ['--extract', file, '.'], { cwd: unpacked });
    }
    renameSync(join(unpacked, 'usr/bin', program), join(prefix, 'bin', program));
  }
  renameSync(join(unpacked, 'usr/share'), join(prefix, 'share'));
  rmSync(unpacked, { recursive: true });
}

/** Looks on the PATH and in the cache, and otherwise fills the cache with apt. The result gives a program's path. */
export async function findDebianPrograms(
  cacheName: string,
  programs: readonly string[],
): Promise<(program: string) => string> {
  const entry = { path: join(cacheFolder(process.env), cacheName), programs };
  const folders = [...pathFolders(process.env), join(entry.path, 'bin')];
  const failure = programs.some((program) => !findExecutable(program, folders))
    ? await fillCacheEntry(entry, (prefix) => unpackFromApt(prefix, programs)).catch(messageOf)
    : undefined;
  return (program) => {
    const path = findExecutable(program, folders);
    if (path) return path;
    throw new Error(
      `Put ${programs.join(' and ')} on the PATH, or on Debian or Ubuntu run "apt-get update". Fetching them failed: ${failure}`,
    );
  };
}
