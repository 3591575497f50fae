import { isJsonArray, isJsonObject, stringAt, type JsonObject } from '../../../api/json.js';
import { documentsOf, type Document } from './documents.js';
import { ManifestError, type Manifest } from './manifest.js';
import { reindented } from './reindent.js';
import type { Source } from './source.js';

function isKustomization(object: JsonObject, file: string): boolean {
  if (object.kind === undefined) return /(?:^|[/\\])kustomization\.ya?ml$/.test(file);
  return object.kind === 'Kustomization' || object.kind === 'Component'
    ? (stringAt(object, 'apiVersion') ?? 'kustomize.config.k8s.io/').startsWith('kustomize.config.k8s.io/')
    : false;
}

function* flatten(file: string, { value, locate }: Document): Generator<Manifest> {
  const refusal = (reason: string): ManifestError => new ManifestError(file, locate([]), reason);
  if (!isJsonObject(value)) throw refusal('this is not an object with an apiVersion and a kind');
  if (isKustomization(value, file)) return;
  const [apiVersion, kind] = [stringAt(value, 'apiVersion'), stringAt(value, 'kind')];
  if (!kind) throw refusal('this object has no kind');
  const { items } = value;
  if (kind !== 'List' && !(kind.endsWith('List') && items !== undefined)) {
    if (!apiVersion) throw refusal('this object has no apiVersion');
    yield { object: value, file, locate };
    return;
  }
  if (items === undefined || items === null) return;
  if (!isJsonArray(items)) throw new ManifestError(file, locate(['items']), 'items must be a list');
  for (const [index, item] of items.entries()) {
    // An API server leaves the type out of the items of a typed list.
    const untyped = isJsonObject(item) && !item.kind && !item.apiVersion;
    yield* flatten(file, {
      value: untyped ? { ...item, apiVersion, kind: kind.slice(0, -'List'.length) } : item,
      locate: (path, within) => locate(['items', index, ...path], within),
    });
  }
}

function strictlyIn(source: Source): Manifest[] {
  return [...documentsOf(source)].flatMap((document) =>
    document.value === null ? [] : [...flatten(source.file, document)],
  );
}

/** Opens Lists, and leaves out empty documents and Kustomizations. */
export function manifestsIn(source: Source): Manifest[] {
  try {
    return strictlyIn(source);
  } catch (error) {
    const reindentedSource =
      error instanceof ManifestError && error.reason.startsWith('invalid YAML') && reindented(source);
    if (!reindentedSource) throw error;
    try {
      return strictlyIn(reindentedSource);
    } catch {
      // A quote that is never closed is best reported where it was first noticed.
      throw error;
    }
  }
}
