import { z } from 'zod';
import { isJsonArray, isJsonObject, type Json } from './json.js';
import { leftoversSchema } from './leftovers.js';
import { OWN_GROUP } from './resources.js';
import { revisionRecordSchema, rollbackCauseSchema } from './rollout-history.js';

/** What people say to a rollout. */
export const ROLLOUT_ANNOTATIONS = {
  /** Its value is the `status.revision` that it approves. */
  approveWave: (wave: string): string => `approve.${OWN_GROUP}/${wave}`,
  /** Its value is the `status.removals.id` that it approves. */
  approveRemovals: `${OWN_GROUP}/approve-removals`,
  /** Each new value restarts the deadlines, and lifts a halt that they caused or a rollback. */
  retry: `${OWN_GROUP}/retry`,
  /** Its value is the `status.revision` that it rolls back. One that has completed goes back through the waves. */
  undo: `${OWN_GROUP}/undo`,
  /** The same, for all clusters at once. */
  undoNow: `${OWN_GROUP}/undo-now`,
} as const;

/** The last wave, of the clusters that no other has. */
export const REMAINING_WAVE = 'remaining';

const count = z.number().default(0);

const waveStatusSchema = z.object({
  name: z.string(),
  phase: z.enum(['Pending', 'AwaitingApproval', 'Progressing', 'Soaking', 'Succeeded']),
  /** All its clusters. Those that the revision does not change, or that never block, are in no other count. */
  clusters: count,
  waiting: count,
  progressing: count,
  succeeded: count,
  failed: count,
  /**
   * Only on a manual wave. `Due` says that a cluster has waited for the approval of this revision, and `Owed` that
   * any cluster which turns up will have to.
   */
  approval: z.enum(['NotNeeded', 'Owed', 'Due', 'Given']).optional(),
  soakingSince: z.string().optional(),
  /** Changes when a cluster of the wave relapses, however briefly. */
  soakMark: z.string().optional(),
});

const failureSchema = z.object({
  cluster: z.string(),
  policy: z.string(),
  reason: z.enum(['NonCompliant', 'DeadlineExceeded', 'TemplateError', 'Unreachable']),
  message: z.string(),
});

const removalsSchema = z.object({
  id: z.number(),
  held: z.boolean(),
  clusters: z.number(),
  /** The first 20. */
  sample: z.array(z.string()).readonly().optional(),
  /** A digest of the replicas that the id stands for. */
  fingerprint: z.string().optional(),
});

const rollbackSchema = z.object({
  cause: rollbackCauseSchema,
  /** The completed revision whose content is restored. */
  toRevision: z.number(),
  startedAt: z.string(),
  /** It goes through the waves, which `status.waves` then describes. */
  staged: z.boolean(),
  /** It is staged, and goes no further because restored clusters have failed. */
  halted: z.boolean(),
  /** The clusters that still have the revision, and are yet to be restored or to lose the policy. */
  pending: count,
  restored: count,
  /** Of the restored clusters. Those that are in neither count have yet to report. */
  compliant: count,
  nonCompliant: count,
  /** The clusters that keep the revision, because no earlier content is stored for them. */
  unrestorable: count,
  /** The clusters that lack a policy and have no earlier content for it. They wait for the next revision. */
  unserved: count,
});

const snapshotSchema = z.object({
  /** A digest of the encrypted text, which is also in the names of the RolloutSnapshots that hold it. */
  id: z.string(),
  parts: z.number(),
  bytes: z.number(),
  /** The completed revision whose content it has. */
  revision: z.number(),
});

export const rolloutStatusSchema = z.object({
  observedGeneration: z.number().optional(),
  phase: z
    .enum(['Complete', 'Progressing', 'AwaitingApproval', 'Paused', 'Halted', 'RolledBack', 'Invalid'])
    .optional(),
  message: z.string().optional(),
  /** Counts the changes to what any cluster should receive. */
  revision: count,
  completedRevision: count,
  /** A keyed digest of what all clusters should receive, which shows a change made while no operator ran. */
  fingerprint: z.string().optional(),
  currentWave: z.string().optional(),
  /** Such as `3/10`: succeeded, of the clusters that the revision changes. */
  progress: z.string().optional(),
  /** The names of the policies that it governs. */
  policies: z.array(z.string()).readonly().optional(),
  /** The generation of each that the rest of the status describes. */
  observedPolicies: z
    .array(z.object({ name: z.string(), generation: z.number() }))
    .readonly()
    .optional(),
  /** A digest of the versions of their patching overrides. */
  observedOverrides: z.string().optional(),
  waves: z.array(waveStatusSchema).readonly().optional(),
  failed: count,
  /** The first 20. */
  failures: z.array(failureSchema).readonly().optional(),
  /** Silent clusters have halted this revision, until a retry. */
  timedOut: z.boolean().optional(),
  retry: z.string().optional(),
  retriedAt: z.string().optional(),
  removals: removalsSchema.optional(),
  /** Present from the start of a rollback until the next revision. */
  rollback: rollbackSchema.optional(),
  /** The policies that have left the set, and stay on some clusters for the revision's or the rollback's sake. */
  leaving: z.array(z.string()).readonly().optional(),
  /** Where the content for a rollback is stored. */
  snapshot: snapshotSchema.optional(),
  /** Why that content cannot be stored or read, or why the undo that was asked for cannot be done. */
  rollbackError: z.string().optional(),
  /** While it is halted or rolled back: what going back leaves on the clusters of that many `replicas`. */
  leftovers: leftoversSchema.extend({ replicas: count }).optional(),
  /** How many clusters have a change to come, and a maintenance window that is shut. */
  shutClusters: z.number().optional(),
  /** When the first of those opens. */
  nextOpening: z.string().optional(),
  /** The latest revisions, newest first. Nothing is decided by it, so one that cannot be read holds nothing. */
  history: z.array(revisionRecordSchema).readonly().optional().catch(undefined),
});

export type WaveStatus = Readonly<z.infer<typeof waveStatusSchema>>;
export type RolloutFailure = Readonly<z.infer<typeof failureSchema>>;
export type RollbackStatus = Readonly<z.infer<typeof rollbackSchema>>;
export type SnapshotRef = Readonly<z.infer<typeof snapshotSchema>>;
export type RemovalsStatus = Readonly<z.infer<typeof removalsSchema>>;

/** Beside these it has the conditions `Complete`, `Halted`, `RolledBack` and `RemovalsHeld`. */
export type RolloutStatus = Readonly<z.infer<typeof rolloutStatusSchema>>;

/** Keeps each field and each list item that can be read, and names the fields of which something could not. */
export function readRolloutStatus(written: Json | undefined): {
  readonly status: RolloutStatus;
  readonly unreadable: readonly string[];
} {
  const whole = rolloutStatusSchema.safeParse(written ?? {});
  if (whole.success) return { status: whole.data, unreadable: [] };
  const fields = new Map(Object.entries(isJsonObject(written) ? written : {}));
  const paths = whole.error.issues.map(({ path }) => path);
  const unreadable = [...new Set(paths.map(([field = 'status']) => String(field)))];
  for (const field of unreadable) {
    const value = fields.get(field);
    const items = new Set(paths.flatMap(([name, item]) => (name === field ? [item] : [])));
    const isList = isJsonArray(value) && [...items].every((item) => typeof item === 'number');
    fields.set(field, isList ? value.filter((_, index) => !items.has(index)) : undefined);
  }
  return { status: rolloutStatusSchema.parse(Object.fromEntries(fields)), unreadable };
}
