import { z } from 'zod';
import { decodeObject } from '../../api/json-codec.js';
import { isJsonArray, isJsonObject, type Json, type JsonObject } from '../../api/json.js';
import type { EventCompliance, NewEvent, PolicyVersion, RecordOutcome } from '../event.js';
import { formatMicros, parseMicros } from '../micros.js';
import { servedMetadata } from '../secrets/stored-text.js';
import { Refusal, REFUSALS } from './refusal.js';

export const COMPLIANCE_STATES = [
  'Compliant',
  'NonCompliant',
  'Disabled',
  'Pending',
] as const satisfies readonly EventCompliance[];

/** Far beyond any real spec, and far short of the stack of an encoder. */
const MAX_DEPTH = 256;
/** What a client in Go sends for a time that it never set. */
const ZERO_TIME = parseMicros('0001-01-01T00:00:00Z');

const text = z.string().nullish();
const texts = z.array(z.string()).nullish();
const object = z.custom<JsonObject>(isJsonObject).meta({ type: 'object' }).nullish();
const id = z
  .custom<number | bigint>((value) => typeof value === 'bigint' || Number.isSafeInteger(value))
  .meta({ type: 'integer' })
  .nullish();

/** Types only. What is missing is for `faultsOf`, which reports it all together. */
export const postedEventSchema = z.object({
  cluster: z.object({ name: text, cluster_id: text }).describe('Required, with both members.').nullish(),
  parent_policy: z
    .object({ id, name: text, namespace: text, categories: texts, controls: texts, standards: texts })
    .describe('Optional. A non-zero id, or else name and namespace.')
    .nullish(),
  event: z
    .object({
      compliance: z
        .string()
        .meta({ enum: [...COMPLIANCE_STATES] })
        .nullish(),
      message: text,
      timestamp: z
        .string()
        .refine((value) => value === '' || parseMicros(value) !== undefined)
        .meta({ format: 'date-time' })
        .nullish(),
      metadata: object,
      reported_by: text,
    })
    .describe('Required, with compliance, message and timestamp.')
    .nullish(),
  policy: z
    .object({ id, kind: text, apiGroup: text, name: text, namespace: text, severity: text, spec: object })
    .describe('Required. A non-zero id, or else apiGroup, kind, name and spec.')
    .nullish(),
});

export type PostedEvent = z.infer<typeof postedEventSchema>;

/** Which of the cited rows do not exist. */
export type UnknownIds = Readonly<{ parent: boolean; policy: boolean }>;

export function parsePostedEvent(body: string): PostedEvent {
  let posted: PostedEvent;
  try {
    posted = postedEventSchema.parse(decodeObject(body));
  } catch {
    throw REFUSALS.badJson;
  }
  if (isDeeperThan(posted.policy?.spec, MAX_DEPTH) || isDeeperThan(posted.event?.metadata, MAX_DEPTH))
    throw unstorable(`it is nested more than ${MAX_DEPTH} levels deep`);
  return posted;
}

export function unstorable(reason: string): Refusal {
  return new Refusal(400, `invalid input: the event cannot be stored: ${reason}`);
}

/** One line for each error, in the order that clients know. */
export function errorMessagesOf(posted: PostedEvent, unknown?: UnknownIds): string[] {
  const { cluster, parent_policy: parent, event, policy } = posted;
  const errorMessages: string[] = [];
  const need = (path: string, value: unknown): void => {
    if (!value) errorMessages.push(`required field not provided: ${path}`);
  };
  need('cluster.name', cluster?.name);
  need('cluster.cluster_id', cluster?.cluster_id);
  if (unknown?.parent) errorMessages.push('invalid input: parent_policy.id not found');
  if (parent && !parent.id) {
    need('parent_policy.name', parent.name);
    need('parent_policy.namespace', parent.namespace);
  }
  need('event.compliance', event?.compliance);
  if (event?.compliance && !complianceOf(posted)) {
    errorMessages.push(
      `invalid input: event.compliance should be Compliant, NonCompliant, Disabled, or Pending got ${event.compliance}`,
    );
  }
  need('event.message', event?.message);
  need('event.timestamp', timeOf(posted) !== undefined);
  if (unknown?.policy) errorMessages.push('invalid input: policy.id not found');
  if (!policy?.id) {
    for (const key of ['apiGroup', 'kind', 'name', 'spec'] as const) need(`policy.${key}`, policy?.[key]);
  }
  return errorMessages;
}

/** `undefined` where `faultsOf` finds any. */
export function newEventOf(posted: PostedEvent): NewEvent | undefined {
  const { cluster, parent_policy: parent, event, policy } = posted;
  const [compliance, time] = [complianceOf(posted), timeOf(posted)];
  if (errorMessagesOf(posted).length > 0 || !policy || !compliance || time === undefined) return undefined;
  return {
    cluster: { name: cluster?.name ?? '', clusterId: cluster?.cluster_id ?? '' },
    parent: parent ? parentOf(parent) : null,
    policy: policy.id ? { id: Number(policy.id) } : { ...describe(policy), spec: policy.spec ?? {} },
    compliance,
    message: event?.message ?? '',
    time,
    metadata: event?.metadata ?? null,
    reportedBy: orNull(event?.reported_by),
  };
}

/** The body of a 201: the request without its spec and its secrets, with the ids that it was given. */
export function echoOf(
  { parent_policy: parent, policy }: PostedEvent,
  { cluster, compliance, time, reportedBy }: NewEvent,
  stored: Extract<RecordOutcome, { kind: 'stored' }>,
): JsonObject {
  const [message, metadata] = [stored.message, servedMetadata(stored.metadata)];
  return {
    id: stored.id,
    cluster: { name: cluster.name, cluster_id: cluster.clusterId },
    event: { compliance, message, timestamp: formatMicros(time), metadata, reported_by: reportedBy },
    parent_policy: parent
      ? {
          id: stored.parentId,
          name: parent.name ?? '',
          namespace: parent.namespace ?? '',
          categories: parent.categories ?? null,
          controls: parent.controls ?? null,
          standards: parent.standards ?? null,
        }
      : null,
    policy: { id: stored.policyId, ...describe(policy ?? {}) },
  };
}

function parentOf(parent: NonNullable<PostedEvent['parent_policy']>): NewEvent['parent'] {
  if (parent.id) return { id: Number(parent.id) };
  return {
    name: parent.name ?? '',
    namespace: parent.namespace ?? '',
    categories: parent.categories ?? [],
    controls: parent.controls ?? [],
    standards: parent.standards ?? [],
  };
}

function describe(policy: NonNullable<PostedEvent['policy']>): Omit<PolicyVersion, 'spec'> {
  return {
    kind: policy.kind ?? '',
    apiGroup: policy.apiGroup ?? '',
    name: policy.name ?? '',
    namespace: orNull(policy.namespace),
    severity: orNull(policy.severity),
  };
}

function complianceOf({ event }: PostedEvent): EventCompliance | undefined {
  return COMPLIANCE_STATES.find((state) => state === event?.compliance);
}

function timeOf({ event }: PostedEvent): bigint | undefined {
  const time = parseMicros(event?.timestamp ?? undefined);
  return time === ZERO_TIME ? undefined : time;
}

function orNull(value: string | null | undefined): string | null {
  return value === '' ? null : (value ?? null);
}

function isDeeperThan(value: Json | undefined, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  const members = isJsonArray(value) ? value : Object.values(value);
  return levels === 0 || members.some((member) => isDeeperThan(member, levels - 1));
}
