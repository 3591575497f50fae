import { isDeepStrictEqual } from 'node:util';
import { jsonEqual } from '../../api/json.js';
import { includes, seesPolicy, type Access } from '../access.js';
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

function cellsAt(cells: string, columns: readonly number[]): string {
  const letters = Buffer.alloc(columns.length);
  let length = 0;
  for (const column of columns) letters[length++] = cells.charCodeAt(column);
  return letters.toString('latin1');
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
    policies: policies.map((row) => ({ ...row, cells: cellsAt(row.cells, columns) })),
  };
}

/** What takes a viewer from one view to the next. Nothing, if they are alike. */
export function messageBetween(before: View | undefined, after: View): LiveMessage | undefined {
  const snapshot: LiveMessage = { kind: 'snapshot', ...after };
  if (!before || !sameHeadings(before, after)) return snapshot;
  const changes: [number, number, CellState][] = [];
  for (const [row, { cells }] of after.policies.entries()) {
    const old = before.policies[row]?.cells ?? '';
    if (old === cells) continue;
    for (let column = 0; column < cells.length; column++) {
      if (old[column] !== cells[column]) changes.push([row, column, stateAt(cells, column)]);
    }
    if (changes.length > MOST_CHANGES) return snapshot;
  }
  return changes.length > 0 ? { kind: 'cells', cells: changes } : undefined;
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
        isDeepStrictEqual(a.rollout, b.rollout),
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
