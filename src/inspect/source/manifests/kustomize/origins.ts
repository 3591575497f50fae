import { mkdtemp, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, relative, resolve } from 'node:path';
import { objectAt, stringAt, type Json, type JsonObject } from '../../../../api/json.js';
import { documentsOf } from '../documents.js';
import { ManifestError } from '../manifest.js';
import { manifestsIn } from '../objects.js';
import { decodeSource, Source } from '../source.js';
import { runKustomize, type BuildOptions } from './run.js';

const ORIGIN = 'config.kubernetes.io/origin';

export interface Origin {
  /** An absolute path, with links resolved. */
  readonly file: string;
  /** The kind and name of the generator in that file, if the object is not written out there. */
  readonly generator: JsonObject | undefined;
}

export function identityOf(object: JsonObject): string {
  const [namespace, name] = ['namespace', 'name'].map((field) => stringAt(object, 'metadata', field));
  return JSON.stringify([stringAt(object, 'apiVersion'), stringAt(object, 'kind'), namespace, name]);
}

/** An object of a remote base has no file here. */
function originOf(object: JsonObject, wrapper: string): Origin | undefined {
  const text = stringAt(object, 'metadata', 'annotations', ORIGIN) ?? '';
  const origin: Json | undefined = [...documentsOf(new Source(ORIGIN, text))][0]?.value;
  const path = stringAt(origin, 'path') ?? stringAt(origin, 'configuredIn');
  if (path === undefined || stringAt(origin, 'repo') !== undefined) return undefined;
  return { file: resolve(wrapper, path), generator: objectAt(origin, 'configuredBy') };
}

/**
 * Where each object of a build comes from, by its identity, or `undefined` if kustomize does not tell.
 *
 * Only a kustomization can ask for origins, so a temporary one includes the user's. Its objects are not used:
 * they carry the annotation, and kustomize honours some fields only in the outermost kustomization.
 */
export async function traceOrigins(
  folder: string,
  options: BuildOptions,
): Promise<Map<string, Origin | undefined> | undefined> {
  const wrapper = await mkdtemp(join(tmpdir(), 'policy-propagator-'))
    .then((path) => realpath(path))
    .catch(() => undefined);
  if (wrapper === undefined) return undefined;
  try {
    // Kustomize refuses an absolute path to a base.
    const resources = [relative(wrapper, await realpath(folder))];
    await writeFile(
      join(wrapper, 'kustomization.yaml'),
      JSON.stringify({ resources, buildMetadata: ['originAnnotations'] }),
    );
    const build = await runKustomize(wrapper, options);
    if (build.kind !== 'built') return undefined;
    const manifests = manifestsIn(decodeSource(folder, build.output));
    return new Map(manifests.map(({ object }) => [identityOf(object), originOf(object, wrapper)]));
  } catch (error) {
    if (error instanceof ManifestError) return undefined;
    throw error;
  } finally {
    await rm(wrapper, { recursive: true, force: true });
  }
}
