import { z } from 'zod';
import {
  ANSIBLE_JOBS,
  JOB_GENERATION_ANNOTATION,
  JOB_NAME_LABEL,
  JOB_VERSION_ANNOTATION,
  type PolicyAutomation,
} from '../api/automation.js';
import { stringAt, valueAt, type JsonObject } from '../api/json.js';
import { metadataOf, ordinalOf } from '../api/object.js';
import { parseTime } from '../api/time.js';
import type { KubeClient } from '../kube/client.js';
import { unlessNotFound } from '../kube/errors.js';
import { fitsLabel, generateNameOf, type JobKind } from './job.js';

const KINDS: readonly JobKind[] = ['once', 'everyevent', 'manual'];
const clustersSchema = z.array(z.string()).catch([]);

/** A job that was created, by this operator or by the Go propagator. */
export interface PastJob {
  readonly name: string;
  readonly kind: JobKind;
  /** Of the automation, when the job was decided on. */
  readonly generation: number;
  readonly version: bigint;
  readonly createdAt: number;
  /** Known without a read only for a job that this process created. */
  readonly clusters?: readonly string[];
}

/** `undefined` for another automation's job, also if that had the same name. */
export function pastJobOf(automation: PolicyAutomation, job: JsonObject): PastJob | undefined {
  const { name, annotations, ownerReferences } = metadataOf(job);
  const prefix = stringAt(job, 'metadata', 'generateName') ?? name;
  const kind = KINDS.find((candidate) => prefix.startsWith(generateNameOf(automation, candidate)));
  if (!kind || !ownerReferences?.some(({ uid }) => uid === automation.uid)) return undefined;
  return {
    name,
    kind,
    generation: Number(annotations?.[JOB_GENERATION_ANNOTATION]),
    version: ordinalOf(annotations?.[JOB_VERSION_ANNOTATION]),
    createdAt: parseTime(stringAt(job, 'metadata', 'creationTimestamp')) ?? 0,
  };
}

/** Of equals, the first. */
export function latestJob(jobs: readonly PastJob[], kind: JobKind): PastJob | undefined {
  let latest: PastJob | undefined;
  for (const job of jobs) if (job.kind === kind && (!latest || job.version > latest.version)) latest = job;
  return latest;
}

/** There are none while the hub lacks the CRD. */
export async function listPastJobs(
  client: KubeClient,
  automation: PolicyAutomation,
  signal: AbortSignal,
): Promise<PastJob[]> {
  const { namespace, name } = automation;
  const labelSelector = fitsLabel(name) ? `${JOB_NAME_LABEL}=${name}` : undefined;
  const jobs = await unlessNotFound(
    client.list(ANSIBLE_JOBS, { namespace, labelSelector, metadataOnly: true, signal }),
  );
  return (jobs ?? []).flatMap((job) => pastJobOf(automation, job) ?? []);
}

export async function readClusters(
  client: KubeClient,
  namespace: string,
  { name, clusters }: PastJob,
  signal: AbortSignal,
): Promise<readonly string[]> {
  if (clusters) return clusters;
  const job = await client.get(ANSIBLE_JOBS, { namespace, name }, { signal });
  return clustersSchema.parse(valueAt(job, 'spec', 'extra_vars', 'target_clusters'));
}
