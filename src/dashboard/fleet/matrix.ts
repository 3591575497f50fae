import { isDeepStrictEqual } from 'node:util';
import { jsonEqual } from '../../api/json.js';
import { includes, seesPolicy, type Access } from '../access.js';
import { bitsAt } from '../page/marks.js';
import type { CellState, ClusterRow, LiveMessage, PolicyRow } from './wire.js';
import type { TrendPoint } from '../trend/wire.js';

/** Beyond this, a snapshot is the shorter message. */
const MOST_CHANGES = 10_000;
const STATES: readonly CellState[] = ['.', 'c', 'n', 'p', 'w', 'e'];

/** It is never changed. Its successor shares the parts that are still true. */
export interface Matrix {
  readonly clusters: readonly ClusterRow[];
  readonly policies: readonly PolicyRow[];
}

/** One viewer's part of the matrix. */
export interface View extends Matrix {
  readonly user: string;
}

export function stateAt(cells: string, column: number): CellState {
  const letter = cells[column];
  return STATES.find((state) => state === letter) ?? '.';
}

/** `blank` stands for a column that `cells` does not have. */
function cellsAt(cells: string, columns: readonly number[], blank: string): string {
  const letters = Buffer.alloc(columns.length);
  let length = 0;
  for (const column of columns) letters[length++] = cells.charCodeAt(column) || blank.charCodeAt(0);
  return letters.toString('latin1');
}

/** A row with no marks in these columns has no `marks`, whose presence would tell of a hidden cell. */
function rowAt({ cells, marks, ...heading }: PolicyRow, columns: readonly number[]): PolicyRow {
  const seen = marks === undefined ? '' : cellsAt(marks, columns, '0');
  return { ...heading, cells: cellsAt(cells, columns, '.'), ...(/[^0]/.test(seen) && { marks: seen }) };
}

/** Finds a policy's row in an earlier matrix, and lays it out for the present clusters. A new one has nothing placed. */
export function earlierRows(
  earlier: Matrix,
  clusters: readonly ClusterRow[],
): (key: string) => PolicyRow | undefined {
  const rows = new Map(earlier.policies.map((row) => [row.key, row]));
  if (earlier.clusters === clusters) return (key) => rows.get(key);
  const places = new Map(earlier.clusters.map(({ name }, column) => [name, column]));
  const columns = clusters.map(({ name }) => places.get(name) ?? -1);
  return (key) => {
    const row = rows.get(key);
    return row && rowAt(row, columns);
  };
}

export function viewOf(matrix: Matrix, access: Access): View {
  const { user } = access;
  const policies = matrix.policies.filter(({ key }) => seesPolicy(access, key));
  if (access.clusters === 'all') return { user, clusters: matrix.clusters, policies };
  const isSeen = ({ name }: ClusterRow): boolean => includes(access.clusters, name);
  const columns = matrix.clusters.flatMap((cluster, column) => (isSeen(cluster) ? [column] : []));
  return {
    user,
    clusters: matrix.clusters.filter(isSeen),
    policies: policies.map((row) => rowAt(row, columns)),
  };
}

/** What takes a viewer from one view to the next. Nothing, if they are alike. */
export function messageBetween(before: View | undefined, after: View): LiveMessage | undefined {
  const snapshot: LiveMessage = { kind: 'snapshot', ...after };
  if (!before || !sameHeadings(before, after)) return snapshot;
  const cells: [number, number, CellState][] = [];
  const marks: [number, number, number][] = [];
  for (const [row, policy] of after.policies.entries()) {
    const old = before.policies[row];
    if (old?.cells === policy.cells && old.marks === policy.marks) continue;
    for (let column = 0; column < policy.cells.length; column++) {
      if (old?.cells[column] !== policy.cells[column])
        cells.push([row, column, stateAt(policy.cells, column)]);
      const bits = bitsAt(policy.marks, column);
      if (bitsAt(old?.marks, column) !== bits) marks.push([row, column, bits]);
    }
    if (cells.length + marks.length > MOST_CHANGES) return snapshot;
  }
  if (marks.length > 0) return { kind: 'cells', cells, marks };
  return cells.length > 0 ? { kind: 'cells', cells } : undefined;
}

function sameHeadings(left: View, right: View): boolean {
  return (
    left.user === right.user &&
    alike(left.clusters, right.clusters, (a, b) => a.name === b.name && jsonEqual(a.labels, b.labels)) &&
    alike(
      left.policies,
      right.policies,
      (a, b) =>
        a.key === b.key &&
        a.remediationAction === b.remediationAction &&
        a.disabled === b.disabled &&
        isDeepStrictEqual(a.rollout, b.rollout) &&
        isDeepStrictEqual(a.classification, b.classification),
    )
  );
}

function alike<T>(left: readonly T[], right: readonly T[], same: (a: T, b: T) => boolean): boolean {
  return (
    left.length === right.length &&
    left.every((item, index) => {
      const other = right[index];
      return item === other || (other !== undefined && same(item, other));
    })
  );
}

export function tally({ policies }: Matrix, time: number): TrendPoint {
  const point = { time, compliant: 0, nonCompliant: 0, other: 0 };
  for (const { cells } of policies) {
    for (let column = 0; column < cells.length; column++) {
      const state = cells[column];
      if (state === 'c') point.compliant++;
      else if (state === 'n') point.nonCompliant++;
      else if (state !== '.') point.other++;
    }
  }
  return point;
}
