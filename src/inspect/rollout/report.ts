import type { RolloutStatus } from '../../api/rollout-status.js';
import type { Rollout } from '../../api/rollout.js';
import { formatTime, parseTime } from '../../api/time.js';
import { millisOf } from '../../rollout/wave-progress.js';
import { isObserved, isUndoRefused, type ObservedRollout } from './observed-rollout.js';

export interface RolloutReport extends RolloutStatus {
  readonly namespace: string;
  readonly name: string;
  readonly target: Rollout['spec']['targetRef'];
  readonly paused: boolean;
  readonly observed: boolean;
  /** An annotation asks for an undo, and `rollbackError` says why there is none. */
  readonly undoRefused?: true;
  /** When the wave that is soaking succeeds, unless a cluster relapses. */
  readonly soakEndsAt?: string;
}

function soakEndOf({ spec, status }: Rollout): string | undefined {
  const soaking = status.waves?.find(({ phase }) => phase === 'Soaking');
  const since = parseTime(soaking?.soakingSince);
  const soakMs = millisOf(spec.waves.find(({ name }) => name === soaking?.name)?.minSuccessTime, Infinity);
  return since === undefined || soakMs === Infinity ? undefined : formatTime(since + soakMs);
}

export function reportOf(rollout: ObservedRollout): RolloutReport {
  const { namespace, name, spec, status } = rollout;
  return {
    namespace,
    name,
    target: spec.targetRef,
    paused: spec.paused,
    observed: isObserved(rollout),
    ...(isUndoRefused(rollout) && { undoRefused: true }),
    ...status,
    soakEndsAt: soakEndOf(rollout),
  };
}
