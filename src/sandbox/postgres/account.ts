import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { UserError } from '../../api/errors.js';

interface Account {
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
  const prefix = join(scratch, 'pg');
  for (const part of [basename(bin), 'lib', 'share']) {
    cpSync(join(dirname(bin), part), join(prefix, part), { recursive: true, verbatimSymlinks: true });
  }
  const copy = join(prefix, basename(bin));
  for (const program of ['initdb', 'postgres']) relocate(join(copy, program), dirname(bin), prefix);
  return copy;
}

/** conda writes the prefix into a program's C strings. This replaces it as conda does, padding with NUL. */
function relocate(program: string, from: string, to: string): void {
  const bytes = readFileSync(program);
  for (const folder of ['bin', 'lib', 'share']) {
    const [before, after] = [Buffer.from(join(from, folder)), Buffer.from(join(to, folder))];
    for (let at = bytes.indexOf(before); at !== -1; at = bytes.indexOf(before, at + 1)) {
      if (after.length > before.length) {
        throw new UserError(
          `Only root can read ${from}, and it cannot move to the longer path ${to}. Set a shorter TMPDIR, or run as another user.`,
        );
      }
      const end = bytes.indexOf(0, at + before.length);
      const text = Buffer.concat([after, bytes.subarray(at + before.length, end)]);
      text.copy(bytes.fill(0, at, end), at);
    }
  }
  writeFileSync(program, bytes);
}
