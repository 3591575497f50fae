import { contentRevisionOf } from '../../api/rollout-history.js';
import { ROLLOUT_ANNOTATIONS, type RollbackStatus } from '../../api/rollout-status.js';
import { isStaged, type Rollout } from '../../api/rollout.js';
import { rolloutCommand } from '../../inspect/rollout/next-steps.js';
import { isObserved, isUndoRefused, type ObservedRollout } from '../../inspect/rollout/observed-rollout.js';
import { counted } from '../words.js';
import { annotate, refusal, type RolloutAction } from './actions.js';
import type { UndoFlags } from './flags.js';

function request({ status }: Rollout, now: boolean | undefined): RolloutAction['patch'] {
  return annotate(now ? ROLLOUT_ANNOTATIONS.undoNow : ROLLOUT_ANNOTATIONS.undo, String(status.revision));
}

function hurrying(rollout: Rollout, { staged, pending }: RollbackStatus, { now }: UndoFlags): RolloutAction {
  const subject = `Revision ${rollout.status.revision} of ${rollout.name}`;
  if (!staged || pending === 0) throw refusal(`${subject} is already rolled back.`);
  if (!now)
    throw refusal(
      `${subject} is already going back through the waves. To restore the rest at once, add --now.`,
    );
  return {
    patch: request(rollout, now),
    lines: [`${subject} is being undone at once on the remaining ${counted(pending, 'cluster')}.`],
  };
}

/** Its lines are true only once the operator has accepted the request, which `requireUndone` checks. */
export function undoing(rollout: ObservedRollout, flags: UndoFlags): RolloutAction {
  const { name, spec, status } = rollout;
  const { revision, completedRevision, rollback, snapshot } = status;
  if (flags.revision !== undefined && flags.revision !== revision)
    throw refusal(`${name} is at revision ${revision}, not ${flags.revision}. Nothing was undone.`);
  if (rollout.errorMessage !== undefined || status.phase === 'Invalid')
    throw refusal(
      `${name} is invalid, so it can undo nothing: ${rollout.errorMessage ?? status.message ?? ''}`,
    );
  if (!isStaged(rollout))
    throw refusal(
      `${name} has neither waves nor onFailure: Rollback, so it stores no earlier content. Revert the change at its source.`,
    );
  // An earlier request that is unanswered is no reason to refuse this one.
  const annotations = {
    ...rollout.annotations,
    [ROLLOUT_ANNOTATIONS.undo]: '',
    [ROLLOUT_ANNOTATIONS.undoNow]: '',
  };
  if (!isObserved({ ...rollout, annotations }))
    throw refusal(
      `The operator has yet to see the latest change to ${name} or its policies, so revision ${revision} may not be the one that you mean. Nothing was undone.`,
    );
  if (revision === 0) throw refusal(`${name} has had no revision, so there is nothing to undo.`);
  if (rollback) return hurrying(rollout, rollback, flags);

  const isComplete = completedRevision >= revision;
  if (isComplete && !snapshot)
    throw refusal(
      `No content from before revision ${revision} of ${name} is stored, so it cannot be undone. ${status.rollbackError ?? 'Revert the change at its source.'}`,
    );
  if (!snapshot && !status.history && !status.rollbackError)
    throw refusal(
      `The status of ${name} says nothing of earlier content. Upgrade the operator, and its CRDs with "kubectl apply -k crds/propagator".`,
    );
  const to = contentRevisionOf(
    isComplete && snapshot ? snapshot.revision : completedRevision,
    status.history,
  );
  const pace = isComplete && !flags.now && spec.waves.length > 0 ? 'wave by wave' : 'at once';
  return {
    patch: request(rollout, flags.now),
    lines: [
      `Revision ${revision} of ${name} is being undone. The clusters that got it go back to ${to > 0 ? `revision ${to}` : 'what they had before'}, ${pace}.`,
      'A cluster that had nothing before loses the policy. No approval, pause or maintenance window holds an undo.',
      'The policy itself is unchanged: fix or revert it in Git. To see whether the clusters comply again:',
      `  ${rolloutCommand(rollout, 'status')}`,
    ],
  };
}

/** Throws unless the operator has begun to undo the revision that `asked` was at. */
export function requireUndone(asked: Rollout, latest: ObservedRollout): void {
  const { name, status } = latest;
  const { revision } = asked.status;
  if (status.revision !== revision)
    throw refusal(`${name} went on to revision ${status.revision} meanwhile, so the undo no longer applies.`);
  if (status.phase === 'Invalid')
    throw refusal(`${name} became invalid, so the undo waits: ${status.message ?? ''}`);
  if (isUndoRefused(latest)) throw refusal(`The operator refused. ${status.rollbackError ?? ''}`);
  if (!status.rollback || !isObserved(latest))
    throw refusal(
      `The operator has not answered, so the undo of revision ${revision} may not have begun. The request stands: check that the operator runs, and then the status of ${name}.`,
    );
}
