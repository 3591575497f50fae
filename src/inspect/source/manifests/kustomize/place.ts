import { isJsonArray, stringAt, valueAt, type JsonObject } from '../../../../api/json.js';
import type { Locate, Manifest } from '../manifest.js';

export const FILE_START: Locate = () => ({ line: 1, column: 1 });

function nameOf(object: JsonObject): string {
  return stringAt(object, 'metadata', 'name') ?? '';
}

/** A kustomization may have given the name a prefix and a suffix, and may have changed the namespace. */
function sourceOf(built: JsonObject, written: readonly Manifest[]): Manifest | undefined {
  const ofKind = written.filter(({ object }) => object.kind === built.kind);
  const staysPut = ({ object }: Manifest): number =>
    Number(stringAt(object, 'metadata', 'namespace') === stringAt(built, 'metadata', 'namespace'));
  const [closest] = ofKind
    .filter(({ object }) => nameOf(built).includes(nameOf(object)))
    .sort((a, b) => nameOf(b.object).length - nameOf(a.object).length || staysPut(b) - staysPut(a));
  return closest ?? (ofKind.length === 1 ? ofKind[0] : undefined);
}

/**
 * Finds a built object's fields among the objects of its source file. A generated object has no fields there,
 * so all of it is at its entry under the generator's `policies`, or else at the generator.
 */
export function locateIn(written: readonly Manifest[], built: JsonObject, generator?: JsonObject): Locate {
  if (!generator) return sourceOf(built, written)?.locate ?? FILE_START;
  const source = sourceOf({ kind: generator.kind, metadata: generator }, written);
  if (!source) return FILE_START;
  const policies = valueAt(source.object, 'policies');
  const entries = isJsonArray(policies) ? policies : [];
  const index = entries.findIndex((entry) => stringAt(entry, 'name') === nameOf(built));
  return () => source.locate(index < 0 ? [] : ['policies', index]);
}
