import { ROLLOUT_ANNOTATIONS } from '../../api/rollout-status.js';
import { requestedUndo, type Rollout } from '../../api/rollout.js';

/** Each policy's `metadata.generation`, by name. */
export type Generations = ReadonlyMap<string, number>;

export interface ObservedRollout extends Rollout {
  /** Its status is older than an edit of one of its policies. */
  readonly lags?: boolean;
}

/** The generations must have been read before the rollout was. */
export function lagsBehind({ status }: Rollout, generations: Generations): boolean {
  const { phase, policies = [], observedPolicies = [] } = status;
  const observed = new Map(observedPolicies.map(({ name, generation }) => [name, generation]));
  return (
    phase !== 'Invalid' && policies.some((name) => (observed.get(name) ?? 0) < (generations.get(name) ?? 0))
  );
}

/** `rollbackError` also tells of trouble in storing content, which is no answer to a request. */
export function isUndoRefused(rollout: Rollout): boolean {
  const { revision, rollback, rollbackError = '' } = rollout.status;
  return (
    requestedUndo(rollout) !== undefined &&
    !rollback &&
    rollbackError.includes(`Revision ${revision} cannot be undone`)
  );
}

function isUndoUnanswered(rollout: Rollout): boolean {
  const [request, { phase, rollback }] = [requestedUndo(rollout), rollout.status];
  if (!request || phase === 'Invalid') return false;
  return rollback ? rollback.staged && request === 'now' : !isUndoRefused(rollout);
}

/** False while the status describes an earlier spec or policy, or has yet to take a retry or an undo into account. */
export function isObserved(rollout: ObservedRollout): boolean {
  const { generation, annotations, status, lags } = rollout;
  if (isUndoUnanswered(rollout)) return false;
  const retry = annotations[ROLLOUT_ANNOTATIONS.retry];
  return !lags && status.observedGeneration === generation && (!retry || retry === status.retry);
}
