import { z } from 'zod';
import type { JsonObject } from './json.js';
import { versionOf, type ObjectVersion } from './object.js';

/** `none` is a violation that enforcing would leave as it is. `unknown` is an entry that could not be evaluated. */
export const PLAN_ACTIONS = ['create', 'update', 'recreate', 'delete', 'none', 'unknown'] as const;

const changeSchema = z.object({
  action: z.enum(PLAN_ACTIONS),
  object: z
    .object({
      apiVersion: z.string(),
      kind: z.string(),
      namespace: z.string().optional(),
      name: z.string().optional(),
    })
    .optional(),
  /** Where the object would change, such as `spec.replicas`. */
  fields: z.array(z.string()).readonly().optional(),
  /** A unified diff. */
  diff: z.string().optional(),
  note: z.string().optional(),
});

const templatePlanSchema = z.object({
  name: z.string(),
  /** Counts the template's edits, as the member's inventory does. */
  generation: z.number(),
  changes: z.array(changeSchema).readonly(),
  /** How many more there are, for which there was no room. */
  omitted: z.number().optional(),
});

const statusSchema = z.object({
  replicaUid: z.string(),
  observedGeneration: z.number(),
  templates: z.array(templatePlanSchema).readonly(),
});

export type PlanAction = (typeof PLAN_ACTIONS)[number];
/** What enforcing would do about one violation. It goes to the hub, so it must hold no secret. */
export type PlannedChange = Readonly<z.infer<typeof changeSchema>>;
export type TemplatePlan = Readonly<z.infer<typeof templatePlanSchema>>;
/** About the replica with this uid and generation. */
export type PlanStatus = Readonly<z.infer<typeof statusSchema>>;

/** It has its replica's namespace and name. */
export interface PolicyPlan extends ObjectVersion {
  /** `undefined` if it cannot be read. Any member can write one, so that must not fail a list. */
  readonly status: PlanStatus | undefined;
}

export function parsePlan(object: JsonObject): PolicyPlan {
  return { ...versionOf(object), status: statusSchema.safeParse(object.status).data };
}

/** The lines of a diff that do not depend on where in the object the change is. */
export function withoutPositions(diff: string): string[] {
  return diff
    .trimEnd()
    .split('\n')
    .filter((line) => !/^(---|\+\+\+) .* : (existing|updated)$/.test(line))
    .map((line) => (line.startsWith('@@') ? '@@' : line));
}
