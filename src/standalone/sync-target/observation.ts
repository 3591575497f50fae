import { z } from 'zod';

const MAX_MESSAGE_LENGTH = 500;
export const MAX_APIS = 200;
export const MAX_RESOURCE_NAMES = 100;

const quantitiesSchema = z
  .record(z.string().max(317), z.string().regex(/^\d{1,30}(m|Ki)?$/))
  .refine((quantities) => Object.keys(quantities).length <= MAX_RESOURCE_NAMES);

export const claimSchema = z.object({ name: z.string().min(1).max(253), value: z.string().min(1).max(1024) });

/** Bounded, since it comes from a member and goes into objects on the hub. */
export const factsSchema = z.object({
  version: z.string().max(100),
  capacity: quantitiesSchema,
  allocatable: quantitiesSchema,
  claims: z.array(claimSchema).max(24),
  /** Whether it has any ClusterClaim, including those that stay out of `claims`. */
  hasClaimObjects: z.boolean().optional(),
});

export const reportSchema = z.object({
  state: z.enum(['Ready', 'Unreachable', 'Unavailable', 'Unauthorized']),
  message: z.string().transform(shorten),
  /** Set by an agent that has yet to evaluate what was Compliant when it started. */
  hasUnconfirmed: z.boolean().optional(),
  facts: factsSchema.optional(),
  apis: z
    .array(
      z.object({
        apiVersion: z.string().max(317),
        kind: z.string().max(317),
        state: z.enum(['Pending', 'Accepted', 'Incompatible']),
      }),
    )
    .max(MAX_APIS)
    .optional(),
});

export type Claim = Readonly<z.infer<typeof claimSchema>>;
export type Facts = Readonly<z.infer<typeof factsSchema>>;
/** What a probe found. An agent sends it to the hub. */
export type ProbeReport = Readonly<z.infer<typeof reportSchema>>;

export type MemberState =
  | ProbeReport['state']
  | 'Connecting'
  | 'Duplicate'
  | 'HeartbeatLost'
  | 'InvalidReport'
  | 'InvalidKubeconfig'
  | 'InvalidSpec'
  | 'NameTaken'
  | 'NamespaceTerminating';

/** What the hub knows of a member. Without `facts` or `apis`, the last ones stand. */
export interface Observation extends Omit<ProbeReport, 'state'> {
  readonly state: MemberState;
  /** When the member or its agent last answered, by the hub's clock. */
  readonly heardAt?: number;
}

export function shorten(message: string): string {
  return message.length > MAX_MESSAGE_LENGTH ? `${message.slice(0, MAX_MESSAGE_LENGTH)}...` : message;
}
