import { randomUUID } from 'node:crypto';
import { mkdirSync, renameSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { onExit } from '../exit-hooks.js';
import { removeFolder } from '../scratch-folder.js';
import { findExecutable } from './executables.js';

export interface CacheEntry {
  /** A symbolic link to an installation prefix, once there is one. */
  readonly path: string;
  /** What `bin` holds in a complete installation. */
  readonly programs: readonly string[];
}

export function cacheFolder(env: NodeJS.ProcessEnv, platform: NodeJS.Platform = process.platform): string {
  const { XDG_CACHE_HOME: configured = '', HOME: home = homedir() } = env;
  const conventional = join(home, platform === 'darwin' ? 'Library/Caches' : '.cache');
  return join(isAbsolute(configured) ? configured : conventional, 'policy-propagator');
}

/**
 * Has `install` create a prefix of its own, and then links the entry to it in one step. An interrupted
 * installation is therefore never seen, and concurrent ones need no lock: the first to finish is kept.
 * The prefix is linked and not moved, because conda writes its path into the files that it installs.
 */
export async function fillCacheEntry(
  entry: CacheEntry,
  install: (prefix: string) => Promise<void>,
): Promise<void> {
  const prefix = `${entry.path}.${randomUUID().slice(0, 8)}`;
  mkdirSync(dirname(prefix), { recursive: true });
  const withdrawHook = onExit(() => removeFolder(prefix));
  let published = false;
  try {
    await install(prefix);
    const missing = missingPrograms({ ...entry, path: prefix });
    if (missing.length > 0) throw new Error(`the installation lacks ${missing.join(', ')}`);
    published = publish(entry, prefix);
  } finally {
    withdrawHook();
    if (!published) removeFolder(prefix);
  }
}

/** False if a concurrent installation was published first. */
function publish(entry: CacheEntry, prefix: string): boolean {
  try {
    symlinkSync(basename(prefix), entry.path);
  } catch {
    if (missingPrograms(entry).length === 0) return false;
    // The entry is there but damaged, say by a cache cleaner.
    symlinkSync(basename(prefix), `${prefix}.link`);
    renameSync(`${prefix}.link`, entry.path);
  }
  return true;
}

function missingPrograms({ path, programs }: CacheEntry): string[] {
  return programs.filter((program) => !findExecutable(program, [join(path, 'bin')]));
}
