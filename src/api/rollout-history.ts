import { z } from 'zod';

const changeSchema = z.object({
  type: z.enum([
    'RolloutCreated',
    'PolicyAdded',
    'PolicySpec',
    'PolicyMetadata',
    'SetMembers',
    'OverrideAdded',
    'OverrideEdited',
    'OverrideDeleted',
    'OverrideExpired',
    /** The override is as it was, and picks other clusters. */
    'OverrideSelection',
    /** Some patching override has changed, and it is not known which. */
    'Overrides',
    'BindingOverride',
    'Source',
    'Retry',
    'ClusterNeedsApproval',
    'ClusterJoined',
    /** The revision began when an operator started, so anything else may have changed too. */
    'Unobserved',
    /** The revision is older than the history, or no cause was found. */
    'Unknown',
  ]),
  /** The object that changed. For a binding's override, it is the policy that is bound. */
  kind: z.string().optional(),
  namespace: z.string().optional(),
  name: z.string().optional(),
});

const actor = {
  /** The name that came with the annotation. Only an admission policy makes it more than a claim. */
  user: z.string().optional(),
  /** Without a user: the annotation's field manager, which a client chooses freely. */
  manager: z.string().optional(),
};

const approvalSchema = z.object({
  wave: z.string().optional(),
  /** The `status.removals.id`, for an approval of removals. */
  removals: z.number().optional(),
  at: z.string(),
  ...actor,
});

/** `Repeated` is for a revision whose content had been rolled back before. */
export const rollbackCauseSchema = z.enum(['Halted', 'Requested', 'Repeated']);

/** Each goes after the words "rolled back". */
export const ROLLBACK_CAUSES: Readonly<Record<z.infer<typeof rollbackCauseSchema>, string>> = {
  Halted: 'after a halt',
  Requested: 'on request',
  Repeated: 'because that content was rolled back before',
};

const undoSchema = z.object({
  cause: rollbackCauseSchema,
  toRevision: z.number(),
  /** When the revision had completed, if it was undone after that. */
  completedAt: z.string().optional(),
  ...actor,
});

export const revisionRecordSchema = z.object({
  revision: z.number(),
  /** Absent for a revision that is older than the history. */
  startedAt: z.string().optional(),
  /** When it came to its outcome. */
  endedAt: z.string().optional(),
  outcome: z.enum(['InProgress', 'Complete', 'Halted', 'Superseded', 'RolledBack']),
  changes: z.array(changeSchema).readonly(),
  /** How many more changes there were than are listed. */
  moreChanges: z.number().optional(),
  /** A restart began it, and no cluster had anything to receive. */
  changedNothing: z.boolean().optional(),
  approvals: z.array(approvalSchema).readonly().optional(),
  rollback: undoSchema.optional(),
});

export type RevisionChange = Readonly<z.infer<typeof changeSchema>>;
export type RevisionApproval = Readonly<z.infer<typeof approvalSchema>>;
export type RevisionRecord = Readonly<z.infer<typeof revisionRecordSchema>>;
export type Actor = Pick<RevisionApproval, 'user' | 'manager'>;

/** The revision whose content a completed one stands for. That is an earlier one if it was undone afterwards. */
export function contentRevisionOf(revision: number, history: readonly RevisionRecord[] = []): number {
  return history.find((record) => record.revision === revision)?.rollback?.toRevision ?? revision;
}
