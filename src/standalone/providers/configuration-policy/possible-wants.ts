import { MARKER_PREFIX } from '../../../api/ciphertext.js';
import {
  isJsonArray,
  isJsonObject,
  stringAt,
  valueAt,
  type Json,
  type JsonObject,
} from '../../../api/json.js';
import type { Want } from '../provider.js';

/** Past this many combinations, raw text counts as wanting any object of its kinds. */
const MAX_RAW_WANTS = 10_000;
/** Past this many definitions times namespaces, a definition that states no namespace may want any. */
const MAX_LISTED_WANTS = 50_000;

/** The namespaces of an entry that states none: those that are selected, or `undefined` where they are unknown. */
export type DefaultNamespaces = readonly (string | undefined)[];

/** `undefined` for text that only a template or a key could fill in, and for a name that YAML took for another type. */
function literalOf(text: Json): string | undefined {
  if (typeof text !== 'string') return undefined;
  return ['{{', '<<', MARKER_PREFIX].some((mark) => text.includes(mark)) ? undefined : text.trim();
}

/** What an entry may want, judged by its text alone. The entry need not be valid. */
export function possibleWantsOfEntry(entry: Json, defaults: DefaultNamespaces): Want[] {
  if (!isJsonObject(entry) || stringAt(entry, 'complianceType')?.toLowerCase() === 'mustnothave') return [];
  // The key `objectDefinition` may be what is mistyped.
  return Object.values(entry).flatMap((definition): Want[] => {
    const kind = stringAt(definition, 'kind');
    if (kind && stringAt(definition, 'metadata')) return [{ kind: literalOf(kind), isCertain: false }];
    const name = valueAt(definition, 'metadata', 'name') ?? '';
    const namespace = valueAt(definition, 'metadata', 'namespace') ?? '';
    if (name === '' && (!entry.objectSelector || kind === undefined)) return [];
    return (namespace === '' ? defaults : [literalOf(namespace)]).map((where) => ({
      kind: kind ? literalOf(kind) : undefined,
      namespace: where,
      name: name === '' ? undefined : literalOf(name),
      isCertain: false,
    }));
  });
}

/** Each value that the text gives for a key, or only `undefined` if one of them is not literal or there is none. */
function valuesIn(raw: string, key: string): (string | undefined)[] {
  const pattern = new RegExp(`(?<![\\w.])${key}["']?:[ \\t]*["']?([^\\s,"'}]*)`, 'g');
  const values = new Set(
    [...raw.matchAll(pattern)].map(([, value = '']) => (/^[\w.:-]+$/.test(value) ? value : undefined)),
  );
  return values.size === 0 || values.has(undefined) ? [undefined] : [...values];
}

/** Raw text has no structure until it is rendered, so any of its kinds may go with any of its names. */
function possibleWantsOfRaw(raw: string, defaults: DefaultNamespaces): Want[] {
  const [kinds, names] = [valuesIn(raw, 'kind'), valuesIn(raw, 'name')];
  const namespaces = /\bnamespace["']?:/.test(raw) ? [...valuesIn(raw, 'namespace'), ...defaults] : defaults;
  if (kinds.length * names.length * namespaces.length > MAX_RAW_WANTS)
    return kinds.map((kind) => ({ kind, isCertain: false }));
  return kinds.flatMap((kind) =>
    namespaces.flatMap((namespace) => names.map((name) => ({ kind, namespace, name, isCertain: false }))),
  );
}

/** What a ConfigurationPolicy that cannot be evaluated may want, judged by its text alone. */
export function possibleWantsOf(definition: JsonObject, defaults: DefaultNamespaces): Want[] {
  const spec = valueAt(definition, 'spec');
  const raw = stringAt(spec, 'object-templates-raw');
  // The key `object-templates` may be what is mistyped.
  const entries = Object.values(isJsonObject(spec) ? spec : {}).flatMap((value) =>
    isJsonArray(value) ? value : [],
  );
  const definitions = entries.flatMap((entry) =>
    isJsonObject(entry) ? Object.values(entry).filter(isJsonObject) : [],
  );
  const namespaces = definitions.length * defaults.length > MAX_LISTED_WANTS ? [undefined] : defaults;
  return [
    ...entries.flatMap((entry) => possibleWantsOfEntry(entry, namespaces)),
    ...(raw ? possibleWantsOfRaw(raw, defaults) : []),
  ];
}

/** As `possibleWantsOf`, where the member is not asked which namespaces are selected. */
export function wantsByText(definition: JsonObject): Want[] {
  const selector = valueAt(definition, 'spec', 'namespaceSelector');
  if (!selector) return possibleWantsOf(definition, ['']);
  const include = valueAt(selector, 'include');
  const names = (isJsonArray(include) ? include : []).map((name) =>
    typeof name === 'string' && /^[a-z\d-]+$/.test(name) ? name : undefined,
  );
  return possibleWantsOf(definition, names.length > 0 ? [...new Set(names)] : [undefined]);
}
