import { compareNames, keyOf } from '../../api/object.js';
import type { RolloutStatus } from '../../api/rollout-status.js';
import type { Rollout } from '../../api/rollout.js';

export interface RolloutRow extends Pick<
  RolloutStatus,
  'phase' | 'revision' | 'currentWave' | 'progress' | 'failed' | 'message' | 'nextOpening' | 'rollback'
> {
  /** `namespace/name`. */
  readonly rollout: string;
  /** The clusters whose replicas are kept until their removal is approved. */
  readonly heldRemovals: number;
}

/** Those that are not complete, or that keep last good replicas or hold removals. One that no operator has seen has no phase. */
export function unfinished(rollouts: readonly Rollout[]): RolloutRow[] {
  return rollouts
    .filter(({ status }) => status.phase !== 'Complete' || status.failed > 0 || status.removals?.held)
    .sort(compareNames)
    .map((rollout) => {
      const { phase, revision, currentWave, progress, failed, message, removals, nextOpening, rollback } =
        rollout.status;
      const heldRemovals = removals?.held ? removals.clusters : 0;
      return {
        rollout: keyOf(rollout),
        phase,
        revision,
        currentWave,
        progress,
        failed,
        message,
        heldRemovals,
        ...(nextOpening && { nextOpening }),
        ...(rollback && { rollback }),
      };
    });
}
