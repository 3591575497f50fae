import { z } from 'zod';
import { messageOf } from '../../../api/errors.js';
import { isDeeperThan, tooDeepMessage } from '../../../api/json-size.js';
import { stringAt, type Json, type JsonObject } from '../../../api/json.js';
import { nonEmptyStringSchema, jsonObjectSchema, parseWith, stringMapSchema } from '../../../api/object.js';
import { POLICY_GROUP } from '../../../api/resources.js';
import { parseDuration } from '../../../templates/go/time/duration-text.js';
import { normalizeEntries } from './raw-entries.js';

/** As on an API server, a null field is an absent one. */
function fields<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.infer<z.ZodObject<Shape>>> {
  return z.preprocess(
    (value) =>
      typeof value === 'object' && value !== null && !Array.isArray(value)
        ? Object.fromEntries(Object.entries(value).filter(([, member]) => member !== null))
        : value,
    z.strictObject(shape),
  );
}

const MUST_HAVE = ['musthave', 'Musthave', 'MustHave'] as const;
const MUST_ONLY_HAVE = ['mustonlyhave', 'Mustonlyhave', 'MustOnlyHave'] as const;
const MUST_NOT_HAVE = ['mustnothave', 'Mustnothave', 'MustNotHave'] as const;
const SEVERITIES = ['low', 'Low', 'medium', 'Medium', 'high', 'High', 'critical', 'Critical'] as const;

const complianceTypeSchema = z.enum(['musthave', 'mustonlyhave', 'mustnothave']);
const lowerCase = (word: string): string => word.toLowerCase();

const labelTerms = {
  matchLabels: stringMapSchema.optional(),
  matchExpressions: z
    .array(fields({ key: z.string(), operator: z.string(), values: z.array(z.string()).optional() }))
    .optional(),
};

const entryFields = {
  complianceType: z
    .enum([...MUST_HAVE, ...MUST_ONLY_HAVE, ...MUST_NOT_HAVE])
    .transform(lowerCase)
    .pipe(complianceTypeSchema),
  metadataComplianceType: z
    .enum([...MUST_HAVE, ...MUST_ONLY_HAVE])
    .transform(lowerCase)
    .pipe(complianceTypeSchema)
    .optional(),
  objectDefinition: jsonObjectSchema,
  objectSelector: fields(labelTerms).optional(),
  recreateOption: z.enum(['None', 'IfRequired', 'Always']).default('None'),
  recordDiff: z.enum(['InStatus', 'Log', 'None']).optional(),
};

const entrySchema = fields(entryFields);
const rawEntrySchema = fields({
  ...entryFields,
  recordDiff: z.enum(['InStatus', 'Log', 'None', 'Censored']).optional(),
});

/** A gap in milliseconds, which is infinite for `never`. */
const intervalSchema = z
  .string()
  .transform((text, context): number | 'watch' => {
    if (text === 'watch') return text;
    if (text === 'never') return Infinity;
    const nanoseconds = parseDuration(text);
    if (typeof nanoseconds === 'bigint' && /^\d/.test(text)) return Number(nanoseconds) / 1e6;
    context.addIssue({ code: 'custom', message: 'expected "watch", "never" or a duration such as "45s"' });
    return z.NEVER;
  })
  .optional();

const specSchema = fields({
  remediationAction: z
    .enum(['inform', 'Inform', 'enforce', 'Enforce'])
    .default('inform')
    .transform(lowerCase),
  severity: z.enum(SEVERITIES).optional(),
  'object-templates': z.array(entrySchema).optional(),
  'object-templates-raw': z.string().optional(),
  namespaceSelector: fields({
    ...labelTerms,
    include: z.array(nonEmptyStringSchema).optional(),
    exclude: z.array(nonEmptyStringSchema).optional(),
    terminatingInclusion: z.enum(['IfMatch', 'Never', 'Default']).optional(),
  }).optional(),
  pruneObjectBehavior: z.enum(['None', 'DeleteIfCreated', 'DeleteAll']).default('None'),
  evaluationInterval: fields({ compliant: intervalSchema, noncompliant: intervalSchema }).optional(),
  customMessage: fields({ compliant: z.string().optional(), noncompliant: z.string().optional() }).optional(),
});

export const policySchema = fields({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.object({ name: z.string(), annotations: stringMapSchema.nullish() }),
  spec: specSchema,
  status: jsonObjectSchema.optional(),
});

export type ConfigurationPolicy = Readonly<z.infer<typeof policySchema>>;
export type Spec = ConfigurationPolicy['spec'];
export type ObjectTemplate = Readonly<z.infer<typeof rawEntrySchema>>;
export type NamespaceSelector = NonNullable<Spec['namespaceSelector']>;

/** The policy, or the words in which an API server would refuse it. */
export function parsePolicy(definition: JsonObject): ConfigurationPolicy | string {
  const name = JSON.stringify(stringAt(definition, 'metadata', 'name') ?? '');
  const invalid = `ConfigurationPolicy.${POLICY_GROUP} ${name} is invalid`;
  if (isDeeperThan(definition)) return `${invalid}: ${tooDeepMessage('it')}`;
  const result = policySchema.safeParse(definition);
  if (!result.success) {
    const errorMessages = result.error.issues.flatMap((issue) =>
      issue.code === 'unrecognized_keys'
        ? issue.keys.map((key) => `unknown field ${JSON.stringify([...issue.path, key].join('.'))}`)
        : [`${issue.path.join('.')}: ${issue.message}`],
    );
    return `${invalid}: ${errorMessages.join(', ')}`;
  }
  const { 'object-templates': listed, 'object-templates-raw': raw } = result.data.spec;
  if (listed === undefined && raw === undefined)
    return `${invalid}: spec must contain one of object-templates and object-templates-raw`;
  if (listed !== undefined && raw !== undefined)
    return `${invalid}: spec may only contain one of object-templates and object-templates-raw`;
  return result.data;
}

/** The entries that `object-templates-raw` gave, or what is wrong with them. */
export function parseEntries(value: Json): readonly ObjectTemplate[] | string {
  try {
    return parseWith(z.array(rawEntrySchema), normalizeEntries(value ?? []).value, 'the list');
  } catch (error) {
    return messageOf(error);
  }
}
