import { createReadStream } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { Exclusions } from './exclusions.js';
import { filesAt, readBytes, type FoundFile } from './files.js';
import type { BuildOptions } from './kustomize/run.js';
import { ManifestError, STDIN, type Manifest, type OnOmitted } from './manifest.js';
import { isGenerator, isKustomization, KUSTOMIZATION_FILES, manifestsIn } from './objects.js';
import { resemblesManifest } from './resemblance.js';
import { decodeSource, textOf } from './source.js';

export { ManifestError, type Manifest } from './manifest.js';

export interface ReadOptions extends BuildOptions {
  readonly recursive?: boolean;
  /** Folders to build with kustomize. Their objects follow those of the paths. */
  readonly kustomize?: readonly string[];
  /** Patterns as in `.gitignore`. They do not reach into a build. */
  readonly exclude?: readonly string[];
  /** What the path `-` reads. */
  readonly stdin?: NodeJS.ReadableStream;
  /** Takes the error of a file whose content is refused, or of a failed build. The rest is then still read. */
  readonly onRefused?: (error: ManifestError) => void;
  /** Hears of all that is passed over. Without it, a folder's file that is no manifest is refused. */
  readonly onOmitted?: OnOmitted;
  /** Refuses such a file even with `onOmitted`. */
  readonly readsEveryFile?: boolean;
}

async function readFile(
  { file, named }: FoundFile,
  stream: NodeJS.ReadableStream,
  onOmitted: OnOmitted | undefined,
): Promise<Manifest[]> {
  const bytes = await readBytes(file, stream);
  try {
    return manifestsIn(decodeSource(file, bytes));
  } catch (error) {
    const mustRead =
      named || KUSTOMIZATION_FILES.includes(basename(file)) || resemblesManifest(textOf(bytes));
    if (!(error instanceof ManifestError) || !onOmitted || mustRead) throw error;
    onOmitted({ kind: 'not-a-manifest', path: file });
    return [];
  }
}

/**
 * The objects in files, folders, `-` and builds, as kubectl reads them. A file or a build that is named twice is
 * read once. Kustomizations are left out.
 */
export async function readManifests(
  paths: readonly string[],
  options: ReadOptions = {},
): Promise<Manifest[]> {
  const { recursive = false, onRefused, onOmitted = () => undefined } = options;
  const refuse = (error: unknown): Manifest[] => {
    if (!(error instanceof ManifestError) || !onRefused) throw error;
    onRefused(error);
    return [];
  };

  const exclusions = new Exclusions(options.exclude ?? []);
  const files = new Map<string, FoundFile>();
  for (const path of paths) {
    if (path === '-') files.set(path, { file: STDIN, named: true });
    else
      for (const found of await filesAt(path, { recursive, exclusions, onOmitted }))
        if (found.named || !files.has(resolve(found.file))) files.set(resolve(found.file), found);
  }
  for (const pattern of exclusions.unused()) onOmitted({ kind: 'unused-pattern', path: pattern });

  const read: Manifest[][] = [];
  for (const [identity, found] of files) {
    const stream = identity === '-' ? (options.stdin ?? process.stdin) : createReadStream(found.file);
    read.push(
      await readFile(found, stream, options.readsEveryFile ? undefined : options.onOmitted).catch(refuse),
    );
  }
  const builds = new Map(options.kustomize?.map((folder) => [resolve(folder), folder]));
  for (const folder of builds.values()) {
    const { buildManifests, kustomizationIn } = await import('./kustomize/build.js');
    const kustomization = await kustomizationIn(folder);
    read.push(await buildManifests(kustomization, options, onOmitted).catch(refuse));
  }

  const manifests = read.flat();
  for (const { file } of manifests.filter(isGenerator)) onOmitted({ kind: 'generator', path: file });
  for (const { file } of manifests.filter(isKustomization))
    if (!builds.has(resolve(dirname(file)))) onOmitted({ kind: 'kustomization', path: file });
  return manifests.filter((manifest) => !isKustomization(manifest));
}
