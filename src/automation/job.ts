import { hash } from 'node:crypto';
import {
  ANSIBLE_JOBS,
  JOB_GENERATION_ANNOTATION,
  JOB_NAME_LABEL,
  JOB_VERSION_ANNOTATION,
  POLICY_AUTOMATIONS,
  type PolicyAutomation,
} from '../api/automation.js';
import { stringAt, type JsonObject } from '../api/json.js';
import type { ObjectName, ObjectVersion } from '../api/object.js';
import type { PolicySpec, RootStatus } from '../api/policy.js';
import type { Resource } from '../api/resources.js';

const MAX_NAME_LENGTH = 253;
/** Also of a name that the API server generates, so that whatever runs the job can put it in a label. */
const MAX_LABEL_LENGTH = 63;
const DIGEST_LENGTH = 10;

export type JobKind = 'once' | 'everyevent' | 'manual';

export interface JobRequest {
  readonly kind: JobKind;
  readonly automation: PolicyAutomation;
  readonly root: ObjectName & { readonly status: RootStatus | undefined; readonly spec: PolicySpec };
  /** Sorted. */
  readonly clusters: readonly string[];
}

/** What a job says that is not in the caches. */
export interface JobFacts {
  readonly hubCluster: string;
  readonly violations: JsonObject | null;
}

export function controllerReference(
  { apiVersion, kind }: Resource,
  { name, uid }: ObjectVersion,
): JsonObject {
  return { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true };
}

export function fitsLabel(name: string): boolean {
  return name.length <= MAX_LABEL_LENGTH;
}

export function generateNameOf({ name }: ObjectName, kind: JobKind): string {
  const suffix = `-${kind}-`;
  const stem = name.replace(/[^a-zA-Z0-9]/g, '-').toLowerCase();
  return stem.slice(0, MAX_NAME_LENGTH - suffix.length) + suffix;
}

/** The same for every attempt at one trigger, so that the API server refuses all but the first. */
export function jobNameOf(automation: PolicyAutomation, kind: JobKind): string {
  const trigger = kind === 'once' ? automation.generation : automation.resourceVersion;
  const digest = hash('sha256', `${automation.uid}/${kind}/${trigger}`).slice(0, DIGEST_LENGTH);
  return generateNameOf(automation, kind).slice(0, MAX_LABEL_LENGTH - DIGEST_LENGTH) + digest;
}

export function buildJob(
  { kind, automation, root, clusters }: JobRequest,
  { hubCluster, violations }: JobFacts,
): JsonObject {
  const { namespace, name, generation, resourceVersion } = automation;
  const { automationDef } = automation.spec;
  const sets = (root.status?.placement ?? []).flatMap((entry) => stringAt(entry, 'policySet') ?? []);
  return {
    apiVersion: ANSIBLE_JOBS.apiVersion,
    kind: ANSIBLE_JOBS.kind,
    metadata: {
      namespace,
      name: jobNameOf(automation, kind),
      generateName: generateNameOf(automation, kind),
      labels: fitsLabel(name) ? { [JOB_NAME_LABEL]: name } : undefined,
      annotations: {
        [JOB_GENERATION_ANNOTATION]: String(generation),
        [JOB_VERSION_ANNOTATION]: resourceVersion,
      },
      ownerReferences: [controllerReference(POLICY_AUTOMATIONS, automation)],
    },
    spec: {
      job_template_name: automationDef.name,
      tower_auth_secret: automationDef.secret,
      job_ttl: automationDef.jobTtl,
      extra_vars: {
        ...automationDef.extra_vars,
        policy_name: root.name,
        policy_namespace: root.namespace,
        hub_cluster: hubCluster,
        target_clusters: clusters,
        policy_sets: [...new Set(sets)].filter(Boolean),
        policy_violations: violations,
      },
    },
  };
}
