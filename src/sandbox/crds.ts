import { readdir, readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { type Document, parseAllDocuments } from 'yaml';
import { messageOf, UserError } from '../api/errors.js';
import { isJsonArray, isJsonObject, type JsonObject, stringAt, valueAt } from '../api/json.js';
import { CRDS } from '../api/resources.js';
import type { KubeClient } from '../kube/client.js';
import { waitFor } from './wait-for.js';

/** Creates every CRD in the YAML files under `folder`, and waits until all are established. */
export async function installCrds(client: KubeClient, folder: string, signal?: AbortSignal): Promise<void> {
  const definitions = await readCrds(folder);
  await Promise.all(definitions.map((definition) => client.create(CRDS, definition, { signal })));
  for (const definition of definitions) {
    const name = stringAt(definition, 'metadata', 'name') ?? '';
    await waitFor(`the CRD ${name}`, async () => isEstablished(await client.get(CRDS, { name })), { signal });
  }
}

async function readCrds(folder: string): Promise<JsonObject[]> {
  const files = await readdir(folder, { recursive: true }).catch((error: unknown) => {
    throw new UserError(`Cannot read the CRDs in ${folder}: ${messageOf(error)}`);
  });
  const manifests = files.filter((file) => /\.ya?ml$/.test(file) && basename(file) !== 'kustomization.yaml');
  const objects = await Promise.all(manifests.map((file) => readManifest(join(folder, file))));
  return objects.flat().filter((object) => object.kind === CRDS.kind);
}

async function readManifest(path: string): Promise<JsonObject[]> {
  const documents: readonly Document[] = parseAllDocuments(await readFile(path, 'utf8'));
  const [error] = documents.flatMap(({ errors }) => errors);
  if (error) throw new UserError(`${path} is not valid YAML: ${error.message}`);
  return documents.map((document): unknown => document.toJS()).filter(isJsonObject);
}

export function isEstablished(definition: JsonObject | undefined): boolean {
  const conditions = valueAt(definition, 'status', 'conditions');
  return (
    isJsonArray(conditions) &&
    conditions.some((each) => stringAt(each, 'type') === 'Established' && stringAt(each, 'status') === 'True')
  );
}
