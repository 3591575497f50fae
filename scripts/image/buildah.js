import { join } from 'node:path';
import { runTool } from './run-tool.js';

/** Gives a function that runs buildah with its storage in the scratch folder, apart from the user's images. */
export function buildahIn(folder) {
  const storage = [
    '--storage-driver=vfs',
    `--root=${join(folder.path, 'storage')}`,
    `--runroot=${join(folder.path, 'state')}`,
  ];
  return (...args) => runTool('buildah', [...storage, ...args], { ...process.env, TMPDIR: folder.path });
}
