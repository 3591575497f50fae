import { randomUUID } from 'node:crypto';
import { chownSync } from 'node:fs';
import { join } from 'node:path';
import { UserError } from '../../api/errors.js';
import { createSandboxAuthority } from '../authority.js';
import { lastLines, launch, type Launched, toFlags } from '../launch.js';
import { LOOPBACK } from '../loopback.js';
import type { ScratchFolder } from '../scratch-folder.js';
import { reachableBinaries, serverAccount } from './account.js';

export interface DataOptions {
  /** Offers TLS, with a certificate for 127.0.0.1 and not for `localhost`. Plain connections still work. */
  readonly tls?: boolean;
  /** Off by default, which loses nothing unless the machine itself crashes. */
  readonly fsync?: boolean;
  /** Further server settings, such as `shared_buffers`. */
  readonly settings?: Readonly<Record<string, string | number>>;
}

interface DataFolder {
  /** Of the superuser, `postgres`. */
  readonly password: string;
  readonly ca: string | undefined;
  readonly serve: (port: number) => Launched;
}

export async function createDataFolder(
  bin: string,
  folder: ScratchFolder,
  options: DataOptions,
): Promise<DataFolder> {
  const account = serverAccount();
  const programs = reachableBinaries(bin, account, folder.path);
  const handOver = (path: string): string => {
    if (account) chownSync(path, account.uid, account.gid);
    return path;
  };
  const run = (program: string, args: readonly string[]): Launched =>
    launch(
      join(programs, program),
      ['-D', join(folder.path, 'data'), ...args],
      { LC_ALL: 'C', TZ: 'UTC0' },
      { ...account, cwd: folder.path },
    );

  const password = randomUUID();
  const pwfile = handOver(folder.write('password', password));
  const authority = options.tls ? await createSandboxAuthority() : undefined;
  const identity = await authority?.issue({ commonName: 'postgres', usages: ['server'], hosts: [LOOPBACK] });
  const tls = identity && {
    ssl: true,
    ssl_cert_file: handOver(folder.write('server.crt', identity.cert)),
    ssl_key_file: handOver(folder.write('server.key', identity.key)),
  };
  handOver(folder.path);

  const flags = toFlags({
    username: 'postgres',
    pwfile,
    auth: 'scram-sha-256',
    encoding: 'UTF8',
    locale: 'C',
  });
  const initdb = run('initdb', ['--no-sync', ...flags]);
  if ((await initdb.exit).code !== 0)
    throw new UserError(`initdb failed. Its last output:\n${lastLines(initdb)}`);

  const settings = {
    listen_addresses: LOOPBACK,
    unix_socket_directories: '',
    // In the data folder, so that a killed server leaves none of it elsewhere.
    dynamic_shared_memory_type: 'mmap',
    fsync: options.fsync ?? false,
    ...tls,
    ...options.settings,
  };
  return { password, ca: authority?.ca, serve: (port) => run('postgres', toFlags({ ...settings, port })) };
}
