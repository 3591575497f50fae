import {
  contentRevisionOf,
  type RevisionApproval,
  type RevisionChange,
  type RevisionRecord,
} from '../../api/rollout-history.js';
import { actorOf } from '../../api/rollout-signature.js';
import { ROLLOUT_ANNOTATIONS, type RolloutStatus } from '../../api/rollout-status.js';
import { isApproved, requestedUndo, type Rollout } from '../../api/rollout.js';
import { formatTime } from '../../api/time.js';
import { manualWavesOf } from '../approval.js';

const MAX_REVISIONS = 10;
export const MAX_CHANGES = 10;
const MAX_WAVE_APPROVALS = 50;
const MAX_REMOVAL_APPROVALS = 10;

/** Why a revision began. */
export interface Cause {
  /** The most telling come first, since only so many are kept. */
  readonly changes: readonly RevisionChange[];
  readonly changedNothing?: boolean;
}

const UNKNOWN: Cause = { changes: [{ type: 'Unknown' }] };

function outcomeOf({
  rollback,
  completedRevision,
  revision,
  phase,
}: RolloutStatus): RevisionRecord['outcome'] {
  if (rollback) return 'RolledBack';
  if (completedRevision >= revision) return 'Complete';
  return phase === 'Halted' ? 'Halted' : 'InProgress';
}

/** The stored history, with a record of the stored revision even if a release without history began that. */
function storedHistory(status: RolloutStatus): readonly RevisionRecord[] {
  const { revision, history = [] } = status;
  if (revision === 0 || history[0]?.revision === revision) return history;
  const earlier = history.filter((record) => record.revision < revision);
  return [{ revision, outcome: outcomeOf(status), ...UNKNOWN }, ...closed(earlier, undefined)];
}

/** A revision that was halted when the next one began stays on record as halted. */
function closed(history: readonly RevisionRecord[], endedAt: string | undefined): RevisionRecord[] {
  return history.map((record) =>
    record.outcome === 'InProgress' ? { ...record, outcome: 'Superseded', endedAt } : record,
  );
}

function opened(revision: number, { changes, changedNothing }: Cause, startedAt: string): RevisionRecord {
  return {
    revision,
    startedAt,
    outcome: 'InProgress',
    changes: changes.slice(0, MAX_CHANGES),
    moreChanges: changes.length > MAX_CHANGES ? changes.length - MAX_CHANGES : undefined,
    changedNothing: changedNothing === true || undefined,
  };
}

function withOutcome(record: RevisionRecord, rollout: Rollout, at: string): RevisionRecord {
  const { status } = rollout;
  const { rollback } = status;
  if (rollback) {
    if (record.rollback) return record;
    const { cause, toRevision, startedAt } = rollback;
    const request = requestedUndo(rollout);
    const key = request === 'now' ? ROLLOUT_ANNOTATIONS.undoNow : ROLLOUT_ANNOTATIONS.undo;
    const completedAt = record.outcome === 'Complete' ? record.endedAt : undefined;
    const actor = cause === 'Requested' && request ? actorOf(rollout, key) : {};
    const undo = { cause, toRevision: contentRevisionOf(toRevision, status.history), completedAt, ...actor };
    return { ...record, outcome: 'RolledBack', endedAt: startedAt, rollback: undo };
  }
  const outcome = outcomeOf(status);
  if (outcome === record.outcome || status.phase === 'Invalid') return record;
  return { ...record, outcome, endedAt: outcome === 'InProgress' ? undefined : at };
}

/** An approval is recorded once, so no later edit of its annotations changes who gave it. */
function withApprovals(
  record: RevisionRecord,
  earlier: readonly RevisionRecord[],
  rollout: Rollout,
  at: string,
): RevisionRecord {
  const given = record.approvals ?? [];
  const added = manualWavesOf(rollout)
    .filter(({ name }) => isApproved(rollout, name) && !given.some(({ wave }) => wave === name))
    .slice(0, Math.max(0, MAX_WAVE_APPROVALS - given.filter(({ wave }) => wave !== undefined).length))
    .map(({ name }): RevisionApproval => ({
      wave: name,
      at,
      ...actorOf(rollout, ROLLOUT_ANNOTATIONS.approveWave(name)),
    }));
  const { removals } = rollout.status;
  const isRecorded = ({ approvals = [] }: RevisionRecord): boolean =>
    approvals.some((approval) => approval.removals === removals?.id);
  if (removals && !removals.held && removals.clusters > 0 && ![record, ...earlier].some(isRecorded))
    added.push({ removals: removals.id, at, ...actorOf(rollout, ROLLOUT_ANNOTATIONS.approveRemovals) });
  if (added.length === 0) return record;
  const all = [...given, ...added];
  const dropped = all.filter(({ wave }) => wave === undefined).slice(0, -MAX_REMOVAL_APPROVALS);
  return { ...record, approvals: all.filter((approval) => !dropped.includes(approval)) };
}

/** Makes room for one more record. The oldest that tells nothing goes first, and else the oldest. */
function withRoom(earlier: readonly RevisionRecord[]): readonly RevisionRecord[] {
  if (earlier.length < MAX_REVISIONS) return earlier;
  const idle = earlier.findLast(
    ({ changedNothing, approvals, outcome }) =>
      changedNothing === true && !approvals && (outcome === 'Complete' || outcome === 'Superseded'),
  );
  return earlier.filter((record) => record !== idle).slice(0, MAX_REVISIONS - 1);
}

/**
 * `status`, which is to replace the rollout's, with its history brought up to date, newest first. `cause` counts
 * only if it has a new revision. Applied to its own result at any later time, this changes nothing.
 */
export function withHistory(
  rollout: Rollout,
  status: RolloutStatus,
  cause: Cause | undefined,
  now: number,
): RolloutStatus {
  if (status.revision === 0) return status;
  const [at, stored, next] = [formatTime(now), storedHistory(rollout.status), { ...rollout, status }];
  const [latest] = stored;
  const [record, earlier] =
    latest?.revision === status.revision
      ? [latest, stored.slice(1)]
      : [opened(status.revision, cause ?? UNKNOWN, at), closed(stored, at)];
  const current = withApprovals(withOutcome(record, next, at), earlier, next, at);
  return { ...status, history: [current, ...withRoom(earlier)] };
}
