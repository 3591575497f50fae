import { createReadStream } from 'node:fs';
import { resolve } from 'node:path';
import { filesAt, readBytes } from './files.js';
import { ManifestError, STDIN, type Manifest } from './manifest.js';
import { manifestsIn } from './objects.js';
import { decodeSource } from './source.js';

export { ManifestError, type Manifest } from './manifest.js';

export interface ReadOptions {
  readonly recursive?: boolean;
  /** What the path `-` reads. */
  readonly stdin?: NodeJS.ReadableStream;
  /** Takes the error of a file whose content is refused. The other files are then still read. */
  readonly onRefused?: (error: ManifestError) => void;
}

/** The objects in files, folders and `-`, as kubectl reads them. A file that is named twice is read once. */
export async function readManifests(
  paths: readonly string[],
  options: ReadOptions = {},
): Promise<Manifest[]> {
  const manifests: Manifest[][] = [];
  const seen = new Set<string>();
  for (const path of paths) {
    const piped = path === '-';
    for (const file of piped ? [STDIN] : await filesAt(path, options.recursive ?? false)) {
      const identity = piped ? path : resolve(file);
      if (seen.has(identity)) continue;
      seen.add(identity);
      try {
        const bytes = await readBytes(
          file,
          piped ? (options.stdin ?? process.stdin) : createReadStream(file),
        );
        manifests.push(manifestsIn(decodeSource(file, bytes)));
      } catch (error) {
        if (!(error instanceof ManifestError) || !options.onRefused) throw error;
        options.onRefused(error);
      }
    }
  }
  return manifests.flat();
}
