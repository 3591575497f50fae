// What a panel says of its cell's marks. Whoever sees the cell sees these, so they name no other object.
import { isStaged } from '../../api/rollout.js';
import { isPlaced, type CellFacts } from '../../inspect/explain/facts.js';
import { isBehind, isCurrent } from '../../inspect/explain/staleness.js';
import { areWindowsHidden, shutWindowOf } from '../../inspect/explain/windows.js';
import { requirementIn } from '../../inspect/source/requirements.js';
import { holdReasons } from '../../replicated-policy/decide/hold.js';
import type { Matrix } from '../fleet/matrix.js';
import type { Mark } from '../fleet/wire.js';
import { bitsAt, marksIn } from '../page/marks.js';
import type { MarkNote } from './wire.js';

const SENTENCES: Readonly<Record<Mark, string>> = {
  held: 'A rollout, the lack of a required one, or a maintenance window keeps a change from the cluster. Any verdict is on what the cluster has now, not on that change.',
  'rolled-back':
    'A rollback has undone the change on this cluster, which has its earlier content or is left without the policy.',
  exempt: 'The policy is bound to the cluster, and an override exempts the cluster from it.',
  unreachable: 'The cluster is unavailable, so nothing reaches it and its last report may be out of date.',
};
const HELD_AFTER_ROLLBACK = 'The cluster gets nothing new until the rollback ends.';

export function marksOfCell({ clusters, policies }: Matrix, policy: string, cluster: string): Mark[] {
  const row = policies.find(({ key }) => key === policy);
  const column = clusters.findIndex(({ name }) => name === cluster);
  return marksIn(bitsAt(row?.marks, column));
}

export function markNotesOf(marks: readonly Mark[]): MarkNote[] {
  return marks.map((mark) => ({
    mark,
    text: mark === 'held' && marks.includes('rolled-back') ? HELD_AFTER_ROLLBACK : SENTENCES[mark],
  }));
}

/** Whether the viewer can see a gate that may be holding a change. */
function isGateInForce(facts: CellFacts): boolean {
  const { root, replica, staging, requirementSources } = facts;
  if (shutWindowOf(facts)) return true;
  if (typeof staging === 'object') {
    const { rollout } = staging;
    if (isStaged(rollout) && rollout.status.phase === 'Complete') return false;
    return holdReasons({ rollout, change: { kind: 'write' } }).length > 0 || isStaged(rollout);
  }
  if (staging !== undefined || !requirementSources) return false;
  const requirement = requirementIn(
    requirementSources,
    root,
    root,
    typeof replica === 'object' ? [replica] : [],
  );
  return holdReasons({ requirement, change: { kind: 'write' } }).length > 0;
}

/** A sentence for a cell that has no `held` mark and yet may lack a change. `isHeld` is the leader's decision. */
export function doubtOf(
  facts: CellFacts,
  marks: readonly Mark[],
  isHeld: boolean | undefined,
): string | undefined {
  if (marks.includes('held') || !isPlaced(facts) || isBehind(facts) || isCurrent(facts)) return undefined;
  const lead = 'This panel cannot tell whether the replica is current';
  const isRefused = facts.obstacles?.some(({ cause }) => cause === 'forbidden') === true;
  if (isHeld !== undefined && !isRefused) return undefined;
  const why = isRefused ? ', because you may not read what its templates read' : '';
  if (isGateInForce(facts)) return `${lead}${why}. A gate is in force, and would hold back a change.`;
  const areGatesHidden = facts.staging === 'forbidden' || areWindowsHidden(facts);
  return isHeld === undefined && areGatesHidden
    ? `${lead}${why}. A gate that you may not read could be holding back a change.`
    : undefined;
}
