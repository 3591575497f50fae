import { basename } from 'node:path';
import { isJsonArray, isJsonObject, stringAt } from '../../../api/json.js';
import { groupOf, POLICY_GROUP } from '../../../api/resources.js';
import { documentsOf, type Document } from './documents.js';
import { ManifestError, type Manifest } from './manifest.js';
import { reindented } from './reindent.js';
import type { Source } from './source.js';

/** The names that kustomize looks for in a folder. */
export const KUSTOMIZATION_FILES: readonly string[] = [
  'kustomization.yaml',
  'kustomization.yml',
  'Kustomization',
];

function isOfPolicyGroup({ object }: Manifest): boolean {
  return groupOf({ apiVersion: stringAt(object, 'apiVersion') ?? '' }) === POLICY_GROUP;
}

/** A Policy, or a template that stands by itself, such as a ConfigurationPolicy. */
export function isPolicy(manifest: Manifest): boolean {
  return isOfPolicyGroup(manifest) && (stringAt(manifest.object, 'kind') ?? '').endsWith('Policy');
}

export function isGenerator(manifest: Manifest): boolean {
  return isOfPolicyGroup(manifest) && manifest.object.kind === 'PolicyGenerator';
}

export function isKustomization({ object, file }: Manifest): boolean {
  if (object.kind === undefined) return KUSTOMIZATION_FILES.includes(basename(file));
  return object.kind === 'Kustomization' || object.kind === 'Component'
    ? (stringAt(object, 'apiVersion') ?? 'kustomize.config.k8s.io/').startsWith('kustomize.config.k8s.io/')
    : false;
}

function* flatten(file: string, { value, locate }: Document): Generator<Manifest> {
  const refusal = (reason: string): ManifestError => new ManifestError(file, locate([]), reason);
  if (!isJsonObject(value)) throw refusal('this is not an object with an apiVersion and a kind');
  const whole = { object: value, file, locate };
  if (isKustomization(whole)) {
    yield whole;
    return;
  }
  const [apiVersion, kind] = [stringAt(value, 'apiVersion'), stringAt(value, 'kind')];
  if (!kind) throw refusal('this object has no kind');
  const { items } = value;
  if (kind !== 'List' && !(kind.endsWith('List') && items !== undefined)) {
    if (!apiVersion) throw refusal('this object has no apiVersion');
    yield whole;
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

/** Opens Lists, and leaves out empty documents. */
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
