// Builds the Dockerfile with no container engine and no image registry. See docs/image.md.
import { copyFileSync, existsSync, lstatSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Command } from 'commander';
import { UserError } from '../dist/api/errors.js';
import { projectPath } from '../dist/api/project-path.js';
import { ScratchFolder } from '../dist/sandbox/scratch-folder.js';
import { withProgress } from '../dist/sandbox/tools/progress.js';
import { buildahIn } from './image/buildah.js';
import { addLocalBase } from './image/local-base.js';
import { npmSecretFlags } from './image/npm-secrets.js';

const TAG = 'localhost/policy-propagator';

/** Links are not followed, since an absolute one would lead out of the image. */
function bytesIn(path) {
  const stats = lstatSync(path);
  if (!stats.isDirectory()) return stats.size;
  return readdirSync(path).reduce((sum, name) => sum + bytesIn(join(path, name)), 0);
}

const megabytes = (bytes) => `${(bytes / 1e6).toFixed(1)} MB`;

async function build(output, scratch) {
  const buildah = buildahIn(scratch);
  const [root, blobs] = [join(output, 'root'), join(scratch.path, 'blobs')];
  await addLocalBase(buildah);
  try {
    await withProgress(console.error, 'Building the Dockerfile', () =>
      buildah(
        'bud',
        '--isolation=chroot',
        '--pull-never',
        ...npmSecretFlags(scratch),
        `--tag=${TAG}`,
        `--output=type=local,dest=${root}`,
        projectPath('.'),
      ),
    );
    await buildah('push', '--compression-format=gzip', TAG, `oci:${blobs}`);
  } finally {
    // Without root, the stored files belong to subordinate uids, and only buildah can delete them.
    await buildah('rmi', '--all', '--force');
  }

  const blob = ({ digest }) => join(blobs, 'blobs', ...digest.split(':'));
  const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));
  const { config, layers } = readJson(blob(readJson(join(blobs, 'index.json')).manifests[0]));
  copyFileSync(blob(config), join(output, 'config.json'));
  const sizes = (path, own) =>
    `${megabytes(bytesIn(path))}, and ${megabytes(own.reduce((sum, { size }) => sum + size, 0))} compressed`;
  console.log(`Added to the base: ${sizes(join(root, 'app'), layers.slice(1))}`);
  console.log(`With the local base: ${sizes(root, layers)}`);
}

const command = new Command('npm run image --')
  .argument('<folder>', "a new or empty folder, for the image's files (root/) and settings (config.json)")
  .parse();
const output = resolve(command.args[0]);
if (existsSync(output) && !(lstatSync(output).isDirectory() && readdirSync(output).length === 0))
  command.error(`error: ${output} exists, and is not an empty folder.`);
mkdirSync(output, { recursive: true });
try {
  await build(output, new ScratchFolder());
} catch (error) {
  if (!(error instanceof UserError)) throw error;
  command.error(`error: ${error.message}`);
}
