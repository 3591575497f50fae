import { readdirSync, realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { messageOf, UserError } from '../../api/errors.js';
import { type CacheEntry, cacheFolder, fillCacheEntry } from './cache.js';
import { findCondaClients, installFromCondaForge } from './conda.js';
import { findExecutable, pathFolders } from './executables.js';
import { type Progress, withProgress } from './progress.js';

interface PostgresSearch {
  readonly env?: NodeJS.ProcessEnv;
  /** Stands in for the folders where distributions install PostgreSQL. */
  readonly systemFolders?: readonly string[];
  /** By default, lines go to standard error. */
  readonly progress?: Progress;
  readonly signal?: AbortSignal;
}

const PROGRAMS: readonly string[] = ['postgres', 'initdb', 'psql', 'pg_dump', 'pg_restore'];

/** A folder, and the names in it of versioned installations: Debian, Red Hat, SUSE, Alpine, then macOS. */
const DISTRIBUTIONS: readonly (readonly [string, RegExp])[] = [
  ['/usr/lib/postgresql', /^\d+$/],
  ['/usr', /^pgsql-\d+$/],
  ['/usr/lib', /^postgresql\d+$/],
  ['/usr/libexec', /^postgresql\d+$/],
  ['/opt/homebrew/opt', /^postgresql(@\d+)?$/],
  ['/usr/local/opt', /^postgresql(@\d+)?$/],
  ['/Applications/Postgres.app/Contents/Versions', /^\d+$/],
];

/** The first folder with the server and its clients: on the PATH, of a distribution, or in the cache. */
export function installedPostgres(search: PostgresSearch = {}): string | undefined {
  const { env = process.env, systemFolders = distributionFolders() } = search;
  return [...pathFolders(env), ...systemFolders, join(cacheEntry(env).path, 'bin')]
    .flatMap((folder) => findExecutable('postgres', [folder]) ?? [])
    .map((server) => dirname(realpathSync(server)))
    .find((folder) => PROGRAMS.every((program) => findExecutable(program, [folder])));
}

/** As `installedPostgres`, but fills the cache from conda-forge if it has to. */
export async function findPostgres(search: PostgresSearch = {}): Promise<string> {
  const { env = process.env, progress = console.error, signal } = search;
  const present = installedPostgres(search);
  if (present) return present;

  const entry = cacheEntry(env);
  const failures: string[] = [];
  for (const client of findCondaClients(env)) {
    const title = `Installing PostgreSQL from conda-forge into ${entry.path} (first run only)`;
    const install = (prefix: string): Promise<void> =>
      installFromCondaForge({ client, packages: ['postgresql>=13'], prefix, env, signal });
    try {
      await withProgress(progress, title, () => fillCacheEntry(entry, install));
    } catch (error) {
      signal?.throwIfAborted();
      failures.push(`${basename(client)} failed: ${messageOf(error)}`);
    }
    const installed = installedPostgres(search);
    if (installed) return installed;
  }
  const advice = 'Install PostgreSQL 13 or later, or else micromamba, mamba or conda.';
  throw new UserError(
    [`No PostgreSQL server could be found or installed. ${advice}`, ...failures].join('\n'),
  );
}

function cacheEntry(env: NodeJS.ProcessEnv): CacheEntry {
  return { path: join(cacheFolder(env), 'postgresql'), programs: PROGRAMS };
}

function distributionFolders(): string[] {
  return DISTRIBUTIONS.flatMap(([parent, pattern]) =>
    namesIn(parent)
      .filter((name) => pattern.test(name))
      .sort((left, right) => right.localeCompare(left, 'en', { numeric: true }))
      .map((name) => join(parent, name, 'bin')),
  );
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}
