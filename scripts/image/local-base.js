// Makes a stand-in for the Dockerfile's base image, from Debian's packages and conda-forge's Node.
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { UserError } from '../../dist/api/errors.js';
import { projectPath } from '../../dist/api/project-path.js';
import { cacheFolder, fillCacheEntry } from '../../dist/sandbox/tools/cache.js';
import { findCondaClients, installFromCondaForge } from '../../dist/sandbox/tools/conda.js';
import { withProgress } from '../../dist/sandbox/tools/progress.js';
import { runTool } from './run-tool.js';

const DEBIAN_RELEASE = 'bookworm';
const DEBIAN_ARCHIVE = 'debian.tar';
const PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';

/** The one base image of all stages, and its major version of Node. */
function wantedBase() {
  const lines = readFileSync(projectPath('Dockerfile'), 'utf8').matchAll(/^FROM (?:--\S+ )*(\S+)/gm);
  const names = [...new Set([...lines].map(([, name]) => name))];
  const major = /^docker\.io\/library\/node:(\d+)-slim$/.exec(names.join())?.[1];
  if (major) return { name: names[0], major };
  throw new UserError(
    `Only docker.io/library/node:<major>-slim can be made locally, and the Dockerfile uses ${names.join(' and ')}.`,
  );
}

/** Resolves to a conda prefix that also holds Debian's root file system as an archive. */
async function cachedParts(major) {
  const { env } = process;
  const path = join(cacheFolder(env), `image-base-${DEBIAN_RELEASE}-node-${major}`);
  if (!existsSync(join(path, DEBIAN_ARCHIVE))) {
    const [client] = findCondaClients(env);
    if (!client) throw new UserError('Node comes from conda-forge. Install micromamba, mamba or conda.');
    await withProgress(console.error, `Making a base image in ${path} (first run only)`, () =>
      fillCacheEntry({ path, programs: ['node', 'npm'] }, async (prefix) => {
        await installFromCondaForge({ client, packages: [`nodejs=${major}`], prefix, env });
        await runTool('mmdebstrap', ['--variant=essential', DEBIAN_RELEASE, join(prefix, DEBIAN_ARCHIVE)]);
      }),
    );
  }
  return realpathSync(path);
}

/** Puts the stand-in into buildah's storage, under the name that the Dockerfile asks for. */
export async function addLocalBase(buildah) {
  const { name, major } = wantedBase();
  const parts = await cachedParts(major);
  await buildah('from', '--name=base', 'scratch');
  await buildah('add', 'base', join(parts, DEBIAN_ARCHIVE), '/');
  for (const folder of ['bin', 'lib'])
    await buildah('copy', 'base', join(parts, folder), `/usr/local/${folder}`);
  await buildah('config', `--env=PATH=${PATH}`, 'base');
  await buildah('commit', '--rm', 'base', name);
}
