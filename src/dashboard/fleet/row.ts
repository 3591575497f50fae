import type { JsonObject } from '../../api/json.js';
import { keyOf } from '../../api/object.js';
import { replicaKeyOf, replicaNameOf, type Compliance } from '../../api/policy.js';
import { outcomeOf, type OutcomeFacts, type PlacedOutcome } from '../../api/replica-outcome.js';
import { isStaged } from '../../api/rollout.js';
import { parseTime } from '../../api/time.js';
import type { CachedReplica, CachedRoot } from '../../hub/cached-policy.js';
import { classificationOf } from '../../hub/history-ids.js';
import type { ShutWindow, Timetable } from '../../placement/windows/timetable.js';
import type { WindowSet } from '../../placement/windows/window-set.js';
import type { Gates } from '../../replicated-policy/decide/hold.js';
import { RESUME_MS } from '../../replicated-policy/decide/windows.js';
import type { HoldView } from '../../replicated-policy/held-replicas.js';
import { waveOf } from '../../rollout/wave-membership.js';
import { MARK_BITS, marksText } from '../page/marks.js';
import { asDecided } from './decided.js';
import { standingsOf, type HeldCell, type Standing } from './holds.js';
import type { Intent } from './intent.js';
import { badgeOf } from './rollouts.js';
import type { MatrixSource } from './source.js';
import type { CellState, ClusterRow, PolicyRow } from './wire.js';

const LETTERS: Readonly<Record<PlacedOutcome, CellState>> = {
  compliant: 'c',
  violation: 'n',
  pending: 'p',
  awaiting: 'w',
  'delivery-failure': 'e',
};
const STANDING_BITS: Readonly<Record<Standing, number>> = {
  free: 0,
  held: MARK_BITS.held,
  'rolled-back': MARK_BITS.held | MARK_BITS['rolled-back'],
};

/** One cluster, with what all rows need to know of it. */
export interface Column extends ClusterRow {
  readonly index: number;
  readonly object: JsonObject;
  readonly isUnavailable: boolean;
}

export interface RowInputs {
  readonly source: MatrixSource;
  readonly root: CachedRoot;
  readonly gates: Gates;
  readonly columns: ReadonlyMap<string, Column>;
  readonly windows: WindowSet;
  readonly holds?: HoldView;
  /** It is asked for only if the root has an override, or something may hold one of its cells. */
  readonly intent: () => Intent;
  readonly now: number;
}

/** A cell that the root's status lists, or that has a replica. */
interface Cell {
  readonly column: Column;
  readonly compliant: Compliance | undefined;
  readonly replica?: CachedReplica;
}

/** Takes a time at which the row may change with no event. */
type NoteChange = (time: number | undefined) => void;

function cellsOf({ source, root, columns }: RowInputs): Cell[] {
  const cells = new Array<Cell | undefined>(columns.size);
  for (const { clustername = '', compliant } of root.status?.status ?? []) {
    const column = columns.get(clustername);
    if (column) cells[column.index] = { column, compliant };
  }
  const name = replicaNameOf(root);
  for (const replica of source.policies.store.by('name', name)) {
    const column = columns.get(replica.namespace);
    if (!column || replica.kind !== 'replica' || replica.rootLabel !== name) continue;
    if (!replica.terminating || cells[column.index])
      cells[column.index] = { column, compliant: replica.compliant, replica };
  }
  return cells.filter((cell) => cell !== undefined);
}

/** Asks each timetable once, however many clusters share it. */
function windowFinder(
  { windows, root, now }: RowInputs,
  noteChange: NoteChange,
): (column: Column) => ShutWindow | undefined {
  const asked = new Map<Timetable, ShutWindow | undefined>();
  return ({ object }) => {
    const timetable = windows.timetableOf(object, root);
    if (timetable && !asked.has(timetable)) {
      const window = timetable.shutAt(now);
      noteChange(window ? window.opensAt : timetable.next('shut', now));
      asked.set(timetable, window);
    }
    return timetable && asked.get(timetable);
  };
}

function contentOf(
  intent: Intent,
  { column, replica }: Cell,
  isOwned: boolean,
): HeldCell['content'] | undefined {
  const target = intent.placement.targets.get(column.name);
  if (!target) return replica && 'unwanted';
  if (!isOwned) return 'unknown';
  return replica ? intent.contentOf(target, replica.partDigests) : 'absent';
}

/** By column. */
function standingsIn(
  inputs: RowInputs,
  cells: readonly Cell[],
  isOwned: boolean,
  noteChange: NoteChange,
): (Standing | undefined)[] {
  const { root, gates, columns, now } = inputs;
  const { rollout, requirement } = gates;
  const staged = rollout && isStaged(rollout) ? rollout : undefined;
  const windowOf = windowFinder(inputs, noteChange);
  const gated: (HeldCell & { readonly index: number })[] = [];
  for (const cell of cells) {
    const { column, replica } = cell;
    const { name: cluster, labels, index } = column;
    const window = windowOf(column);
    const resumedAt = replica?.windowNote?.resumedAt;
    const resumesUntil = resumedAt === undefined ? 0 : (parseTime(resumedAt) ?? 0) + RESUME_MS;
    const isResuming = now < resumesUntil;
    if (isResuming) noteChange(resumesUntil);
    if (replica?.terminating || !(rollout ?? requirement ?? window ?? isResuming)) continue;
    const intent = inputs.intent();
    const content = contentOf(intent, cell, isOwned);
    const wave = staged && waveOf(staged, { labels, groups: intent.groups.get(cluster) });
    if (content) gated.push({ index, cluster, content, wave, receipt: replica?.receipt, window, isResuming });
  }
  const standings = standingsOf({ name: root.name, rollout, requirement }, gated);
  const byColumn = new Array<Standing | undefined>(columns.size);
  const holds = isOwned ? inputs.holds : undefined;
  gated.forEach(({ index, cluster }, position) => {
    byColumn[index] = asDecided(standings[position], holds?.isHeld(replicaKeyOf(root, cluster)));
  });
  return byColumn;
}

function deliveryOf({ replica }: Cell, standing: Standing): OutcomeFacts['delivery'] {
  if (replica) return replica.terminating ? 'undelivered' : 'delivered';
  return standing === 'free' ? 'undelivered' : 'held';
}

function exemptClusters({ source, root, intent }: RowInputs): string[] {
  if (source.overrides.store.by('root', keyOf(root)).length === 0) return [];
  const { overrides, targets } = intent().placement;
  return [...(overrides?.keys() ?? [])].filter((cluster) => !targets.has(cluster));
}

/** One policy's row, and when a window or the like may next change it. */
export function drawRow(inputs: RowInputs): { readonly row: PolicyRow; readonly validUntil: number } {
  const { source, root, gates, columns } = inputs;
  let validUntil = Infinity;
  const noteChange: NoteChange = (time = Infinity) => void (validUntil = Math.min(validUntil, time));
  const isOwned = source.owns(root);
  const cells = cellsOf(inputs);
  const standings = standingsIn(inputs, cells, isOwned, noteChange);
  const letters = Buffer.alloc(columns.size, '.');
  const bits = new Uint8Array(columns.size);
  for (const cell of cells) {
    const { index, isUnavailable } = cell.column;
    const standing = standings[index] ?? 'free';
    const outcome = outcomeOf({
      // Another shard's replicas are not cached, so the root's status is all there is to go by.
      delivery: isOwned ? deliveryOf(cell, standing) : 'delivered',
      compliance: cell.compliant,
      templateProblem: cell.replica?.templateProblem,
      isClusterUnavailable: isUnavailable,
    });
    letters[index] = LETTERS[outcome].charCodeAt(0);
    bits[index] = STANDING_BITS[standing] | (isUnavailable ? MARK_BITS.unreachable : 0);
  }
  for (const cluster of exemptClusters(inputs)) {
    const index = columns.get(cluster)?.index;
    if (index !== undefined) bits[index] = (bits[index] ?? 0) | MARK_BITS.exempt;
  }
  const { remediationAction = '', disabled } = root.spec;
  const classification = classificationOf(root.annotations);
  const isClassified = Object.values(classification).some((names) => names.length > 0);
  const [badge, marks] = [gates.rollout && badgeOf(gates.rollout), marksText(bits)];
  const row = {
    key: keyOf(root),
    remediationAction,
    disabled,
    ...(isClassified && { classification }),
    ...(badge && { rollout: badge }),
    cells: letters.toString('latin1'),
    ...(marks && { marks }),
  };
  return { row, validUntil };
}
