import { basename, dirname, join } from 'node:path';
import { messageOf, UserError } from '../../api/errors.js';
import { type CacheEntry, cacheFolder, fillCacheEntry } from './cache.js';
import { findCondaClients, installFromCondaForge } from './conda.js';
import { ENVTEST_INDEX_URL, installEnvtest } from './envtest.js';
import { findExecutable, pathFolders } from './executables.js';
import { type Progress, withProgress } from './progress.js';

/** Absolute paths. */
export interface ServerBinaries {
  readonly etcd: string;
  readonly apiServer: string;
  readonly kubectl: string;
}

interface FindOptions {
  readonly env?: NodeJS.ProcessEnv;
  readonly envtestIndexUrl?: string;
  /** By default, lines go to standard error. */
  readonly progress?: Progress;
  readonly signal?: AbortSignal;
}

interface Installer {
  readonly source: string;
  readonly install: (prefix: string) => Promise<void>;
}

const VERSION = '1.34';
const PROGRAMS: readonly string[] = ['etcd', 'kube-apiserver', 'kubectl'];
const CONDA_PACKAGES: readonly string[] = [
  `kubernetes-server=${VERSION}`,
  `kubernetes-client=${VERSION}`,
  'etcd',
];

/**
 * Looks in `KUBEBUILDER_ASSETS`, on the PATH and in the cache, and otherwise fills the cache from conda-forge
 * or an envtest release. A source must have all three programs, so that an old `kubectl` on the PATH is never
 * paired with a new server.
 */
export async function findServerBinaries(options: FindOptions = {}): Promise<ServerBinaries> {
  const { env = process.env, progress = console.error, signal } = options;

  if (env.KUBEBUILDER_ASSETS) {
    const assets = binariesIn([env.KUBEBUILDER_ASSETS]);
    if (assets) return assets;
    progress(
      `KUBEBUILDER_ASSETS (${env.KUBEBUILDER_ASSETS}) lacks one of ${PROGRAMS.join(', ')}; ignoring it.`,
    );
  }

  const entry: CacheEntry = { path: join(cacheFolder(env), `kubernetes-${VERSION}`), programs: PROGRAMS };
  const cached = (): ServerBinaries | undefined => binariesIn([join(entry.path, 'bin')]);
  const present = binariesIn(pathFolders(env)) ?? cached();
  if (present) return present;

  const failures: string[] = [];
  for (const { source, install } of installers(env, options)) {
    try {
      const title = `Installing Kubernetes ${VERSION} and etcd from ${source} into ${entry.path} (first run only)`;
      await withProgress(progress, title, () => fillCacheEntry(entry, install));
    } catch (error) {
      signal?.throwIfAborted();
      progress(`Could not install from ${source}.`);
      failures.push(`${source}: ${messageOf(error)}`);
    }
    // Even after a failure: a concurrent run may have filled the cache.
    const installed = cached();
    if (installed) return installed;
  }
  throw new UserError(explain(failures));
}

/** It is taken from beside the API server, so that the two have one version. The envtest archive lacks it. */
export function findControllerManager({ apiServer }: ServerBinaries): string {
  const folder = dirname(apiServer);
  const binary = findExecutable('kube-controller-manager', [folder]);
  if (binary) return binary;
  throw new UserError(
    [
      `Controllers were asked for, and ${folder} has kube-apiserver but no kube-controller-manager. Either:`,
      `  - put kube-controller-manager (Kubernetes ${VERSION}) in that folder; or`,
      `  - set KUBEBUILDER_ASSETS to the bin folder of a conda-forge environment with ${CONDA_PACKAGES.join(' ')}.`,
    ].join('\n'),
  );
}

function binariesIn(folders: readonly string[]): ServerBinaries | undefined {
  const [etcd, apiServer, kubectl] = PROGRAMS.map((program) => findExecutable(program, folders));
  return etcd && apiServer && kubectl ? { etcd, apiServer, kubectl } : undefined;
}

function installers(env: NodeJS.ProcessEnv, options: FindOptions): Installer[] {
  const { envtestIndexUrl: indexUrl = ENVTEST_INDEX_URL, signal } = options;
  return [
    ...findCondaClients(env).map((client): Installer => ({
      source: `conda-forge (${basename(client)})`,
      install: (prefix) => installFromCondaForge({ client, packages: CONDA_PACKAGES, prefix, env, signal }),
    })),
    {
      source: 'the envtest release',
      install: (prefix) => installEnvtest({ indexUrl, minorVersion: VERSION, prefix, env, signal }),
    },
  ];
}

function explain(failures: readonly string[]): string {
  return [
    `A local hub needs ${PROGRAMS.join(', ')}, and they could be neither found nor installed. Either:`,
    '  - install micromamba, mamba or conda, and run this again; or',
    `  - install the three programs (Kubernetes ${VERSION}) on the PATH; or`,
    '  - set KUBEBUILDER_ASSETS to a folder that holds them.',
    'What was tried:',
    ...failures.map((failure) => `  - ${failure.replaceAll('\n', '\n    ')}`),
  ].join('\n');
}
