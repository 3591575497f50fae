import { stringAt } from '../../api/json.js';
import { contentRevisionOf, ROLLBACK_CAUSES } from '../../api/rollout-history.js';
import { ANNOTATIONS } from '../../api/well-known.js';
import { parseReceipt } from '../../hub/rollout-receipt.js';
import { needsRestoring } from '../../replicated-policy/decide/decide.js';
import { holdReasons } from '../../replicated-policy/decide/hold.js';
import type { Reason } from './explanation.js';
import type { CellFacts } from './facts.js';
import { isBehind } from './staleness.js';

/** `pending` still has the revision, `absent` has no replica, and `untouched` is not known to have had the revision. */
type RollbackPosition = 'restored' | 'pending' | 'absent' | 'untouched';

/** For a placed cluster. Where the rollout cannot be read, the replica's receipt still shows that it was restored. */
export function rollbackOn(facts: CellFacts): RollbackPosition | undefined {
  const { staging, replica } = facts;
  if (staging === undefined) return undefined;
  const receipt = parseReceipt(stringAt(replica, 'metadata', 'annotations', ANNOTATIONS.receipt));
  if (staging === 'forbidden') return receipt?.restored && isBehind(facts) ? 'restored' : undefined;
  const { rollout } = staging;
  const reasons = holdReasons({ rollout, change: { kind: 'write' } });
  if (!reasons.some(({ kind }) => kind === 'RolledBack')) return undefined;
  if (replica === 'absent') return 'absent';
  if (needsRestoring(receipt, rollout)) return 'pending';
  const isRestored =
    receipt?.restored && receipt.rollout === rollout.uid && receipt.revision >= rollout.status.revision;
  return isRestored ? 'restored' : 'untouched';
}

/** `undefined` where no rollback bears on the cluster. */
export function rollbackReason(facts: CellFacts): Reason | undefined {
  const [{ staging, root, cluster }, position] = [facts, rollbackOn(facts)];
  if (!position) return undefined;
  if (typeof staging !== 'object') {
    const text = 'A rollout has rolled the replica back. You may not read PolicyRollouts, which say more.';
    return { topic: 'rollout', effect: 'withholds', text };
  }
  const { revision, rollback, failures, history } = staging.rollout.status;
  const restored = contentRevisionOf(rollback?.toRevision ?? 0, history);
  const earlier = restored > 0 ? `revision ${restored}` : 'what it had before';
  const doubt = rollback?.unrestorable
    ? ', unless it is one of those for which no earlier content is stored'
    : '';
  const standing = {
    restored: `The cluster is back on ${earlier}.`,
    pending: `The cluster still has that revision, and is yet to go back${doubt}.`,
    absent: 'The cluster had no replica before that revision, and so has none.',
    untouched: 'No cluster gets that revision.',
  }[position];
  const hasFailed = failures?.some((one) => one.cluster === cluster && one.policy === root.name);
  const text = [
    `PolicyRollout ${staging.rollout.name} has rolled revision ${revision} back ${ROLLBACK_CAUSES[rollback?.cause ?? 'Requested']}.`,
    standing,
    ...(hasFailed ? ["Its failure stays on record in the rollout's status."] : []),
    'The rollback lasts until the next change or a retry.',
  ].join(' ');
  return { topic: 'rollout', effect: position === 'pending' ? 'none' : 'withholds', text };
}
