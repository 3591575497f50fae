import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { onExit } from '../exit-hooks.js';

/** Each rejects on a non-zero exit, with the standard error in the message. */
export interface PostgresClients {
  /** Gives one line a row, with `|` between the columns. Stops at the first error. */
  readonly psql: (url: string, sql: string) => Promise<string>;
  /** An archive in `pg_dump`'s custom format. */
  readonly dump: (url: string) => Promise<Buffer>;
  /** Replaces the objects that the archive holds. */
  readonly restore: (url: string, dump: Buffer) => Promise<void>;
}

/** `home` stands in for the user's, whose `PG*` variables and files are never read. */
export function createClients(bin: string, home: string): PostgresClients {
  const run = (
    program: string,
    url: string,
    args: readonly string[],
    input?: Buffer | string,
  ): Promise<Buffer> =>
    new Promise((resolve, reject) => {
      const { password } = new URL(url);
      // The password stays out of the arguments, which every user can see.
      const env = { HOME: home, PGPASSWORD: decodeURIComponent(password), PGCLIENTENCODING: 'UTF8' };
      const child = execFile(
        join(bin, program),
        ['--no-password', `--dbname=${url.replace(`:${password}@`, '@')}`, ...args],
        { env, encoding: 'buffer', maxBuffer: Infinity },
        (error: Error | null, stdout) => {
          withdrawHook();
          if (error) reject(error);
          else resolve(stdout);
        },
      );
      const withdrawHook = onExit(() => child.kill('SIGKILL'));
      child.stdin?.on('error', () => undefined).end(input);
    });
  return {
    psql: async (url, sql) =>
      (await run('psql', url, ['-XAtq', '--set=ON_ERROR_STOP=1'], sql)).toString().trimEnd(),
    dump: (url) => run('pg_dump', url, ['--format=custom']),
    restore: async (url, dump) => {
      await run('pg_restore', url, ['--clean', '--if-exists'], dump);
    },
  };
}
