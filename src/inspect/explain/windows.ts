import { metadataOf } from '../../api/object.js';
import { windowNoteOf } from '../../api/window-note.js';
import { formatTime } from '../../api/time.js';
import { describeShut, type ShutWindow } from '../../placement/windows/timetable.js';
import { holdReasons } from '../../replicated-policy/decide/hold.js';
import { isRecentlyJoined } from '../../replicated-policy/decide/windows.js';
import type { Reason } from './explanation.js';
import { isPlaced, type CellFacts } from './facts.js';
import { rollbackOn } from './rollback.js';
import { isBehind } from './staleness.js';

/** `undefined` while the cluster takes changes of the policy, and where the caller cannot tell. */
export function shutWindowOf({ windows, managedCluster, root }: CellFacts): ShutWindow | undefined {
  if (managedCluster === 'forbidden') return undefined;
  return windows?.shutFor(managedCluster === 'absent' ? undefined : managedCluster, root);
}

/** Whether a window may be shut that the caller cannot see, or cannot match with the cluster. */
export function areWindowsHidden({ windows, managedCluster }: CellFacts): boolean {
  return windows?.access === 'forbidden' || (managedCluster === 'forbidden' && windows?.isEmpty === false);
}

/** Whether the cluster is known to lack a change, a first delivery or a removal. */
function isOwed(facts: CellFacts): boolean {
  return isPlaced(facts) ? !rollbackOn(facts) && isBehind(facts) : typeof facts.replica === 'object';
}

/** The window that is known to keep something from the cluster. */
export function windowHoldOn(facts: CellFacts): ShutWindow | undefined {
  const window = shutWindowOf(facts);
  if (!window || !isOwed(facts)) return undefined;
  const [reason] = holdReasons({ window, change: { kind: isPlaced(facts) ? 'write' : 'removal' } });
  return reason?.kind === 'WindowShut' ? reason.window : undefined;
}

/** A sentence for a replica whose enforcement is suspended. The replica itself tells that, whoever reads it. */
export function suspensionOf(facts: CellFacts): string | undefined {
  const { replica } = facts;
  if (typeof replica !== 'object' || !windowNoteOf(metadataOf(replica))?.suspended) return undefined;
  const shut = shutWindowOf(facts);
  if (!shut && facts.windows && !areWindowsHidden(facts))
    return "The replica still only informs, though no window is shut. If that lasts, see the policy's Events.";
  const opensAt = shut?.opensAt;
  const time = opensAt === undefined ? '' : ` at ${formatTime(opensAt)}`;
  return `The replica only informs until the cluster's maintenance window opens${time}, so drift is reported and not repaired.`;
}

const reason = (effect: Reason['effect'], text: string): Reason => ({ topic: 'window', effect, text });

function holdReason(facts: CellFacts, window: ShutWindow): Reason {
  const { replica, managedCluster, windows } = facts;
  const cause = `because ${describeShut(window)}.`;
  if (!isPlaced(facts)) return reason('places', `The removal of the replica is held, ${cause}`);
  if (replica !== 'absent') return reason('withholds', `A change is held, ${cause}`);
  const mayBeNew =
    window.admitsNewCluster &&
    typeof managedCluster === 'object' &&
    windows &&
    isRecentlyJoined(managedCluster, windows.now);
  return reason(
    'withholds',
    `The first delivery is held, ${cause}${mayBeNew ? " Only a new cluster's first policies pass." : ''}`,
  );
}

function gateReason(facts: CellFacts): Reason | undefined {
  const [held, shut] = [windowHoldOn(facts), shutWindowOf(facts)];
  if (held) return holdReason(facts, held);
  if (shut && isPlaced(facts))
    return reason('none', `Any new change would be held, because ${describeShut(shut)}.`);
  if (!areWindowsHidden(facts) || !isOwed(facts)) return undefined;
  const hidden =
    facts.windows?.access === 'forbidden'
      ? 'list MaintenanceWindows'
      : 'read the labels that MaintenanceWindows select by';
  return reason('none', `You may not ${hidden}, so a change that one holds back looks undelivered.`);
}

export function windowReasons(facts: CellFacts): Reason[] {
  const [gate, suspension] = [gateReason(facts), suspensionOf(facts)];
  return [...(gate ? [gate] : []), ...(suspension ? [reason('modifies', suspension)] : [])];
}
