import { z } from 'zod';
import { spellsTrue } from './boolean.js';
import { isJsonArray, objectAt, stringAt, valueAt, type JsonObject } from './json.js';
import {
  jsonObjectSchema,
  jsonSchema,
  keyOf,
  metadataOf,
  parseWith,
  type ObjectName,
  type StringMap,
} from './object.js';
import { ANNOTATIONS } from './well-known.js';

export const complianceSchema = z.enum(['Compliant', 'Pending', 'NonCompliant']);
export type Compliance = z.infer<typeof complianceSchema>;

/** The worst verdict wins, and the whole is not compliant while any part is silent. */
export function overallCompliance(verdicts: readonly (Compliance | undefined)[]): Compliance | undefined {
  if (verdicts.includes('NonCompliant')) return 'NonCompliant';
  if (verdicts.includes('Pending')) return 'Pending';
  return verdicts.includes(undefined) ? undefined : 'Compliant';
}

// Fields that a newer CRD adds are carried along, so that they reach the replicas.
const dependencySchema = z
  .object({
    apiVersion: z.string().optional(),
    kind: z.string().optional(),
    name: z.string(),
    namespace: z.string().optional(),
  })
  .catchall(jsonSchema);

const policyTemplateSchema = z
  .object({
    objectDefinition: jsonObjectSchema,
    extraDependencies: z.array(dependencySchema).optional(),
    ignorePending: z.boolean().optional(),
  })
  .catchall(jsonSchema);

const policySpecSchema = z
  .object({
    disabled: z.boolean().default(false),
    remediationAction: z.string().optional(),
    copyPolicyMetadata: z.boolean().optional(),
    hubTemplateOptions: z
      .object({ serviceAccountName: z.string().optional() })
      .catchall(jsonSchema)
      .optional(),
    dependencies: z.array(dependencySchema).optional(),
    'policy-templates': z.array(policyTemplateSchema).default([]),
  })
  .catchall(jsonSchema);

export type Dependency = Readonly<z.infer<typeof dependencySchema>>;
export type PolicyTemplate = Readonly<z.infer<typeof policyTemplateSchema>>;
export type PolicySpec = Readonly<z.infer<typeof policySpecSchema>>;

const statusRowSchema = z
  .object({ clustername: z.string().optional(), compliant: complianceSchema.optional().catch(undefined) })
  .catchall(jsonSchema);

const rootStatusSchema = z.object({
  compliant: complianceSchema.optional().catch(undefined),
  placement: z.array(jsonObjectSchema).readonly().optional(),
  status: z.array(statusRowSchema).readonly().optional(),
});

/** The part of a root's status that the operator owns. */
export type RootStatus = Readonly<z.infer<typeof rootStatusSchema>>;
export type StatusRow = Readonly<z.infer<typeof statusRowSchema>>;

/** What a Policy's author wrote. */
export interface Policy extends ObjectName {
  readonly labels?: StringMap;
  readonly annotations?: StringMap;
  readonly spec: PolicySpec;
}

export function parsePolicySpec(object: JsonObject): PolicySpec {
  return parseWith(policySpecSchema, object.spec, 'spec');
}

export function parsePolicy(object: JsonObject): Policy {
  const { namespace, name, labels, annotations } = metadataOf(object);
  return { namespace, name, labels, annotations, spec: parsePolicySpec(object) };
}

/** A status that cannot be read counts as absent, and is written anew. */
export function parseRootStatus(object: JsonObject): RootStatus | undefined {
  return rootStatusSchema.safeParse(object.status).data;
}

/** The name is also the value of the root-policy label. */
export const MAX_REPLICA_NAME_LENGTH = 63;

export function replicaNameOf(root: ObjectName): string {
  return `${root.namespace}.${root.name}`;
}

export function replicaKeyOf(root: ObjectName, cluster: string): string {
  return keyOf({ namespace: cluster, name: replicaNameOf(root) });
}

/** Splits at the first dot: a namespace has none, and a policy's name may have many. */
export function rootNameOf(replicaName: string): ObjectName | undefined {
  const dot = replicaName.indexOf('.');
  if (dot <= 0 || dot === replicaName.length - 1) return undefined;
  return { namespace: replicaName.slice(0, dot), name: replicaName.slice(dot + 1) };
}

/** Of a Policy that has not been parsed, by position in `policy-templates`. */
export function definitionsOf(policy: JsonObject): (JsonObject | undefined)[] {
  const templates = valueAt(policy, 'spec', 'policy-templates');
  return isJsonArray(templates) ? templates.map((template) => objectAt(template, 'objectDefinition')) : [];
}

export function disablesTemplates(policy: JsonObject): boolean {
  return spellsTrue(stringAt(policy, 'metadata', 'annotations', ANNOTATIONS.disableTemplates));
}
