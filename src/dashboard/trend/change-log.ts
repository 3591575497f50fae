import { includes, seesPolicy, type Access } from '../access.js';
import type { Matrix } from '../fleet/matrix.js';
import { shareOf } from '../page/share.js';
import type { TrendPoint } from './wire.js';

export const MOST_CHANGES = 100_000;

type Count = Exclude<keyof TrendPoint, 'time'>;

/** A cell's move from one count to another. A cell that is not placed is in none. */
interface CellChange {
  readonly policy: string;
  readonly cluster: string;
  readonly from: Count | undefined;
  readonly to: Count | undefined;
}

function countOf(state = '.'): Count | undefined {
  if (state === '.') return undefined;
  return state === 'c' ? 'compliant' : state === 'n' ? 'nonCompliant' : 'other';
}

function changesBetween(before: Matrix, after: Matrix): CellChange[] {
  const rowsOf = ({ policies }: Matrix): Map<string, string> =>
    new Map(policies.map(({ key, cells }) => [key, cells]));
  const columnsOf = ({ clusters }: Matrix): Map<string, number> =>
    new Map(clusters.map(({ name }, column) => [name, column]));
  const [oldRows, newRows] = [rowsOf(before), rowsOf(after)];
  const [oldColumns, newColumns] = [columnsOf(before), columnsOf(after)];
  const columns = [...new Set([...oldColumns.keys(), ...newColumns.keys()])].map(
    (cluster) => [cluster, oldColumns.get(cluster) ?? -1, newColumns.get(cluster) ?? -1] as const,
  );
  const changes: CellChange[] = [];
  for (const policy of new Set([...oldRows.keys(), ...newRows.keys()])) {
    const [oldCells, newCells] = [oldRows.get(policy), newRows.get(policy)];
    if (oldCells === newCells && before.clusters === after.clusters) continue;
    for (const [cluster, oldColumn, newColumn] of columns) {
      const from = countOf(oldCells?.[oldColumn]);
      const to = countOf(newCells?.[newColumn]);
      if (from !== to) changes.push({ policy, cluster, from, to });
    }
  }
  return changes;
}

/** The latest changes of single cells, from which any viewer's worst moment can be worked out. */
export class ChangeLog {
  readonly #entries: { readonly time: number; readonly changes: readonly CellChange[] }[] = [];
  #size = 0;
  #forgottenUntil = -Infinity;

  add(time: number, before: Matrix, after: Matrix): void {
    const changes = changesBetween(before, after);
    if (changes.length === 0) return;
    this.#entries.push({ time, changes });
    this.#size += changes.length;
    while (this.#size > MOST_CHANGES) {
      const oldest = this.#entries.shift();
      if (oldest === undefined) return;
      this.#size -= oldest.changes.length;
      this.#forgottenUntil = oldest.time;
    }
  }

  hasAllAfter(time: number): boolean {
    return time >= this.#forgottenUntil;
  }

  /** The viewer's worst moment from `start`, which has their counts of that time, up to `end`. */
  lowest(access: Access, start: TrendPoint, end: number): TrendPoint {
    const counts = { ...start };
    let lowest = start;
    for (const { time, changes } of this.#entries) {
      if (time <= start.time) continue;
      if (time > end) break;
      for (const { policy, cluster, from, to } of changes) {
        if (!includes(access.clusters, cluster) || !seesPolicy(access, policy)) continue;
        if (from) counts[from]--;
        if (to) counts[to]++;
      }
      if (shareOf(counts) < shareOf(lowest)) lowest = { ...counts, time };
    }
    return lowest;
  }
}
