import { createReadStream } from 'node:fs';
import { readdir, realpath } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { isFolder, readBytes } from '../files.js';
import { LIMITS, ManifestError, type Manifest, type OnOmitted } from '../manifest.js';
import { KUSTOMIZATION_FILES, manifestsIn } from '../objects.js';
import { decodeSource } from '../source.js';
import { causeOf } from './failure.js';
import { identityOf, traceOrigins } from './origins.js';
import { FILE_START, locateIn } from './place.js';
import { runKustomize, type BuildOptions } from './run.js';

/** The path of a folder's kustomization. Throws if it has none. */
export async function kustomizationIn(folder: string): Promise<string> {
  if (!(await isFolder(folder)))
    throw new ManifestError(folder, undefined, '-k takes the folder of a kustomization, and this is a file');
  const names = await readdir(folder).catch((): string[] => []);
  const name = KUSTOMIZATION_FILES.find((candidate) => names.includes(candidate));
  if (name) return join(folder, name);
  throw new ManifestError(
    folder,
    undefined,
    'this folder has no kustomization.yaml: read plain files with -f',
  );
}

async function build(kustomization: string, options: BuildOptions): Promise<Manifest[]> {
  const refusal = (reason: string): ManifestError => new ManifestError(kustomization, undefined, reason);
  const folder = dirname(kustomization);
  const result = await runKustomize(resolve(folder), options);
  if (result.kind === 'too-large')
    throw refusal(`its build is larger than ${LIMITS.fileBytes / 2 ** 20} MiB`);
  if (result.kind === 'failed') {
    const cause = causeOf(result.stderr);
    const command = `${result.command} ${folder.replace(/\p{C}/gu, '\ufffd')}`;
    throw refusal(
      `kustomize cannot build it${cause ? `: ${cause}` : ''}. Its own message may quote a Secret; to see it, run: ${command}`,
    );
  }
  try {
    return manifestsIn(decodeSource(kustomization, result.output));
  } catch (error) {
    if (!(error instanceof ManifestError)) throw error;
    throw refusal(`line ${error.position?.line ?? 1} of its build is refused: ${error.reason}`);
  }
}

/** A source file serves only for positions, so one that cannot be read has no objects. */
async function writtenIn(file: string): Promise<Manifest[]> {
  try {
    return manifestsIn(decodeSource(file, await readBytes(file, createReadStream(file))));
  } catch (error) {
    if (error instanceof ManifestError) return [];
    throw error;
  }
}

/** The objects exactly as kustomize builds them, each placed in its source file or else at the kustomization. */
export async function buildManifests(
  kustomization: string,
  options: BuildOptions,
  onOmitted: OnOmitted,
): Promise<Manifest[]> {
  const folder = dirname(kustomization);
  const built = await build(kustomization, options);
  const origins = await traceOrigins(folder, options);
  if (!origins) onOmitted({ kind: 'origins', path: folder });

  const realFolder = await realpath(folder);
  const sources = new Map<string, Manifest[]>();
  const manifests: Manifest[] = [];
  for (const { object } of built) {
    const origin = origins?.get(identityOf(object));
    if (!origin) {
      manifests.push({ object, file: kustomization, locate: FILE_START });
      continue;
    }
    // The user's own spelling of the folder is kept, unless a link makes it lead elsewhere.
    const spelled = join(folder, relative(realFolder, origin.file));
    const leadsThere = (await realpath(spelled).catch(() => undefined)) === origin.file;
    const file = leadsThere ? spelled : origin.file;
    const written = sources.get(file) ?? (await writtenIn(file));
    sources.set(file, written);
    manifests.push({ object, file, locate: locateIn(written, object, origin.generator) });
  }
  return manifests;
}
