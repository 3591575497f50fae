import { z } from 'zod';
import { compareText } from './compare-text.js';
import { isDeeperThan, tooDeepMessage } from './json-size.js';
import { isJsonObject, objectAt, stringAt, type Json, type JsonObject } from './json.js';
import { ANNOTATIONS } from './well-known.js';

export type StringMap = Readonly<Record<string, string>>;

/** The namespace is empty for a cluster-scoped object. */
export interface ObjectName {
  readonly namespace: string;
  readonly name: string;
}

/** One version of one object. Every cached object has at least this. */
export interface ObjectVersion extends ObjectName {
  readonly uid: string;
  readonly resourceVersion: string;
}

export const jsonSchema = z.custom<Json | undefined>();
export const jsonObjectSchema = z.custom<JsonObject>(isJsonObject, 'expected an object');
/** Zod tests a length even on a value of the wrong type, and throws where that is a map with the key `length`. */
export const nonEmptyStringSchema = z.string().pipe(z.string().min(1));
export const stringMapSchema = z.record(z.string(), z.string());

const metadataSchema = z.object({
  namespace: z.string().default(''),
  name: z.string(),
  uid: z.string().default(''),
  resourceVersion: z.string().default(''),
  generation: z.number().default(0),
  deletionTimestamp: z.string().optional(),
  labels: stringMapSchema.optional(),
  annotations: stringMapSchema.optional(),
  finalizers: z.array(z.string()).optional(),
  ownerReferences: z.array(jsonObjectSchema).optional(),
});

export type Metadata = Readonly<z.infer<typeof metadataSchema>>;

const MAX_ERRORS_NAMED = 20;

/** Parses at a boundary. The error names the bad fields, and never quotes a value. */
export function parseWith<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  if (isDeeperThan(value)) throw new Error(tooDeepMessage(what));
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const { issues } = result.error;
  const errorMessages = issues
    .slice(0, MAX_ERRORS_NAMED)
    .map(({ path, message }) => [path.join('.'), message].filter(Boolean).join(': '));
  if (issues.length > errorMessages.length)
    errorMessages.push(`and ${issues.length - errorMessages.length} more`);
  throw new Error(`${what} is malformed: ${errorMessages.join('; ')}`);
}

export function metadataOf(object: JsonObject): Metadata {
  return parseWith(metadataSchema, object.metadata, 'metadata');
}

export function versionOf(object: JsonObject): ObjectVersion {
  const metadata = objectAt(object, 'metadata');
  return {
    namespace: stringAt(metadata, 'namespace') ?? '',
    name: stringAt(metadata, 'name') ?? '',
    uid: stringAt(metadata, 'uid') ?? '',
    resourceVersion: stringAt(metadata, 'resourceVersion') ?? '',
  };
}

/** `namespace/name`, or the name alone for a cluster-scoped object. */
export function keyOf({ namespace, name }: ObjectName): string {
  return namespace ? `${namespace}/${name}` : name;
}

export function nameFromKey(key: string): ObjectName {
  const slash = key.indexOf('/');
  return { namespace: key.slice(0, Math.max(slash, 0)), name: key.slice(slash + 1) };
}

export function without<T>(map: Readonly<Record<string, T>>, ...keys: readonly string[]): Record<string, T> {
  return Object.fromEntries(Object.entries(map).filter(([key]) => !keys.includes(key)));
}

export function isTerminating(object: JsonObject): boolean {
  return stringAt(object, 'metadata', 'deletionTimestamp') !== undefined;
}

export function withoutManagedFields(object: JsonObject): JsonObject {
  return { ...object, metadata: without(objectAt(object, 'metadata') ?? {}, 'managedFields') };
}

/** Drops the managed fields and the last-applied annotation, which are most of a small object. */
export function withoutBookkeeping(object: JsonObject): JsonObject {
  const metadata = without(objectAt(object, 'metadata') ?? {}, 'managedFields');
  const annotations = objectAt(metadata, 'annotations');
  if (annotations && ANNOTATIONS.lastApplied in annotations) {
    const kept = without(annotations, ANNOTATIONS.lastApplied);
    if (Object.keys(kept).length > 0) metadata.annotations = kept;
    else delete metadata.annotations;
  }
  return { ...object, metadata };
}

export { compareText };

export function compareNames(left: ObjectName, right: ObjectName): number {
  return compareText(left.namespace, right.namespace) || compareText(left.name, right.name);
}

/** A status leaves an empty list out. */
export function unlessEmpty<T>(items: readonly T[]): readonly T[] | undefined {
  return items.length > 0 ? items : undefined;
}

/** Versions are ordered within one resource. One that is not a number sorts first. */
export function ordinalOf(resourceVersion = ''): bigint {
  return /^\d+$/.test(resourceVersion) ? BigInt(resourceVersion) : 0n;
}

/** It reads nothing else of the object, so it never fails. */
export function labelsOf(object: JsonObject | undefined): StringMap {
  return stringMapSchema.safeParse(objectAt(object, 'metadata', 'labels')).data ?? {};
}
