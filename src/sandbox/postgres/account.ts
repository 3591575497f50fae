import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

export interface Account {
  readonly uid: number;
  readonly gid: number;
}

/** PostgreSQL refuses to run as root. Undefined if this process's own user will do. */
export function serverAccount(): Account | undefined {
  if (process.getuid?.() !== 0) return undefined;
  const id = (flag: string): number => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));
  return { uid: id('-u'), gid: id('-g') };
}

/**
 * A folder from which `account` can run the programs in `bin`. An installation under root's home is closed
 * to others, so it is copied into `scratch`, which opens nothing else to them.
 */
export function reachableBinaries(bin: string, account: Account | undefined, scratch: string): string {
  if (!account || spawnSync(join(bin, 'postgres'), ['--version'], account).status === 0) return bin;
  const prefix = join(scratch, 'installation');
  for (const part of [basename(bin), 'lib', 'share']) {
    cpSync(join(dirname(bin), part), join(prefix, part), { recursive: true, verbatimSymlinks: true });
  }
  return join(prefix, basename(bin));
}
