// Writes the manifests that a release attaches. See docs/image.md.
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { projectPath } from '../dist/api/project-path.js';
import { createKubectl } from '../dist/sandbox/kubectl.js';
import { ScratchFolder } from '../dist/sandbox/scratch-folder.js';
import { findServerBinaries } from '../dist/sandbox/tools/server-binaries.js';

const SOURCES = {
  'install-drop-in.yaml': 'config/default',
  'install-standalone.yaml': 'config/standalone',
  'install-agent.yaml': 'config/agent',
  // These are apart from the drop-in manifest, so that deleting that cannot take rollouts and overrides along.
  'crds-drop-in.yaml': 'crds/propagator',
};

const REFERENCE =
  /^(?<newName>[a-z\d.-]+(?::\d+)?(?:\/[a-z\d._-]+)+):(?<newTag>\w[\w.-]{0,127})(?:@(?<digest>sha256:[a-f\d]{64}))?$/;

/** Gives the fields of an entry in a kustomization's `images`. */
function parseImage(text) {
  const fields = REFERENCE.exec(text)?.groups;
  if (!fields)
    throw new InvalidArgumentError('Use registry/name:tag in lower case, with or without @sha256:digest.');
  return fields;
}

const [image, output] = new Command('npm run release:manifests --')
  .argument('<image>', 'the image that the manifests name', parseImage)
  .argument('<folder>', 'where to write them')
  .parse().processedArgs;

// Kustomize takes no absolute path as a resource, so the overlay is made beside a copy.
const scratch = new ScratchFolder();
for (const folder of ['config', 'crds'])
  cpSync(projectPath(folder), join(scratch.path, folder), { recursive: true });
const kubectl = createKubectl({
  binary: (await findServerBinaries()).kubectl,
  kubeconfigPath: scratch.write('kubeconfig', ''),
  home: scratch.path,
});

mkdirSync(output, { recursive: true });
for (const [file, source] of Object.entries(SOURCES)) {
  const overlay = { resources: [source], images: [{ name: 'policy-propagator', ...image }] };
  scratch.write('kustomization.yaml', JSON.stringify(overlay));
  writeFileSync(join(output, file), await kubectl(['kustomize', scratch.path]));
  console.log(join(output, file));
}
