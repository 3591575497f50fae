import {
  isJsonArray,
  isJsonObject,
  objectAt,
  valueAt,
  type Json,
  type JsonObject,
} from '../../../api/json.js';
import { without } from '../../../api/object.js';
import { ANNOTATIONS } from '../../../api/well-known.js';
import { matches, merge } from './compare.js';
import type { Entry } from './spec.js';

const METADATA_MAPS = ['labels', 'annotations'] as const;
const NOT_CONTENT = ['apiVersion', 'kind', 'metadata', 'status'];

interface Comparison {
  /** The live object with the wanted values put in, except for the status. */
  readonly wanted: JsonObject;
  /** Whether anything but the status may differ. The API server has the last word. */
  readonly differs: boolean;
  /** Present if the status differs. */
  readonly wantedStatus?: Json;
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
  if (stated === undefined || field !== 'annotations') return stated;
  const kept = Object.entries(objectAt(live, 'metadata', field) ?? {}).filter(
    ([key]) =>
      key === ANNOTATIONS.lastApplied ||
      (isCoreKind(definition, 'Namespace') && key.startsWith('openshift.io/sa.scc.')),
  );
  const own = isJsonObject(stated) ? without(stated, ANNOTATIONS.lastApplied) : {};
  return { ...Object.fromEntries(kept), ...own };
}

/** The comparison of a search, which has no dry run to forgive it and leaves other top-level fields be. */
export function matchesContent(definition: JsonObject, live: JsonObject, exact: boolean): boolean {
  const rules = { exact, zeroIsAbsent: true };
  return (
    METADATA_MAPS.every((field) =>
      matches(statedMap(definition, live, field), valueAt(live, 'metadata', field), rules, [field]),
    ) &&
    Object.entries({ ...contentOf(definition), status: definition.status }).every(([field, stated]) =>
      matches(stated, valueAt(live, field), rules, [field]),
    )
  );
}

/** Why the two cannot be compared, if they cannot. */
export function comparisonFault(definition: JsonObject, live: JsonObject): string | undefined {
  for (const field of METADATA_MAPS) {
    const stated = valueAt(definition, 'metadata', field) ?? {};
    const invalid = `invalid ${field.slice(0, -1)}, error: .metadata.${field}`;
    if (!isJsonObject(stated)) return `${invalid} is not a map`;
    const key = Object.keys(stated).find((candidate) => typeof (stated[candidate] ?? '') !== 'string');
    if (key !== undefined) return `${invalid} has a value that is not a string under ${JSON.stringify(key)}`;
  }
  for (const [field, stated] of Object.entries(definition)) {
    const found = valueAt(live, field) ?? stated;
    if ((isJsonArray(stated) && !isJsonArray(found)) || (isJsonObject(stated) && !isJsonObject(found)))
      return `Error merging changes into key "${field}": object type of template and existing do not match`;
  }
  return undefined;
}

export function compareObject(
  definition: JsonObject,
  live: JsonObject,
  { complianceType, metadataComplianceType }: Pick<Entry, 'complianceType' | 'metadataComplianceType'>,
): Comparison {
  const exact = complianceType === 'mustonlyhave';
  const changesTo = (current: JsonObject, stated: JsonObject, only: boolean): [string, Json][] =>
    Object.entries(stated).flatMap(([field, value]): [string, Json][] => {
      const found = valueAt(current, field);
      if (value === undefined || matches(value, found, { exact: only, zeroIsAbsent: false }, [field]))
        return [];
      return [[field, only ? value : merge(value, found, [field])]];
    });

  const content = contentOf(definition);
  const metadata = objectAt(live, 'metadata') ?? {};
  const maps = Object.fromEntries(METADATA_MAPS.map((field) => [field, statedMap(definition, live, field)]));
  const newMaps = changesTo(metadata, maps, (metadataComplianceType ?? complianceType) === 'mustonlyhave');
  const newContent = changesTo(live, content, exact);
  const filledIn = isCoreKind(definition, 'ServiceAccount') ? ['secrets', 'imagePullSecrets'] : [];
  const extra = exact ? Object.keys(without(live, ...NOT_CONTENT, ...filledIn, ...Object.keys(content))) : [];

  const { status = null } = definition;
  const statusMatches = matches(definition.status, live.status, { exact, zeroIsAbsent: true }, ['status']);
  return {
    wanted: {
      ...without(live, ...extra),
      ...Object.fromEntries(newContent),
      metadata: { ...metadata, ...Object.fromEntries(newMaps) },
    },
    differs: newMaps.length + newContent.length + extra.length > 0,
    wantedStatus: statusMatches ? undefined : exact ? status : merge(status, live.status, ['status']),
  };
}
