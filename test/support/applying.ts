import { textOf } from '../unit/inspect/preview/command.js';
import type { Manifest } from './objects.js';
import type { Scene, World } from './world.js';

export const FLUX = 'kustomize-controller';
export const CLIENT_SIDE = ['apply'];
export const serverSide = (manager: string) => [
  'apply',
  '--server-side',
  '--force-conflicts',
  `--field-manager=${manager}`,
];

/** Writes manifests to files, and sends files to the world's hub with the given kubectl command. */
export function applying(world: World) {
  let files = 0;
  return {
    fileOf: (...manifests: readonly Manifest[]) =>
      world.hub.folder.write(`applied-${++files}.yaml`, textOf(manifests)),
    send: ({ namespace }: Pick<Scene, 'namespace'>, how: readonly string[], file: string) =>
      world.hub.kubectl([...how, '--validate=false', '-n', namespace, '-f', file]),
  };
}
