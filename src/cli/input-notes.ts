import { dirname } from 'node:path';
import { STDIN, type Omission } from '../inspect/source/manifests/manifest.js';
import { counted, someOf } from './words.js';

export const NO_POLICY =
  'the input holds no policy, so no policy was checked as it is written: -R reads the folders inside a folder, and -k builds a kustomization';

/** The folder to suggest for `-k`, where only one is in question. */
function folderOf([first, ...others]: readonly string[]): string {
  return first === undefined || first === STDIN || others.length > 0 ? 'FOLDER' : dirname(first);
}

const NOTES: readonly (readonly [Omission['kind'], (paths: readonly string[]) => string])[] = [
  [
    'kustomization',
    (paths) =>
      `passed over ${counted(paths.length, 'kustomization')} (${someOf(paths)}), so patches, bases and generated objects were not checked: build with -k ${folderOf(paths)}`,
  ],
  [
    'generator',
    (paths) =>
      `passed over ${counted(paths.length, 'PolicyGenerator file')} (${someOf(paths)}), so the generated policies were not checked: ` +
      `use -k FOLDER --enable-alpha-plugins on the kustomization that has the file under "generators"`,
  ],
  [
    'not-a-manifest',
    (paths) =>
      `skipped ${counted(paths.length, 'file')} with no Kubernetes manifest (${someOf(paths)}): name a file by itself to see why`,
  ],
  [
    'inner-folder',
    (paths) => `did not read ${counted(paths.length, 'inner folder')} (${someOf(paths)}): add -R`,
  ],
  ['excluded', (paths) => `--exclude left out ${counted(paths.length, 'path')} (${someOf(paths)})`],
  [
    'unused-pattern',
    (patterns) =>
      `--exclude ${someOf(patterns)} matched no file or folder; it does not reach into a build with -k`,
  ],
  [
    'origins',
    (paths) =>
      `kustomize gave no origins for ${someOf(paths)}, so messages name the kustomization in place of a source file`,
  ],
];

/** One note for each kind of omission. They are not escaped. */
export function notesOn(omissions: readonly Omission[]): string[] {
  return NOTES.flatMap(([kind, word]) => {
    const paths = new Set(omissions.filter((omission) => omission.kind === kind).map(({ path }) => path));
    return paths.size > 0 ? [word([...paths])] : [];
  });
}
