import type { Standing } from './holds.js';

/**
 * The leader has rendered the replica, so its decision overrules what the caches suggest. It does not tell a rollback
 * from another hold, and the replica's receipt does.
 */
export function asDecided(inferred: Standing | undefined, isHeld: boolean | undefined): Standing | undefined {
  if (isHeld === undefined || inferred === 'rolled-back') return inferred;
  return isHeld ? 'held' : 'free';
}
