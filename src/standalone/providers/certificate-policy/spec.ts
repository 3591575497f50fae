import type { RE2JS } from 're2js';
import { z } from 'zod';
import { MARKER_PREFIX } from '../../../api/ciphertext.js';
import { isDeeperThan, tooDeepMessage } from '../../../api/json-size.js';
import { isJsonArray, isJsonObject, type Json, type JsonObject } from '../../../api/json.js';
import { LabelSelectorError } from '../../../api/label-selector.js';
import { DEFAULT_MINIMUM_DURATION } from '../../../api/member-defaults.js';
import { nonEmptyStringSchema, jsonObjectSchema, stringMapSchema } from '../../../api/object.js';
import { POLICY_GROUP } from '../../../api/resources.js';
import { selectorFrom } from '../../../api/selector-spec.js';
import { compilePattern } from '../../../templates/go/regexp/compile.js';
import { parseDuration } from '../../../templates/go/time/duration-text.js';
import { toBytes } from '../../../templates/go/values/bytes.js';
import { Budget } from '../../../templates/limits.js';
import { LimitError } from '../../../templates/template-error.js';

export interface Duration {
  /** As it was written. */
  readonly text: string;
  readonly nanoseconds: bigint;
}

interface Pattern {
  readonly text: string;
  readonly program: RE2JS;
}

export interface FieldError {
  readonly path: readonly (string | number)[];
  readonly message: string;
}

export const UNKNOWN_FIELD = 'unknown field';

export function isCertificatePolicy(apiVersion: string | undefined, kind: string | undefined): boolean {
  return apiVersion === `${POLICY_GROUP}/v1` && kind === 'CertificatePolicy';
}

/** As on an API server, a null field is an absent one. */
function optional<T>(schema: z.ZodType<T>): z.ZodType<T | undefined> {
  return z.preprocess((value) => value ?? undefined, schema.optional()).optional();
}

function refuse(context: z.RefinementCtx, message: string): never {
  context.addIssue({ code: 'custom', message });
  return z.NEVER;
}

const durationSchema = z.string().transform((text, context): Duration => {
  const nanoseconds = parseDuration(toBytes(text));
  if (typeof nanoseconds !== 'bigint')
    return refuse(context, `${nanoseconds.errorMessage}: expected one such as "300h", in h, m or s`);
  return nanoseconds < 0n ? refuse(context, 'a duration must not be negative') : { text, nanoseconds };
});

const patternSchema = nonEmptyStringSchema.transform((text, context): Pattern => {
  try {
    const program = compilePattern(toBytes(text), new Budget());
    // The reason ends in a piece of the pattern, and redaction would not recognize a piece of a secret.
    return typeof program === 'string' ? refuse(context, program.replace(/: `[^]*/, '')) : { text, program };
  } catch (error) {
    if (error instanceof LimitError) return refuse(context, 'the pattern is too large');
    throw error;
  }
});

function checkLabelTerms(terms: Parameters<typeof selectorFrom>[0], context: z.RefinementCtx): void {
  try {
    selectorFrom(terms);
  } catch (error) {
    if (!(error instanceof LabelSelectorError)) throw error;
    refuse(context, error.message);
  }
}

const namespaceSelectorSchema = z
  .strictObject({
    include: optional(z.array(nonEmptyStringSchema)),
    exclude: optional(z.array(nonEmptyStringSchema)),
    matchLabels: optional(stringMapSchema),
    matchExpressions: optional(
      z.array(
        z.strictObject({ key: z.string(), operator: z.string(), values: optional(z.array(z.string())) }),
      ),
    ),
  })
  .superRefine(checkLabelTerms);

const specSchema = z.strictObject({
  remediationAction: optional(z.enum(['inform', 'Inform', 'enforce', 'Enforce'])),
  severity: optional(z.enum(['low', 'Low', 'medium', 'Medium', 'high', 'High', 'critical', 'Critical'])),
  namespaceSelector: optional(namespaceSelectorSchema),
  labelSelector: optional(
    stringMapSchema.superRefine((matchLabels, context) => checkLabelTerms({ matchLabels }, context)),
  ),
  minimumDuration: z.preprocess((value) => value ?? DEFAULT_MINIMUM_DURATION, durationSchema),
  maximumDuration: optional(durationSchema),
  minimumCADuration: optional(durationSchema),
  maximumCADuration: optional(durationSchema),
  allowedSANPattern: optional(patternSchema),
  disallowedSANPattern: optional(patternSchema),
});

const policySchema = z.strictObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: optional(jsonObjectSchema),
  spec: z.preprocess((value) => value ?? {}, specSchema),
  status: optional(jsonObjectSchema),
});

export type CertificateSpec = Readonly<z.infer<typeof specSchema>>;

/** Taken literally, ciphertext or a template would match no name, and the policy would pass for that reason. */
function unresolvedIn(value: Json | undefined, path: FieldError['path']): FieldError[] {
  if (isJsonArray(value)) return value.flatMap((item, index) => unresolvedIn(item, [...path, index]));
  if (isJsonObject(value))
    return Object.entries(value).flatMap(([key, member]) => unresolvedIn(member, [...path, key]));
  if (typeof value !== 'string') return [];
  if (value.includes(MARKER_PREFIX))
    return [{ path, message: 'a CertificatePolicy cannot use an encrypted value' }];
  return value.includes('{{')
    ? [{ path, message: 'a CertificatePolicy runs no templates on the cluster' }]
    : [];
}

function errorsOf(issue: z.core.$ZodIssue): FieldError[] {
  const path = issue.path.filter((step) => typeof step !== 'symbol');
  return issue.code === 'unrecognized_keys'
    ? issue.keys.map((key) => ({ path: [...path, key], message: UNKNOWN_FIELD }))
    : [{ path, message: issue.message }];
}

/** The spec of a CertificatePolicy, or all that is wrong with it. */
export function parseSpec(
  definition: JsonObject,
): { readonly spec: CertificateSpec } | { readonly errors: readonly FieldError[] } {
  if (isDeeperThan(definition)) return { errors: [{ path: ['spec'], message: tooDeepMessage('it') }] };
  const unresolved = unresolvedIn(definition.spec, ['spec']);
  const { data, error } = policySchema.safeParse(definition);
  if (data && unresolved.length === 0) return { spec: data.spec };
  // An error about a selector may quote the unresolved value within it, so the latter stands for both.
  const explained = new Set(unresolved.map(({ path }) => path[1]));
  const others = (error?.issues ?? [])
    .flatMap(errorsOf)
    .filter(({ path, message }) => message === UNKNOWN_FIELD || !explained.has(path[1]));
  return { errors: [...unresolved, ...others] };
}
