import { keyOf } from '../../api/object.js';
import type { Rollout } from '../../api/rollout.js';
import { lagsBehind } from '../../inspect/rollout/observed-rollout.js';
import { reportOf } from '../../inspect/rollout/report.js';
import type { Rights } from './rights.js';
import { mostUrgentFirst } from './urgency.js';
import { viewOfRollout } from './view.js';
import type { RolloutList } from './wire.js';

/** All that one viewer is told of the rollouts. `generationOf` takes a root's `namespace/name`. */
export function listRollouts(
  rollouts: readonly Rollout[],
  rights: Rights,
  generationOf: (policy: string) => number | undefined,
): RolloutList {
  const views = rollouts.filter(rights.seesRollout).map((rollout) => {
    const { namespace, status } = rollout;
    const generations = new Map(
      status.policies?.map((name) => [name, generationOf(keyOf({ namespace, name })) ?? 0]),
    );
    return viewOfRollout(reportOf({ ...rollout, lags: lagsBehind(rollout, generations) }), rights);
  });
  // The matrix has a badge for these already, so this reveals no rollout that was unknown.
  const forbidden = rollouts
    .filter((rollout) => !rights.seesRollout(rollout))
    .flatMap(({ namespace, status }) => status.policies?.map((name) => ({ namespace, name })) ?? [])
    .filter(rights.seesRoot)
    .map(keyOf);
  return { rollouts: views.sort(mostUrgentFirst), forbidden: [...new Set(forbidden)].sort() };
}
