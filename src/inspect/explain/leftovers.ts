import { countOfLeftovers, leftoverPhrases } from '../../api/leftovers.js';
import { stringAt } from '../../api/json.js';
import { ANNOTATIONS } from '../../api/well-known.js';
import { parseReceipt } from '../../hub/rollout-receipt.js';
import type { Reason } from './explanation.js';
import type { CellFacts } from './facts.js';

/** What stays on this cluster of a revision that has halted or is rolled back, by its replica's receipt. */
export function leftoverReasons({ replica, staging }: CellFacts): Reason[] {
  if (typeof replica !== 'object' || typeof staging !== 'object') return [];
  const { uid, status } = staging.rollout;
  if (status.phase !== 'Halted' && status.phase !== 'RolledBack') return [];
  const receipt = parseReceipt(stringAt(replica, 'metadata', 'annotations', ANNOTATIONS.receipt));
  const lastGood = status.rollback?.toRevision ?? status.completedRevision;
  const leftovers = receipt?.rollout === uid && receipt.revision > lastGood ? receipt.leftovers : undefined;
  if (!leftovers || countOfLeftovers(leftovers) === 0) return [];
  const lead = status.phase === 'RolledBack' ? 'The rollback leaves' : 'A revert or an undo would leave';
  const text = `${lead} behind on the cluster: ${leftoverPhrases(leftovers).join('; ')}.`;
  return [{ topic: 'rollout', effect: 'none', text }];
}
