import {
  isJsonArray,
  isJsonObject,
  objectAt,
  stringAt,
  valueAt,
  type Json,
  type JsonObject,
} from '../../../api/json.js';
import { without } from '../../../api/object.js';
import { ANNOTATIONS } from '../../../api/well-known.js';
import { matches } from './compare.js';
import type { Rules } from './comparison-rules.js';
import { inLiveOrder, merge, type MergeOptions } from './merge.js';
import { isAggregatedRole, isFilledInKey, withFilledInFields, withoutServerFields } from './server-fields.js';
import type { ObjectTemplate } from './spec.js';
import { step, type Work } from './work.js';

const METADATA_MAPS = ['labels', 'annotations'] as const;
const NOT_CONTENT = ['apiVersion', 'kind', 'metadata', 'status'];
const BUILT_IN_API = /^[^.]+$|\.k8s\.io\//;

interface Comparison {
  /** The live object with the wanted values put in, except for the status. */
  readonly wanted: JsonObject;
  /** Whether anything but the status may differ. The API server has the last word. */
  readonly differs: boolean;
  /** The wanted value of each field that differs and is never written: the status, and aggregated rules. */
  readonly unwritten?: JsonObject;
}

export function isCoreKind(object: JsonObject, kind: string): boolean {
  return object.apiVersion === 'v1' && object.kind === kind;
}

/** The fields outside metadata and status, with a Secret's `stringData` as the server would store it. */
function contentOf(definition: JsonObject): JsonObject {
  const content = without(definition, ...NOT_CONTENT);
  const clear = isCoreKind(definition, 'Secret') ? objectAt(definition, 'stringData') : undefined;
  if (!clear) return content;
  const encoded = Object.entries(clear).map(([key, value]): [string, Json | undefined] => [
    key,
    value === undefined || typeof value === 'object' ? value : Buffer.from(String(value)).toString('base64'),
  ]);
  const data = { ...objectAt(content, 'data'), ...Object.fromEntries(encoded) };
  return { ...without(content, 'stringData'), data };
}

/** The stated labels or annotations, with the live ones that a policy has no say in. */
function statedMap(definition: JsonObject, live: JsonObject, field: string): Json | undefined {
  const stated = valueAt(definition, 'metadata', field);
  if (stated === undefined) return stated;
  const kept = Object.entries(objectAt(live, 'metadata', field) ?? {}).filter(([key]) =>
    isFilledInKey(definition, key),
  );
  if (kept.length === 0 && field === 'labels') return stated;
  const own = isJsonObject(stated) ? without(stated, ANNOTATIONS.lastApplied) : {};
  return { ...Object.fromEntries(kept), ...own };
}

/** The content that a policy writes, apart from the fields that it only compares. */
function partsOf(
  definition: JsonObject,
  live: JsonObject,
  exact: boolean,
): Record<'written' | 'observed', JsonObject> {
  const content = contentOf(definition);
  const { status, rules } = definition;
  if (!isAggregatedRole(definition, live, exact)) return { written: content, observed: { status } };
  const statesRules = isJsonArray(rules) && rules.length > 0;
  return {
    written: { ...content, rules: live.rules },
    observed: { status, rules: statesRules ? rules : undefined },
  };
}

/** The comparison of a search, which has no dry run to forgive it and leaves other top-level fields be. */
export function* matchesContent(definition: JsonObject, live: JsonObject, exact: boolean): Work<boolean> {
  const rules = { exact, zeroIsAbsent: true };
  const kind = stringAt(definition, 'kind') ?? '';
  const { written, observed } = partsOf(definition, live, exact);
  for (const field of METADATA_MAPS) {
    const found = valueAt(live, 'metadata', field);
    if (!(yield* matches(statedMap(definition, live, field), found, rules, [field]))) return false;
  }
  for (const [field, stated] of [...Object.entries(written), ...Object.entries(observed)])
    if (!(yield* matches(stated, valueAt(live, field), rules, [kind, field]))) return false;
  return true;
}

/** What is wrong with the labels or annotations, if anything. The server would store a null as an empty string. */
export function metadataError(definition: JsonObject): string | undefined {
  for (const field of METADATA_MAPS) {
    const stated = valueAt(definition, 'metadata', field) ?? {};
    const invalid = `invalid ${field.slice(0, -1)}, error: .metadata.${field}`;
    if (!isJsonObject(stated)) return `${invalid} is not a map`;
    const [key] =
      Object.entries(stated).find(([, value]) => value !== undefined && typeof value !== 'string') ?? [];
    if (key !== undefined) return `${invalid} has a value that is not a string under ${JSON.stringify(key)}`;
  }
  return undefined;
}

/** Why the two cannot be compared, if they cannot. */
export function comparisonError(definition: JsonObject, live: JsonObject): string | undefined {
  for (const [field, stated] of Object.entries(definition)) {
    const found = valueAt(live, field) ?? stated;
    if ((isJsonArray(stated) && !isJsonArray(found)) || (isJsonObject(stated) && !isJsonObject(found)))
      return `Error merging changes into key "${field}": object type of template and existing do not match`;
  }
  return metadataError(definition);
}

export function* compareObject(
  given: JsonObject,
  live: JsonObject,
  {
    complianceType,
    metadataComplianceType,
  }: Pick<ObjectTemplate, 'complianceType' | 'metadataComplianceType'>,
  options?: MergeOptions,
): Work<Comparison> {
  const definition = withoutServerFields(given);
  const kind = stringAt(definition, 'kind') ?? '';
  const exact = complianceType === 'mustonlyhave';
  // In a custom kind, any list may have an order that is not known here, so a repair writes the stated one.
  const knowsOrder = BUILT_IN_API.test(stringAt(definition, 'apiVersion') ?? '');
  function* changesTo(
    current: JsonObject,
    stated: JsonObject,
    rules: Rules,
    merging?: MergeOptions,
  ): Work<[string, Json][]> {
    const changes: [string, Json][] = [];
    for (const [field, value] of Object.entries(stated)) {
      const [found, path] = [valueAt(current, field), [kind, field]];
      if (value === undefined || (yield* matches(value, found, rules, path))) continue;
      const locate = (answer: Json): Work<Json | undefined> => step(() => valueAt(answer, field));
      if (rules.exact) changes.push([field, knowsOrder ? yield* inLiveOrder(value, found, path) : value]);
      else changes.push([field, yield* merge(value, found, path, merging, locate)]);
    }
    return changes;
  }

  const { written, observed } = partsOf(definition, live, exact);
  const content = exact ? withFilledInFields(written, live) : written;
  const metadata = objectAt(live, 'metadata') ?? {};
  const maps = Object.fromEntries(METADATA_MAPS.map((field) => [field, statedMap(definition, live, field)]));
  const exactMaps = (metadataComplianceType ?? complianceType) === 'mustonlyhave';
  const newMaps = yield* changesTo(metadata, maps, { exact: exactMaps, zeroIsAbsent: false });
  const newContent = yield* changesTo(live, content, { exact, zeroIsAbsent: false }, options);
  const fields = Object.entries(live);
  const kept = fields.filter(
    ([field]) => !exact || NOT_CONTENT.includes(field) || Object.hasOwn(content, field),
  );
  const unwritten = yield* changesTo(live, observed, { exact, zeroIsAbsent: true });
  return {
    wanted: {
      ...Object.fromEntries(kept),
      ...Object.fromEntries(newContent),
      metadata: { ...metadata, ...Object.fromEntries(newMaps) },
    },
    differs: newMaps.length + newContent.length > 0 || kept.length < fields.length,
    unwritten: unwritten.length > 0 ? Object.fromEntries(unwritten) : undefined,
  };
}
