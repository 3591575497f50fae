import { z } from 'zod';
import { conditionsOf, type Condition } from './conditions.js';
import { objectAt, stringAt, type JsonObject } from './json.js';
import {
  nonEmptyStringSchema,
  jsonSchema,
  keyOf,
  metadataOf,
  parseWith,
  versionOf,
  type ObjectVersion,
} from './object.js';
import { parseTime } from './time.js';

const pointerSchema = z
  .string()
  .regex(/^(\/([^/~]|~[01])*)+$/, 'expected a JSON Pointer, such as /spec/severity');

const operationSchema = z.discriminatedUnion('op', [
  z.object({ op: z.literal('remove'), path: pointerSchema }),
  z.object({ op: z.enum(['move', 'copy']), path: pointerSchema, from: pointerSchema }),
  z.object({
    op: z.enum(['add', 'replace', 'test']),
    path: pointerSchema,
    value: jsonSchema.refine((value) => value !== undefined, 'expected a value'),
  }),
]);

const patchSchema = z.object({
  template: nonEmptyStringSchema,
  patch: z.array(operationSchema).refine((patch) => patch.length > 0, 'expected at least one operation'),
});

const specSchema = z
  .object({
    policyName: nonEmptyStringSchema,
    reason: z.string().regex(/\S/, 'expected a reason'),
    expiresAt: z.iso.datetime({ offset: true }).optional(),
    priority: z.int().default(0),
    exempt: z.boolean().default(false),
    patches: z.array(patchSchema).default([]),
  })
  .refine(({ exempt, patches }) => exempt !== patches.length > 0, 'set exactly one of exempt and patches');

/** One operation of RFC 6902. */
export type PatchOperation = Readonly<z.infer<typeof operationSchema>>;
export type OverrideSpec = Readonly<z.infer<typeof specSchema>>;

/** What one PolicyOverride does to a replica.  */
export type Patching = Readonly<{
  override: string;
  patches: OverrideSpec['patches'];
  /** Why the override cannot be used. Every definition then gets the template-error annotation. The name is exported. */
  fault?: string;
}>;

/** The message quotes the override, and never a definition. One that `failsAll` counts for all of the replica's overrides. */
export type PatchFailure = Readonly<{ override: string; message: string; failsAll?: boolean }>;

/** The parts of a PolicyOverride that can be read even where its spec is not valid. */
export interface OverrideHead extends ObjectVersion {
  readonly generation: number;
  readonly policyName: string;
  readonly rootKey: string;
  readonly reason: string;
  /** Milliseconds since the Unix epoch. */
  readonly expiresAt: number | undefined;
  readonly status: JsonObject | undefined;
  readonly conditions: readonly Condition[];
}

export function overrideHeadOf(object: JsonObject): OverrideHead {
  const version = versionOf(object);
  const policyName = stringAt(object, 'spec', 'policyName') ?? '';
  return {
    ...version,
    generation: metadataOf(object).generation,
    policyName,
    rootKey: keyOf({ namespace: version.namespace, name: policyName }),
    reason: stringAt(object, 'spec', 'reason') ?? '',
    expiresAt: parseTime(stringAt(object, 'spec', 'expiresAt')),
    status: objectAt(object, 'status'),
    conditions: conditionsOf(object),
  };
}

/** All but the selector. */
export function parseOverrideSpec(object: JsonObject): OverrideSpec {
  return parseWith(specSchema, object.spec, 'spec');
}

export function hasExpired({ expiresAt }: OverrideHead, now: number): boolean {
  return expiresAt !== undefined && expiresAt <= now;
}
