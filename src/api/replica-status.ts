import { z } from 'zod';
import { valueAt, type JsonObject } from './json.js';
import { complianceSchema, type Compliance } from './policy.js';

const verdictSchema = complianceSchema.optional().catch(undefined);

const optionalText = z.string().optional().catch(undefined);

const entrySchema = z.object({
  eventName: optionalText,
  lastTimestamp: z.string().nullish().catch(undefined),
  message: z.string().catch(''),
});

const detailSchema = z.object({
  templateMeta: z.object({ name: optionalText }).optional().catch(undefined),
  compliant: verdictSchema,
  /** Newest first. */
  history: z.array(entrySchema).readonly().optional().catch(undefined),
});

const replicaStatusSchema = z.object({
  compliant: verdictSchema,
  details: z.array(detailSchema).readonly().optional().catch(undefined),
});

export type HistoryEntry = Readonly<z.infer<typeof entrySchema>>;
export type TemplateDetail = Readonly<z.infer<typeof detailSchema>>;

/** What a cluster's agent writes on a replica. */
export type ReplicaStatus = Readonly<z.infer<typeof replicaStatusSchema>>;

/** A part that cannot be read counts as absent. */
export function parseReplicaStatus(replica: JsonObject): ReplicaStatus {
  const status = valueAt(replica, 'status');
  // A new replica has no status, and a parse that fails is slow.
  return status === undefined ? {} : (replicaStatusSchema.safeParse(status).data ?? {});
}

export function detailOf({ details }: ReplicaStatus, template: string): TemplateDetail | undefined {
  return details?.find(({ templateMeta }) => templateMeta?.name === template);
}

/** Whether a cluster's message says that a template could not be applied at all. */
export function isTemplateErrorMessage(message: string): boolean {
  return /^(NonCompliant; )?template-error; /.test(message);
}

/** An agent takes every message that does not say otherwise for a violation. */
export function complianceOfMessage(message: string): Compliance {
  if (/^compliant/i.test(message)) return 'Compliant';
  return /^pending/i.test(message) ? 'Pending' : 'NonCompliant';
}

/** An entry's name ends in its time by the cluster's clock, in nanoseconds since the Unix epoch. */
export function nanosOfEventName(eventName = ''): bigint | undefined {
  const hex = /\.([\da-f]{15,16})$/.exec(eventName)?.[1];
  return hex === undefined ? undefined : BigInt(`0x${hex}`);
}
