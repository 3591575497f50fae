import { decodeObject } from '../../../api/json-codec.js';
import {
  isJsonObject,
  jsonEqual,
  objectAt,
  stringAt,
  valueAt,
  type Json,
  type JsonObject,
} from '../../../api/json.js';
import { without } from '../../../api/object.js';
import { SECRETS } from '../../../api/resources.js';
import { ANNOTATIONS } from '../../../api/well-known.js';
import { asPatched, threeWayMerge } from './client-side.js';
import { fieldsOf, managersOf, type Manager } from './managers.js';
import { methodOf } from './method.js';
import { serverSideMerge } from './server-side.js';
import { asStored, withStringData } from './stored.js';
import { withTracking } from './tracking.js';

const SERVER_FIELDS = ['uid', 'resourceVersion', 'generation', 'creationTimestamp', 'managedFields'];

export interface Applied {
  readonly object: JsonObject;
  /** The fields that are taken to be removed though they may stay, and why that cannot be told. */
  readonly doubt?: { readonly fields: readonly string[]; readonly reason: string };
}

function lastAppliedOf(object: JsonObject): JsonObject | undefined {
  const text = stringAt(object, 'metadata', 'annotations', ANNOTATIONS.lastApplied);
  try {
    return text ? asSent(decodeObject(text)) : undefined;
  } catch {
    return undefined;
  }
}

/** kubectl always sends annotations, its own among them, so leaving them out never removes those of others. */
function asSent(object: JsonObject): JsonObject {
  const metadata = without(objectAt(object, 'metadata') ?? {}, ...SERVER_FIELDS);
  const annotations = without(objectAt(metadata, 'annotations') ?? {}, ANNOTATIONS.lastApplied);
  return { ...without(object, 'status'), metadata: { ...metadata, annotations } };
}

/** With labels, so that a merge removes single labels and never all of them. */
function withLabels(object: JsonObject): JsonObject {
  const metadata = objectAt(object, 'metadata');
  return { ...object, metadata: { ...metadata, labels: metadata?.labels ?? {} } };
}

function differingFields(
  one: Json | undefined,
  other: Json | undefined,
  path: readonly string[] = [],
): string[] {
  if (jsonEqual(one, other) || path.at(-1) === ANNOTATIONS.lastApplied) return [];
  if (!isJsonObject(one) || !isJsonObject(other ?? {})) return [path.join('.')];
  return [...new Set([...Object.keys(one), ...Object.keys(objectAt(other) ?? {})])].flatMap((key) =>
    differingFields(valueAt(one, key), valueAt(other, key), [...path, key]),
  );
}

/**
 * What the hub holds once the object is applied in the way that it was before. The status stays as it is. Where that
 * way is not known, every field goes that any of the possible ways would remove.
 */
export function applied(object: JsonObject, current: JsonObject | undefined, fieldManager?: string): Applied {
  if (!current) return { object: asStored(threeWayMerge({}, asSent(object), {})) };
  const managers = managersOf(current);
  const last = lastAppliedOf(current);
  const wanted = withTracking(asSent(object), current, managers);
  const patch = asPatched(wanted, current);
  const clientSide = (): JsonObject => asStored(threeWayMerge(current, patch, last ?? {}));
  const merged = (sent: JsonObject, own: readonly JsonObject[], others: readonly Manager[]): JsonObject =>
    asStored(serverSideMerge(current, sent, { own, others: others.map(({ fields }) => fields) }));
  const besides = (some: readonly Manager[]): Manager[] => managers.filter((one) => !some.includes(one));

  const method = methodOf(wanted, { managers, hasLastApplied: last !== undefined }, fieldManager);
  if (method.kind === 'client-side') return { object: clientSide() };
  if (method.kind === 'server-side')
    return { object: merged(wanted, [method.manager.fields], besides([method.manager])) };
  if (method.kind === 'patch') return { object: merged(patch, [method.manager.fields], []) };

  const { candidates, reason } = method;
  const appliers = candidates.filter(({ applies }) => applies);
  const recorded = last ?? (managers.length === 0 ? asSent(current) : undefined);
  const own = [...candidates.map(({ fields }) => fields), ...(recorded ? [fieldsOf(recorded)] : [])];
  // Only server-side apply spares a field that someone else has too.
  const isServerSide = appliers.length > 0 && appliers.length === candidates.length;
  const result = merged(isServerSide ? wanted : patch, own, isServerSide && !last ? besides(candidates) : []);
  const outcomes = [
    ...appliers.map((one) => merged(isServerSide ? wanted : patch, [one.fields], besides([one]))),
    ...(isServerSide && !last ? [] : [clientSide()]),
  ];
  const fields = [...new Set(outcomes.flatMap((outcome) => differingFields(outcome, result)))];
  return { object: result, doubt: fields.length > 0 ? { fields, reason } : undefined };
}

/** What the hub holds with one of two versions of a file. What only the `other` version sets is not there. */
export function appliedInsteadOf(
  object: JsonObject,
  current: JsonObject | undefined,
  other: JsonObject | undefined,
): JsonObject {
  // The hub holds a Secret's `stringData` as `data`, so that is where a key must be removed.
  const isSecret = object.apiVersion === SECRETS.apiVersion && object.kind === SECRETS.kind;
  const sent = (one: JsonObject): JsonObject => withLabels(asSent(isSecret ? withStringData(one) : one));
  return asStored(threeWayMerge(current ?? {}, sent(object), other ? sent(other) : {}));
}
