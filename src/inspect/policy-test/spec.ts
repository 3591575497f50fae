import { z } from 'zod';
import { stringAt, valueAt, type JsonObject } from '../../api/json.js';
import { jsonObjectSchema, nonEmptyStringSchema, stringMapSchema } from '../../api/object.js';
import { complianceSchema } from '../../api/policy.js';
import { OWN_GROUP } from '../../api/resources.js';
import { ManifestError, type FieldPath, type Manifest } from '../source/manifests/manifest.js';
import { OBJECT_NAME } from '../source/manifests/names.js';

const text = nonEmptyStringSchema;
const objectName = z.string().regex(OBJECT_NAME, 'must be lower-case letters, digits, "-" and "."');
/** Each item is a path, or an object that is written in place. */
const sources = z.array(z.union([text, jsonObjectSchema], 'must be a path or an object'));

const absentSchema = z.strictObject({
  apiVersion: text,
  kind: text,
  metadata: z.strictObject({ name: text, namespace: text.optional() }),
});

const afterEnforcingSchema = z
  .strictObject({
    compliance: complianceSchema.optional(),
    present: sources.default([]),
    absent: z.array(absentSchema).default([]),
  })
  .refine(
    ({ compliance, present, absent }) => compliance !== undefined || present.length + absent.length > 0,
    'checks nothing: give compliance, present or absent',
  );

const expectationSchema = z
  .strictObject({
    policy: text,
    template: text.optional(),
    placed: z.boolean().optional(),
    compliance: complianceSchema.optional(),
    message: z.string().regex(/\S/, 'is empty, and would match any message').optional(),
    afterEnforcing: afterEnforcingSchema.optional(),
  })
  .refine(
    ({ placed, compliance, message, afterEnforcing }) =>
      (placed ?? compliance ?? message ?? afterEnforcing) !== undefined,
    'checks nothing: give compliance, message, placed or afterEnforcing',
  )
  .refine(
    ({ placed, template, compliance, message, afterEnforcing }) =>
      placed !== false || (template ?? compliance ?? message ?? afterEnforcing) === undefined,
    'a policy that is not placed has no verdict: give "placed: false" alone',
  );

const caseSchema = z.strictObject({
  name: text,
  cluster: z.strictObject({
    name: objectName,
    labels: stringMapSchema.optional(),
    claims: stringMapSchema.optional(),
  }),
  objects: sources.default([]),
  expect: z.array(expectationSchema).refine((all) => all.length > 0, 'needs at least one expectation'),
});

const testSchema = z.strictObject({
  apiVersion: z.literal(`${OWN_GROUP}/v1alpha1`),
  kind: z.literal('PolicyTest'),
  metadata: z.strictObject({
    name: text,
    labels: stringMapSchema.optional(),
    annotations: stringMapSchema.optional(),
  }),
  spec: z.strictObject({
    files: z.array(text).default([]),
    kustomize: text.optional(),
    namespace: objectName.optional(),
    cases: z.array(caseSchema).refine((all) => all.length > 0, 'needs at least one case'),
  }),
});

export type TestSpec = z.infer<typeof testSchema>;
export type CaseSpec = z.infer<typeof caseSchema>;
export type ExpectationSpec = z.infer<typeof expectationSchema>;

/** Also true for a test whose kind or version is mistyped, which must be refused and not passed over. */
export function isMeantAsTest(object: JsonObject): boolean {
  const isOurs = stringAt(object, 'apiVersion')?.startsWith(OWN_GROUP) === true;
  return (
    /^policy-?tests?$/i.test(stringAt(object, 'kind') ?? '') ||
    (isOurs && valueAt(object, 'spec', 'cases') !== undefined)
  );
}

export function errorAt({ file, locate }: Manifest, path: FieldPath, reason: string): ManifestError {
  const field = path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${step}`)).join('');
  return new ManifestError(file, locate(path), field ? `${field.slice(1)}: ${reason}` : reason);
}

function wordingOf({ code, input }: { code?: string; input?: unknown }): string | undefined {
  return code === 'invalid_type' && input === undefined ? 'is required' : undefined;
}

/** The error is about one field. An unknown one goes first, since a misspelling also leaves another missing. */
export function parseTest(manifest: Manifest): TestSpec {
  const result = testSchema.safeParse(manifest.object, { error: wordingOf });
  if (result.success) return result.data;
  const { issues } = result.error;
  const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? issues[0];
  const path = issue?.path.filter((step) => typeof step !== 'symbol') ?? [];
  if (issue?.code === 'unrecognized_keys')
    throw errorAt(manifest, [...path, ...issue.keys.slice(0, 1)], 'is not a field of a PolicyTest');
  throw errorAt(manifest, path, issue?.message ?? 'is malformed');
}
