import type { Rollout } from '../../api/rollout.js';
import type { RolloutBadge } from './wire.js';

/** It has no counts or names of clusters, which the viewer may have no right to see. */
export function badgeOf({ status }: Rollout): RolloutBadge | undefined {
  const { phase, currentWave, removals, failures } = status;
  const removalsHeld = removals?.held === true;
  const wave = phase === 'Complete' ? undefined : currentWave;
  const keepsLastGood = failures?.some(({ reason }) => reason === 'TemplateError');
  return phase && { phase, wave, removalsHeld, ...(keepsLastGood && { keepsLastGood }) };
}
