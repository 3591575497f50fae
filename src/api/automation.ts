import { z } from 'zod';
import type { JsonObject } from './json.js';
import { jsonObjectSchema, metadataOf, parseWith, type ObjectVersion } from './object.js';
import { clusterScoped, namespaced, POLICY_GROUP, type Resource } from './resources.js';

export const POLICY_AUTOMATIONS: Resource = namespaced(
  `${POLICY_GROUP}/v1beta1`,
  'PolicyAutomation',
  'policyautomations',
);
export const ANSIBLE_JOBS: Resource = namespaced('tower.ansible.com/v1alpha1', 'AnsibleJob', 'ansiblejobs');
export const DNSES: Resource = clusterScoped('config.openshift.io/v1', 'DNS', 'dnses');

export const RERUN_ANNOTATION = `${POLICY_GROUP}/rerun`;
export const JOB_NAME_LABEL = `${POLICY_GROUP}/policyautomation-name`;
export const JOB_GENERATION_ANNOTATION = `${POLICY_GROUP}/policyautomation-generation`;
export const JOB_VERSION_ANNOTATION = `${POLICY_GROUP}/policyautomation-resource-version`;

const integerSchema = z.union([z.number(), z.bigint()]);

const specSchema = z.object({
  policyRef: z.string(),
  // A stored value that is no longer allowed, such as `scan`, does nothing.
  mode: z.enum(['once', 'everyEvent', 'disabled']).catch('disabled'),
  delayAfterRunSeconds: integerSchema.transform(Number).default(0),
  automationDef: z.object({
    name: z.string(),
    secret: z.string(),
    extra_vars: jsonObjectSchema.optional(),
    jobTtl: integerSchema.default(86_400),
    policyViolationsLimit: integerSchema.transform(Number).default(1000),
  }),
});

const clusterEventSchema = z
  .object({ automationStartTime: z.string(), eventTime: z.string() })
  .catch({ automationStartTime: '', eventTime: '' });

const automationSchema = z.object({
  spec: specSchema,
  status: z.object({ clustersWithEvent: z.record(z.string(), clusterEventSchema).optional() }).optional(),
});

export type AutomationSpec = Readonly<z.infer<typeof specSchema>>;
export type ClusterEvent = Readonly<z.infer<typeof clusterEventSchema>>;

export interface PolicyAutomation extends ObjectVersion {
  readonly generation: number;
  readonly owners: readonly JsonObject[];
  readonly rerun: boolean;
  readonly spec: AutomationSpec;
  /** `status.clustersWithEvent`. Its times may be unreadable. */
  readonly events: ReadonlyMap<string, ClusterEvent>;
}

export function parseAutomation(object: JsonObject): PolicyAutomation {
  const { namespace, name, uid, resourceVersion, generation, annotations, ownerReferences } =
    metadataOf(object);
  const { spec, status } = parseWith(automationSchema, object, 'the PolicyAutomation');
  return {
    namespace,
    name,
    uid,
    resourceVersion,
    generation,
    owners: ownerReferences ?? [],
    rerun: annotations?.[RERUN_ANNOTATION] === 'true',
    spec,
    events: new Map(Object.entries(status?.clustersWithEvent ?? {})),
  };
}
