import { z } from 'zod';
import type { JsonObject } from '../../../api/json.js';
import { metadataOf } from '../../../api/object.js';

const text = z.string().nullish();

const podSchema = z.object({
  observedGeneration: z.number().nullish(),
  operations: z.array(z.string()).nullish(),
  errors: z.array(z.object({ code: text, message: text, location: text })).nullish(),
});

const violationSchema = z.object({
  enforcementAction: text,
  message: text,
  kind: text,
  namespace: text,
  name: text,
});

/** A ConstraintTemplate has the first two fields, and a constraint all but the first. */
const statusSchema = z.object({
  created: z.boolean().nullish(),
  byPod: z.array(podSchema).nullish(),
  auditTimestamp: text,
  totalViolations: z.number().nullish(),
  violations: z.array(violationSchema).nullish(),
});

type PodStatus = Readonly<z.infer<typeof podSchema>>;
export type Violation = Readonly<z.infer<typeof violationSchema>>;
type GatekeeperStatus = Readonly<z.infer<typeof statusSchema>>;

/** `undefined` for a status that does not have Gatekeeper's form. */
export function statusOf(object: JsonObject): GatekeeperStatus | undefined {
  return statusSchema.safeParse(object.status ?? {}).data;
}

/** Whether one of Gatekeeper's pods speaks of an earlier generation of the object. */
export function isBehind({ observedGeneration }: PodStatus, object: JsonObject): boolean {
  return typeof observedGeneration === 'number' && observedGeneration < metadataOf(object).generation;
}

/** Whether the pod that audits has yet to load this generation of the constraint. */
export function isAuditorBehind(constraint: JsonObject): boolean {
  return (statusOf(constraint)?.byPod ?? []).some(
    (pod) => (pod.operations?.includes('audit') ?? true) && isBehind(pod, constraint),
  );
}

/** What the pods found wrong with this generation, each cause once. */
export function errorsOf(object: JsonObject): string[] {
  const causes = (statusOf(object)?.byPod ?? [])
    .flatMap((pod) => (isBehind(pod, object) ? [] : (pod.errors ?? [])))
    .map(({ code, location, message }) => [code, location, message].filter(Boolean).join(': '));
  return [...new Set(causes)];
}
